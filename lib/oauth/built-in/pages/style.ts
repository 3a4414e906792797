import { html } from './html.js';

export const pageStyle = html`<style>
  :root {
    color-scheme: light dark;
    --page: #f3f4f6;
    --card: #fff;
    --line: #d5d9e0;
    --text: #171a21;
    --quiet: #545c6b;
    --accent: #1f56d2;
    --alert: #b3261e;
  }
  @media (prefers-color-scheme: dark) {
    :root {
      --page: #0f1115;
      --card: #1a1d24;
      --line: #3a404c;
      --text: #eceef2;
      --quiet: #a6aebc;
      --accent: #8db1ff;
      --alert: #ffb4ab;
    }
  }
  body {
    display: grid;
    place-items: center;
    box-sizing: border-box;
    min-height: 100dvh;
    margin: 0;
    padding: 1rem;
    background: var(--page);
    color: var(--text);
    font:
      1rem/1.5 system-ui,
      sans-serif;
    overflow-wrap: anywhere;
  }
  main {
    box-sizing: border-box;
    width: min(100%, 28rem);
    padding: clamp(1.25rem, 6vw, 2rem);
    border: 1px solid var(--line);
    border-radius: 0.75rem;
    background: var(--card);
  }
  h1 {
    margin: 0.75rem 0 0.5rem;
    font-size: 1.375rem;
    line-height: 1.3;
  }
  h2,
  legend {
    margin: 0.5rem 0 0;
    padding: 0;
    font-size: 1rem;
    font-weight: 700;
  }
  p {
    margin: 0.5rem 0;
  }
  a {
    color: var(--accent);
  }
  strong {
    color: var(--text);
    font-weight: 600;
  }
  ul {
    margin: 0;
    padding-left: 1.25rem;
  }
  li {
    margin: 0.375rem 0;
  }
  li::marker {
    color: var(--accent);
  }
  .app {
    margin: 0;
    color: var(--accent);
    font-weight: 600;
  }
  .quiet {
    color: var(--quiet);
    font-size: 0.875rem;
  }
  .box {
    margin: 1rem 0;
    padding: 0.5rem 1rem;
    border-radius: 0.5rem;
    background: var(--page);
  }
  .destination strong {
    display: block;
  }
  [role='alert'] {
    color: var(--alert);
    font-weight: 600;
  }
  fieldset {
    min-width: 0;
    margin: 1rem 0;
    padding: 0;
    border: 0;
  }
  label {
    display: grid;
    gap: 0.25rem;
    margin: 1rem 0;
  }
  label input {
    box-sizing: border-box;
    width: 100%;
    min-height: 2.75rem;
    padding: 0 0.75rem;
    border: 1px solid var(--quiet);
    border-radius: 0.5rem;
    background: none;
    color: inherit;
    font: inherit;
  }
  fieldset label {
    grid-template-columns: 1.25rem 1fr;
    gap: 0.625rem;
    margin: 0.5rem 0;
  }
  fieldset input {
    height: 1.5rem;
    min-height: 0;
    margin: 0;
    accent-color: var(--accent);
  }
  .actions {
    display: flex;
    gap: 0.75rem;
    margin: 1rem 0 0.75rem;
  }
  button {
    flex: 1;
    min-height: 2.75rem;
    border: 1px solid var(--quiet);
    border-radius: 0.5rem;
    background: none;
    color: inherit;
    font: inherit;
    font-weight: 600;
    cursor: pointer;
  }
  button:hover {
    opacity: 0.85;
  }
  .primary {
    border-color: var(--accent);
    background: var(--accent);
    color: var(--card);
  }
  :focus-visible {
    outline: 3px solid var(--accent);
    outline-offset: 2px;
  }
</style>`;
