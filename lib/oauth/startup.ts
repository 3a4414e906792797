import type { HttpServer } from '@nestjs/common';
import type { OAuthGate, OAuthHost } from '../auth/mcp-oauth.js';
import { publishResource, resourceGate, type TokenSource } from './protected-resource.js';
import type { ResourceOptions } from './resource-options.js';

/**
 * An issuer's `start`. Named servers may share an issuer: its routes are mounted once for the app, while each server
 * gets a gate of its own, which holds tokens to that server's `permissionsOf`.
 */
export function issuerStart(
  options: ResourceOptions,
  mount: (host: OAuthHost) => Promise<TokenSource>,
): (server: OAuthHost) => Promise<OAuthGate> {
  const apps = new WeakMap<HttpServer, { servers: OAuthHost[]; source: Promise<TokenSource> }>();

  function mountFor(first: OAuthHost) {
    const servers: OAuthHost[] = [];
    // A person may consent to what they hold on any of the servers.
    const permissionsOf: OAuthHost['permissionsOf'] = async (user, request) =>
      (await Promise.all(servers.map((server) => server.permissionsOf(user, request)))).flat();
    const source = mount({ ...first, permissionsOf }).then((mounted) => {
      publishResource(first.httpAdapter, options, mounted);
      return mounted;
    });
    return { servers, source };
  }

  return async (server) => {
    const app = apps.get(server.httpAdapter) ?? mountFor(server);
    apps.set(server.httpAdapter, app);
    app.servers.push(server);
    return resourceGate(server, options, await app.source);
  };
}

/** Explains the failure to load an optional peer dependency. */
export function missingPeer(user: string, name: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${user} could not load ${name}. Install it: npm install ${name}`, { cause });
  };
}
