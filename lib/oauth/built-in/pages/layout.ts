import { html, type Html } from './html.js';
import { pageStyle } from './style.js';

/**
 * A whole page in the look of the issuer's own, for an app's login or consent screen. It styles headings, forms and
 * `role="alert"`, and has the classes `primary` for a button and `quiet` for small print.
 *
 * @example
 * response.send(oauthPage('Cars', 'Sign in', html`<h1>Sign in</h1>`).toString());
 */
export function oauthPage(appName: string, title: string, content: Html): Html {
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

/** A page with no form: how something ended, and where to go from there. */
export interface Message {
  title: string;
  text: string | Html;
  /** For the client's developer. */
  detail?: string;
  links?: { url: string; label: string }[];
}

export function messagePage(appName: string, { title, text, detail, links = [] }: Message): Html {
  return oauthPage(
    appName,
    title,
    html`<h1>${title}</h1>
      <p>${text}</p>
      ${detail && html`<p class="box quiet">${detail}</p>`}
      ${links.map(({ url, label }) => html`<p><a href="${url}">${label}</a></p>`)}`,
  );
}

export function failurePage(status: number): { status: number; message: Message } {
  const title = status === 503 ? 'This cannot be done right now' : 'Something went wrong';
  return { status, message: { title, text: 'Reload this page in a moment.' } };
}

export function signedInAs(accountName: string, switchAccountUrl: string): Html {
  return html`<p class="quiet">
    Signed in as <strong><bdi>${accountName}</bdi></strong
    >. <a href="${switchAccountUrl}">Not you?</a>
  </p>`;
}
