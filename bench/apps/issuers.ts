import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import * as oauth from 'nestjs-mcp-tools/oauth';
import { USER } from './host.js';

const scope = 'car:read';
const scopes = { [scope]: 'See cars', 'car:write': 'Change cars' };

export async function externalIssuer(origin: string) {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const keyServer = createServer((_request, response) => response.end(keys)).listen(0, '127.0.0.1');
  await once(keyServer, 'listening');
  const issuer = `http://127.0.0.1:${(keyServer.address() as AddressInfo).port}`;
  const resource = `${origin}/mcp`;
  return {
    oauth: oauth.externalIssuer({ resource, issuer, jwksUri: issuer, scopes }),
    token: () =>
      new SignJWT({ iss: issuer, aud: resource, sub: USER.sub, scope })
        .setProtectedHeader({ alg: 'RS256', typ: 'at+jwt' })
        .setExpirationTime('1h')
        .sign(privateKey),
  };
}

/** Registers a client, consents and redeems the code. The redirect is read, never followed. */
async function signIn(base: string): Promise<string> {
  const post = (path: string, body: string | URLSearchParams, headers = {}) =>
    fetch(`${base}/${path}`, { method: 'POST', body, headers, redirect: 'manual' });
  const redirect_uri = 'https://client.example/callback';
  const registered = await post('register', JSON.stringify({ redirect_uris: [redirect_uri] }), {
    'content-type': 'application/json',
  });
  const { client_id } = (await registered.json()) as { client_id: string };
  const form = (fields: Record<string, string>) =>
    new URLSearchParams({ client_id, redirect_uri, ...fields });

  const code_verifier = randomBytes(32).toString('base64url');
  const code_challenge = createHash('sha256').update(code_verifier).digest('base64url');
  const query = form({ response_type: 'code', scope, code_challenge, code_challenge_method: 'S256' });
  const page = await (await fetch(`${base}/authorize?${query.toString()}`, { redirect: 'manual' })).text();
  const ticket = /name="ticket" value="([^"]+)"/.exec(page)![1]!;
  const allowed = await post('consent', new URLSearchParams({ ticket, decision: 'allow' }));
  const code = new URL(allowed.headers.get('location')!).searchParams.get('code')!;
  const redeemed = await post('token', form({ grant_type: 'authorization_code', code, code_verifier }));
  return ((await redeemed.json()) as { access_token: string }).access_token;
}

export async function builtInIssuer(origin: string) {
  return {
    oauth: oauth.builtInIssuer({
      resource: `${origin}/mcp`,
      scopes,
      loginUrl: '/login',
      signedInUserId: () => USER.sub,
      userOf: () => USER,
    }),
    token: () => signIn(`${origin}/oauth/mcp`),
  };
}
