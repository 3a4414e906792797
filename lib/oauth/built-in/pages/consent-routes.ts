import type { IncomingHttpHeaders } from 'node:http';
import type { OAuthHost } from '../../../auth/mcp-oauth.js';
import { logUnexpected } from '../../../utils/logger.js';
import { orNobody } from '../../lookup.js';
import { splitTarget } from '../../open-routes.js';
import { canGrant } from '../../resource-options.js';
import { isLoopback, parseUrl } from '../../urls.js';
import { responseUrl, type Verdict } from '../authorization-request.js';
import { DAY_MS } from '../../../utils/durations.js';
import type { Settings } from '../options.js';
import { readForm, type Answer, type PageRoute, type Visit } from './mount-pages.js';
import { consentPage, problemPage, type Problem } from './consent-page.js';
import { userLimit } from '../rate-limit.js';
import { StoreUnavailable } from '../records.js';
import { readTicket, signTicket, type Ticket } from './signed-values.js';

export interface Authorizer {
  issuer: string;
  check(query: URLSearchParams, ip: string | undefined): Promise<Verdict>;
  userOf(id: string): Promise<unknown>;
  issueCode(ticket: Ticket): Promise<string>;
}

/** For each user. A consent leaves keys in the store that outlast its grant: its refresh token's, and its client's. */
const CONSENTS_PER_DAY = 200;
const START_AGAIN = 'Nothing was shared. Go back to the application and connect again.';
const BAD_LINK = 'This link cannot be used';
const DENIED = { error: 'access_denied', error_description: 'access was not granted' };

/** The person's part of the flow: the app's login, the consent screen, and the answer to it. */
export function consentRoutes(host: OAuthHost, settings: Settings, authorizer: Authorizer): PageRoute[] {
  const { appName, path } = settings;
  const consentLimit = userLimit(settings, 'consent', CONSENTS_PER_DAY, DAY_MS);
  const refuse = (status: number, title: string, more?: Partial<Problem>): Answer => ({
    status,
    page: problemPage(appName, { title, advice: START_AGAIN, ...more }).toString(),
  });

  async function signedInUserId({ request }: Visit): Promise<string | undefined> {
    const id = await orNobody(() => settings.signedInUserId(request, host.moduleRef));
    if (typeof id === 'number' && Number.isFinite(id)) return String(id);
    if (!id) return undefined;
    if (typeof id === 'string') return id;
    // Turned into a string, every user's object would be the same id.
    throw new TypeError('signedInUserId must return a string, a number or nothing.');
  }

  /** Anyone can register any site, so redirecting there unasked would lend the app's name to it (RFC 9700 4.11.2). */
  function returnWithError(location: string): Answer {
    const url = new URL(location);
    if (isLoopback(url)) return { location };
    return refuse(400, BAD_LINK, {
      detail: new URLSearchParams(url.hash.slice(1) || url.search).get('error_description') ?? '',
      back: { url: location, host: describeRedirect(location).redirectHost },
    });
  }

  async function ask(visit: Visit): Promise<Answer> {
    const query = new URLSearchParams(splitTarget(visit.raw).query);
    const verdict = await authorizer.check(query, visit.raw.ip);
    if ('location' in verdict) return returnWithError(verdict.location);
    if ('problem' in verdict) {
      return verdict.status >= 500
        ? failure(verdict.status)
        : refuse(verdict.status, BAD_LINK, { detail: verdict.problem });
    }

    const userId = await signedInUserId(visit);
    if (userId === undefined) {
      return { location: loginLocation(settings, `${path}/authorize?${query.toString()}`) };
    }
    const user = await authorizer.userOf(userId);
    const own = user ? await host.permissionsOf(user, visit.request) : [];
    const scopes = verdict.request.scopes.filter((scope) => canGrant(settings, own, scope));
    const request = { ...verdict.request, scopes };
    const redirect = describeRedirect(request.redirectUri);
    if (!user || scopes.length === 0) {
      return refuse(403, 'Your account cannot grant this access', {
        advice: 'The application asks for more than your account may do. Nothing was shared.',
        back: { url: responseUrl(authorizer.issuer, request, DENIED), host: redirect.redirectHost },
      });
    }

    const page = await (settings.consentPage ?? consentPage)({
      appName,
      accountName: settings.accountNameOf?.(user) ?? defaultAccountName(user) ?? userId,
      clientName: request.clientName,
      clientHost: parseUrl(request.clientId)?.host,
      ...redirect,
      scopes: scopes.map((name) => ({ name, description: settings.scopes[name] as string })),
      action: `${path}/consent`,
      ticket: signTicket(settings, { userId, request }),
    });
    return { status: 200, page: page.toString() };
  }

  async function decide(visit: Visit): Promise<Answer> {
    if (isCrossOrigin(visit.raw.headers, settings.origin)) {
      return refuse(403, 'This form was sent from another site');
    }
    const form = await readForm(visit);
    const ticket = readTicket(settings, form.ticket);
    if (!ticket) return refuse(400, 'This page has expired');
    if ((await signedInUserId(visit)) !== ticket.userId) {
      return refuse(403, 'You are no longer signed in to the same account');
    }
    const isAllowed = form.decision === 'allow';
    if (isAllowed && (await consentLimit(ticket.userId))) {
      return refuse(429, 'This account has connected too often today', {
        advice: 'Nothing was shared. Try again tomorrow.',
      });
    }
    const answer = isAllowed ? { code: await authorizer.issueCode(ticket) } : DENIED;
    return { location: responseUrl(authorizer.issuer, ticket.request, answer) };
  }

  function failure(status: number): Answer {
    return status === 503
      ? refuse(status, 'This cannot be done right now', {
          advice: 'Nothing was shared. Reload this page in a moment.',
        })
      : refuse(status, 'Something went wrong');
  }

  function fail(error: unknown): Answer {
    const isOutage = error instanceof StoreUnavailable;
    if (!isOutage) logUnexpected('The consent screen', error);
    return failure(isOutage ? 503 : 500);
  }

  return [
    { method: 'GET', path: `${path}/authorize`, serve: (visit) => ask(visit).catch(fail) },
    { method: 'POST', path: `${path}/consent`, serve: (visit) => decide(visit).catch(fail) },
  ];
}

export function describeRedirect(uri: string): { redirectHost: string; redirectsToDevice: boolean } {
  const url = new URL(uri);
  const isWeb = url.protocol === 'https:' || url.protocol === 'http:';
  return {
    // With another scheme, the scheme picks the program, and the host can say anything.
    redirectHost: isWeb ? url.host : `${url.protocol}//${url.host}`,
    redirectsToDevice: !isWeb || isLoopback(url),
  };
}

/** `returnTo` is a path, which is easy to check, unless the login page is on another origin. */
function loginLocation({ loginUrl, origin }: Settings, returnPath: string): string {
  if (typeof loginUrl === 'function') return new URL(loginUrl(returnPath), origin).href;
  const url = new URL(loginUrl, origin);
  url.searchParams.set('returnTo', url.origin === origin ? returnPath : origin + returnPath);
  return url.href;
}

function defaultAccountName(user: object): string | undefined {
  const { email, username, name } = user as Record<string, unknown>;
  return [email, username, name].find((value): value is string => typeof value === 'string');
}

/** A second line behind the ticket, which another site cannot obtain for this person. */
function isCrossOrigin(headers: IncomingHttpHeaders, origin: string): boolean {
  const site = headers['sec-fetch-site'];
  return site ? site !== 'same-origin' : (headers.origin ?? origin) !== origin;
}
