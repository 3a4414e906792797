import { html, type Html } from './html.js';
import { pageStyle } from './style.js';

/**
 * What a consent screen shows. Every string is plain text, to be escaped. The screen posts a form to `action` with
 * the fields `ticket` and `decision`, which is `allow` or `deny`.
 *
 * @example
 * const consentPage = (view: ConsentView) => html`
 *   <form method="post" action="${view.action}">
 *     <p>Let ${view.clientName} (${view.redirectHost}) use your account?</p>
 *     <input type="hidden" name="ticket" value="${view.ticket}" />
 *     <button name="decision" value="deny">Deny</button>
 *     <button name="decision" value="allow">Allow</button>
 *   </form>`;
 */
export interface ConsentView {
  appName: string;
  accountName: string;
  /** Chosen by the client, and proof of nothing. */
  clientName: string;
  /** The host that publishes the client's metadata document, where it has one. */
  clientHost?: string;
  /** Where the person is sent back to. The specification requires the screen to show it. */
  redirectHost: string;
  /** Whether that is a program on the person's own device, which any program there could pose as. */
  redirectsToDevice: boolean;
  /** What the client asked for and this person can grant. */
  scopes: { name: string; description: string }[];
  action: string;
  ticket: string;
}

export function consentPage(view: ConsentView): Html {
  const { appName, clientHost, redirectsToDevice } = view;
  const client = html`<bdi>${view.clientName}</bdi>`;
  return page(
    appName,
    'Allow access?',
    html`<h1>Allow ${client} to use your account?</h1>
      <p class="quiet">
        Signed in as <strong><bdi>${view.accountName}</bdi></strong>
      </p>
      <h2>It will be able to</h2>
      <ul>
        ${view.scopes.map(({ description }) => html`<li>${description}</li>`)}
      </ul>
      <div class="destination">
        <p>You will be sent back to <strong>${view.redirectHost}</strong></p>
        ${clientHost && html`<p>Its details come from <strong>${clientHost}</strong></p>`}
        <p class="quiet">
          ${
            redirectsToDevice
              ? 'That is a program on this device. Allow it only if you have just asked it to connect.'
              : 'The application chose its own name. Allow it only if you trust this address.'
          }
        </p>
      </div>
      <form method="post" action="${view.action}">
        <input type="hidden" name="ticket" value="${view.ticket}" />
        <button type="submit" name="decision" value="deny">Deny</button>
        <button type="submit" name="decision" value="allow" class="primary">Allow</button>
      </form>`,
  );
}

export interface Problem {
  title: string;
  advice: string;
  /** For the client's developer. */
  detail?: string;
  back?: { url: string; host: string };
}

export function problemPage(appName: string, { title, advice, detail, back }: Problem): Html {
  return page(
    appName,
    title,
    html`<h1>${title}</h1>
      <p>${advice}</p>
      ${detail && html`<p class="destination quiet">${detail}</p>`}
      ${back && html`<p><a href="${back.url}">Go back to ${back.host}</a></p>`}`,
  );
}

function page(appName: string, title: string, content: Html): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · ${appName}</title>
        ${pageStyle}
      </head>
      <body>
        <main>
          <p class="app">${appName}</p>
          ${content}
        </main>
      </body>
    </html>`;
}
