import { createHash } from 'node:crypto';
import { script, style } from './ui-bundle.js';

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** The same for every app and caller. All data comes from the endpoint, with the caller's own credential. */
export const PAGE = Buffer.from(
  '<!doctype html><html lang="en"><head><meta charset="utf-8">' +
    '<meta name="viewport" content="width=device-width, initial-scale=1"><title>MCP explorer</title>' +
    `<link rel="icon" href="data:,"><style>${style}</style></head>` +
    `<body><noscript>The explorer needs JavaScript.</noscript><script>${script}</script></body></html>`,
);

/** They replace any that middleware such as helmet has set. */
export const PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-length': String(PAGE.length),
  'content-security-policy': [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    'img-src data:',
    'media-src data:',
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};
