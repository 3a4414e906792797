import { html, oauthPage, type Html } from 'nestjs-mcp-tools/oauth';

const page = (title: string, content: Html): string =>
  oauthPage(
    'Workflows',
    title,
    html`<h1>${title}</h1>
      ${content}`,
  ).toString();

/** `failedEmail` is that of the attempt that has just failed. */
export function loginPage(action: string, failedEmail?: string): string {
  return page(
    'Sign in',
    html`${failedEmail !== undefined && html`<p role="alert">Wrong email or password.</p>`}
      <form method="post" action="${action}">
        <label>
          Email
          <input name="email" type="email" autocomplete="username" value="${failedEmail}" required />
        </label>
        <label>
          Password
          <input name="password" type="password" autocomplete="current-password" required />
        </label>
        <div class="actions"><button class="primary">Sign in</button></div>
      </form>`,
  );
}

export function signedInPage(email: string, signOutAction: string, nextUrl?: string): string {
  return page(
    'You are signed in',
    html`<p class="quiet">As <strong>${email}</strong></p>
      ${nextUrl && html`<p><a href="${nextUrl}">Continue</a></p>`}
      <p><a href="/api/oauth/mcp/connections">Connected assistants</a></p>
      <form method="post" action="${signOutAction}" class="actions"><button>Sign out</button></form>`,
  );
}

export function refusalPage(reason: string, loginUrl: string): string {
  return page(
    'That did not work',
    html`<p>${reason}</p>
      <p><a href="${loginUrl}">Back to signing in</a></p>`,
  );
}
