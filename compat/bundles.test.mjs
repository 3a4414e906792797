// The samples as a serverless deployment bundles them, with their packages inside.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { promisify } from 'node:util';
import { rpc, run, serve } from './support/processes.mjs';
import { CLONE, emptyFolder, WORK } from './support/workspace.mjs';

const inClone = createRequire(join(CLONE, 'package.json'));
// Inside the clone, where `nestjs-mcp-tools` resolves to the built package.
const COMPILED = join(CLONE, 'dist/bundled-samples');
/** What Nest loads only if it is installed, and a package that reads a file beside itself. */
const EXTERNAL = [
  '@nestjs/microservices',
  '@nestjs/websockets',
  '@fastify/static',
  '@fastify/view',
  'class-transformer/storage',
  'sql.js',
];
const TOKEN = /--header "Authorization: (Bearer \S+)"/;
const LOGIN = /sign in as (\S+) with the password (\S+)/;

const BUNDLERS = {
  async 'esbuild, minified'(entry, folder) {
    await inClone('esbuild').build({
      entryPoints: [entry],
      outfile: join(folder, 'main.mjs'),
      bundle: true,
      minify: true,
      platform: 'node',
      format: 'esm',
      logLevel: 'error',
      external: EXTERNAL,
      banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    });
    return 'main.mjs';
  },

  async webpack(entry, folder) {
    const isExternal = (request) => EXTERNAL.some((name) => request.startsWith(name));
    const stats = await promisify(inClone('webpack'))({
      mode: 'production',
      target: 'node20',
      entry,
      output: { path: folder, filename: 'main.js' },
      externals: async ({ request }) => (isExternal(request) ? `commonjs ${request}` : undefined),
      // As `nest build --webpack` has it.
      optimization: { minimize: false, nodeEnv: false },
    });
    assert.ok(!stats.hasErrors(), stats.toString('errors-only'));
    return 'main.js';
  },
};

/** Registers a client, signs in, consents and redeems the code. */
async function oauthHeaders(api, [, email, password]) {
  const [issuer, resource, redirect_uri] = [`${api}/oauth/mcp`, `${api}/mcp`, 'https://client.example/back'];
  const post = (url, fields, headers) =>
    fetch(url, { method: 'POST', body: new URLSearchParams(fields), headers, redirect: 'manual' });
  const registration = await fetch(`${issuer}/register`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ client_name: 'Bundled', redirect_uris: [redirect_uri] }),
  });
  const client = { client_id: (await registration.json()).client_id, redirect_uri, resource };
  const login = await post(`${api}/login`, { email, password });
  const headers = { cookie: login.headers.get('set-cookie').split(';')[0] };

  const code_verifier = 'v'.repeat(43);
  const code_challenge = createHash('sha256').update(code_verifier).digest('base64url');
  const request = { ...client, response_type: 'code', code_challenge, code_challenge_method: 'S256' };
  const page = await fetch(`${issuer}/authorize?${new URLSearchParams(request).toString()}`, { headers });
  const [, ticket] = /name="ticket" value="([^"]+)"/.exec(await page.text());
  const consent = await post(`${issuer}/consent`, { ticket, decision: 'allow' }, headers);
  const code = new URL(consent.headers.get('location')).searchParams.get('code');
  const token = async (fields) => (await post(`${issuer}/token`, { ...client, ...fields })).json();
  const { refresh_token } = await token({ grant_type: 'authorization_code', code, code_verifier });
  const { access_token } = await token({ grant_type: 'refresh_token', refresh_token });
  return { authorization: `Bearer ${access_token}` };
}

async function start(t, folder, file) {
  const { origin, output } = await serve(t, folder, [process.execPath, file], /Bearer \S+"\n\n/);
  return { origin, output, headers: { authorization: TOKEN.exec(output)[1] } };
}

const call = (base, name, args, headers) => rpc(base, 'tools/call', { name, arguments: args }, headers);

before(() => run(CLONE, 'npx', 'tsc', '-p', 'sample', '--noCheck', '--outDir', COMPILED));

for (const [bundler, bundle] of Object.entries(BUNDLERS)) {
  /** Starts the sample from its bundle, and checks that it lists what the unbundled one does. */
  async function startBundled(t, sample, prefix) {
    const entry = join(COMPILED, sample, 'main.js');
    const folder = emptyFolder(WORK, 'bundles', `${sample}-${bundler.replace(/\W+/, '-')}`);
    cpSync(join(CLONE, 'node_modules/sql.js'), join(folder, 'node_modules/sql.js'), { recursive: true });
    const apps = [await start(t, folder, await bundle(entry, folder)), await start(t, CLONE, entry)];
    const lists = await Promise.all(
      apps.map((app) => rpc(app.origin + prefix, 'tools/list', {}, app.headers)),
    );
    assert.ok(lists[0].result.tools.length > 0);
    assert.deepEqual(lists[0].result.tools, lists[1].result.tools);
    return { ...apps[0], base: apps[0].origin + prefix };
  }

  void test(`the cars sample, bundled by ${bundler}`, async (t) => {
    const { base, headers } = await startBundled(t, 'cars', '');
    assert.equal((await call(base, 'get_car', { id: '1' }, headers)).data.id, 1);
    assert.match((await call(base, 'get_car', { id: 'one' }, headers)).text, /^INVALID_ARGUMENTS/);
    assert.equal((await call(base, 'get_car', { id: 1 })).status, 401);
    assert.match(await (await fetch(`${base}/mcp/explorer`)).text(), /<script>.*explorer\/overview/s);
  });

  void test(`the workflows sample, bundled by ${bundler}`, async (t) => {
    const { base, output } = await startBundled(t, 'workflows', '/api');
    const headers = await oauthHeaders(base, LOGIN.exec(output));
    assert.equal((await call(base, 'context', {}, headers)).data?.workspace.name, 'Operations');
    const ticket = { subject: 'A run is stuck', message: 'Help.', idempotencyKey: 'k' };
    const create = async () => (await call(base, 'support_create_ticket', ticket, headers)).data.id;
    assert.equal(await create(), await create());
  });
}
