import { html, type Html } from 'nestjs-mcp-tools/oauth';

function page(content: Html): string {
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>Sign in · Workflows</title>
      <style>
        body {
          max-width: 22rem;
          margin: 15vh auto;
          padding: 1rem;
          font:
            1rem/1.5 system-ui,
            sans-serif;
        }
        form,
        label {
          display: grid;
          gap: 0.25rem;
        }
        label,
        button {
          margin-top: 0.75rem;
        }
        input,
        button {
          padding: 0.5rem;
          font: inherit;
        }
      </style>
      <meta name="color-scheme" content="light dark" />
      <main>${content}</main>
    </html>`.toString();
}

/** The form has no `action`, so it is posted to the page's own URL, `returnTo` included. */
export function loginPage(failedEmail?: string): string {
  return page(
    html`<h1>Sign in to Workflows</h1>
      ${failedEmail !== undefined && html`<p role="alert">Wrong email or password.</p>`}
      <form method="post">
        <label
          >Email <input name="email" type="email" autocomplete="username" value="${failedEmail}" required
        /></label>
        <label
          >Password <input name="password" type="password" autocomplete="current-password" required
        /></label>
        <button>Sign in</button>
      </form>`,
  );
}

export const signedInPage = (): string => page(html`<h1>You are signed in</h1>`);
