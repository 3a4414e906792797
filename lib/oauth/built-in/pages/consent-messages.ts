import { isLoopback } from '../../urls.js';
import { describeRedirect, type Rejection } from '../authorization-request.js';
import { html, type Html } from './html.js';
import { failurePage, type Message } from './layout.js';
import type { PageAnswer } from './page-route.js';

const BAD_LINK = 'This link cannot be used';
const CONNECT_AGAIN = 'Go back to the application and connect again.';

function say(status: number, title: string, text: string | Html, more?: Partial<Message>): PageAnswer {
  return { status, message: { title, text, ...more } };
}

const link = (url: string, label: string) => ({ links: [{ url, label }] });
const backTo = (url: string) => ({ url, label: `Go back to ${describeRedirect(url).redirectHost}` });

function badRequest(rejection: Rejection): PageAnswer {
  if ('location' in rejection) {
    const url = new URL(rejection.location);
    // Anyone can register any site, so an automatic redirect would be an open redirector (RFC 9700 4.11.2).
    if (isLoopback(url)) return rejection;
    const detail = new URLSearchParams(url.hash.slice(1) || url.search).get('error_description') ?? '';
    return say(400, BAD_LINK, `Nothing was shared. ${CONNECT_AGAIN}`, {
      detail,
      links: [backTo(rejection.location)],
    });
  }
  if (rejection.status >= 500) return failurePage(rejection.status);
  // The client keeps its registration, so connecting again would bring the same link.
  const advice =
    'Nothing was shared. In the application, remove this server or clear its sign-in. Then add it again.';
  return say(rejection.status, BAD_LINK, advice, { detail: rejection.problem });
}

/** The pages that end the consent flow without a redirect to the client. Each says what to do next. */
export function consentMessages(connectionsUrl: string) {
  const toConnections = link(connectionsUrl, 'See or disconnect your connected assistants');
  return {
    badRequest,

    cannotGrant: (accountName: string, switchAccountUrl: string, denialUrl: string) =>
      say(
        403,
        'Your account cannot grant this access',
        html`The application asks for more than <bdi>${accountName}</bdi> may do. Nothing was shared.`,
        { links: [{ url: switchAccountUrl, label: 'Not you? Use another account' }, backTo(denialUrl)] },
      ),

    expired: (url: string | undefined) =>
      url
        ? say(400, 'This page has expired', 'Your answer was not recorded.', link(url, 'Start again'))
        : say(400, 'This page has expired', `Your answer was not recorded. ${CONNECT_AGAIN}`, toConnections),

    otherAccount: (url: string) =>
      say(
        403,
        'You are no longer signed in to the same account',
        'Your answer was not recorded.',
        link(url, 'Start again'),
      ),

    nothingChosen: (url: string) =>
      say(
        400,
        'Nothing was chosen',
        'Tick at least one permission, or press Deny.',
        link(url, 'Choose again'),
      ),

    connected: (clientName: string) =>
      say(
        200,
        'Connected',
        html`<bdi>${clientName}</bdi> is connected. You can close this page.`,
        toConnections,
      ),

    stillConnected: (clientName: string) =>
      say(
        200,
        'Still connected',
        html`You had already allowed this request, so <bdi>${clientName}</bdi> is connected until you
          disconnect it.`,
        toConnections,
      ),

    tooOften: say(
      429,
      'This account has connected too often today',
      'Nothing was shared. Try again tomorrow.',
    ),

    nothingToAnswer: say(
      200,
      'There is nothing to answer here',
      'If the application is not connected yet, go back to it and connect again.',
      toConnections,
    ),
  };
}
