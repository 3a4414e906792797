import { createHash, randomBytes } from 'node:crypto';

export const REDIRECT_URI = 'https://client.example/callback';

type Fields = Record<string, string | undefined>;

/** Where an issuer's endpoints are. Redirects are read and never followed, so no client's host is contacted. */
export interface Issuer {
  base: string;
  resource: string;
}

export function form(fields: Fields): URLSearchParams {
  return new URLSearchParams(
    Object.entries(fields).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}

export async function read(pending: Promise<Response>) {
  const response = await pending;
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.includes('json');
  const location = response.headers.get('location');
  return {
    status: response.status,
    headers: response.headers,
    text,
    body: isJson ? JSON.parse(text) : undefined,
    location,
    answer: Object.fromEntries(location ? new URL(location, response.url).searchParams : []),
  };
}

export function postJson(url: string, body: unknown, headers: Record<string, string> = {}) {
  return read(
    fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    }),
  );
}

export function register(issuer: Issuer, metadata: object = {}, headers = {}) {
  const body = { client_name: 'Test client', redirect_uris: [REDIRECT_URI], ...metadata };
  return postJson(`${issuer.base}/register`, body, headers);
}

export function rpc(endpoint: string, token: string | undefined, method: string, params = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  return postJson(endpoint, { jsonrpc: '2.0', id: 1, method, params }, headers);
}

export async function call(endpoint: string, token: string | undefined, name = 'who_am_i') {
  const response = await rpc(endpoint, token, 'tools/call', { name });
  return {
    ...response,
    output: response.body?.result?.content[0].text,
    challenge: response.headers.get('www-authenticate'),
  };
}

export function ticketOf(page: string): string {
  return /name="ticket" value="([^"]+)"/.exec(page)?.[1] ?? '';
}

/** A client, and the browser of the person using it, driven step by step over HTTP. */
export class Flow {
  readonly verifier = randomBytes(32).toString('base64url');
  cookie = 'user=manager';

  constructor(
    readonly issuer: Issuer,
    readonly clientId: string,
  ) {}

  static async registered(issuer: Issuer, metadata?: object): Promise<Flow> {
    return new Flow(issuer, (await register(issuer, metadata)).body.client_id);
  }

  as(user: string | undefined): this {
    this.cookie = user ? `user=${user}` : '';
    return this;
  }

  authorizeUrl(fields: Fields = {}): string {
    const query = form({
      response_type: 'code',
      client_id: this.clientId,
      redirect_uri: REDIRECT_URI,
      code_challenge: createHash('sha256').update(this.verifier).digest('base64url'),
      code_challenge_method: 'S256',
      resource: this.issuer.resource,
      state: 'some state',
      ...fields,
    });
    return `${this.issuer.base}/authorize?${query.toString()}`;
  }

  authorize(fields?: Fields, headers = {}) {
    return this.visit(this.authorizeUrl(fields), { headers });
  }

  decide(page: string, decision = 'allow', headers = {}) {
    const body = form({ ticket: ticketOf(page), decision });
    return this.visit(`${this.issuer.base}/consent`, { method: 'POST', body, headers });
  }

  /** Allows, with these `scope` fields. */
  choose(page: string, scopes: string[]) {
    const body = form({ ticket: ticketOf(page), decision: 'allow' });
    for (const scope of scopes) body.append('scope', scope);
    return this.visit(`${this.issuer.base}/consent`, { method: 'POST', body });
  }

  async code(fields?: Fields): Promise<string> {
    return (await this.decide((await this.authorize(fields)).text)).answer.code!;
  }

  redeem(code: string, fields: Fields = {}) {
    return this.post('token', {
      grant_type: 'authorization_code',
      code,
      code_verifier: this.verifier,
      redirect_uri: REDIRECT_URI,
      resource: this.issuer.resource,
      ...fields,
    });
  }

  async tokens(fields?: Fields) {
    return (await this.redeem(await this.code(fields))).body;
  }

  refresh(token: string, fields: Fields = {}) {
    return this.post('token', { grant_type: 'refresh_token', refresh_token: token, ...fields });
  }

  post(endpoint: string, fields: Fields, headers = {}) {
    const body = form({ client_id: this.clientId, ...fields });
    return read(fetch(`${this.issuer.base}/${endpoint}`, { method: 'POST', body, headers }));
  }

  visit(url: string, init: RequestInit = {}) {
    const headers = { cookie: this.cookie, ...(init.headers as object) };
    return read(fetch(url, { ...init, headers, redirect: 'manual' }));
  }
}
