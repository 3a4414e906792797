import type { HttpServer } from '@nestjs/common';
import type { OAuthGate, OAuthHost } from '../auth/mcp-oauth.js';

type Start = (host: OAuthHost) => Promise<OAuthGate>;

/** Named servers may share an issuer, whose routes must be mounted only once. */
export function oncePerApp(start: Start): Start {
  const gates = new WeakMap<HttpServer, Promise<OAuthGate>>();
  return (host) => {
    const gate = gates.get(host.httpAdapter) ?? start(host);
    gates.set(host.httpAdapter, gate);
    return gate;
  };
}

/** Explains the failure to load an optional peer dependency. */
export function missingPeer(user: string, name: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${user} could not load ${name}. Install it: npm install ${name}`, { cause });
  };
}
