import { html, type Html } from './html.js';
import { oauthPage, signedInAs } from './layout.js';

/**
 * What a consent screen shows. Every string is plain text, to be escaped. The screen posts a form to `action` with
 * the fields `ticket` and `decision`, which is `allow` or `deny`. To let the person choose, add a `scope` checkbox for
 * each name, and one hidden, empty `scope`: a form with no `scope` field allows them all.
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
  /** Whether the person has already allowed this client. Allowing again replaces its scopes; denying changes nothing. */
  isConnected: boolean;
  /** The page that lists the person's connected clients. */
  connectionsUrl: string;
  /** Where "Not you?" leads. */
  switchAccountUrl: string;
  action: string;
  ticket: string;
}

export function consentPage(view: ConsentView): Html {
  const { appName, clientHost, redirectsToDevice } = view;
  const client = html`<bdi>${view.clientName}</bdi>`;
  return oauthPage(
    appName,
    'Allow access?',
    html`<h1>Allow ${client} to use your account?</h1>
      ${signedInAs(view.accountName, view.switchAccountUrl)}
      ${view.isConnected && html`<p class="box" role="status">It is already connected. Allow replaces its permissions with those below, and Deny does not disconnect it.</p>`}
      <form method="post" action="${view.action}">
        <input type="hidden" name="ticket" value="${view.ticket}" />
        ${scopeChoice(view)}
        <div class="box destination">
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
        <div class="actions">
          <button type="submit" name="decision" value="deny">Deny</button>
          <button type="submit" name="decision" value="allow" class="primary">Allow</button>
        </div>
      </form>
      <p class="quiet">
        You can disconnect it at any time under <a href="${view.connectionsUrl}">connected assistants</a>.
      </p>`,
  );
}

function scopeChoice({ scopes }: ConsentView): Html {
  return html`<fieldset>
    <legend>It will be able to</legend>
    <input type="hidden" name="scope" value="" />
    ${scopes.map(({ name, description }) => html`<label><input type="checkbox" name="scope" value="${name}" checked /> ${description}</label>`)}
  </fieldset>`;
}
