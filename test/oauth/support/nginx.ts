import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { printed } from '../../support/redis-server.js';
import { selfSignedPem } from './loopback.js';

// Debian installs it in /usr/sbin, which is on root's PATH only.
const env = { PATH: `${process.env.PATH}:/usr/sbin` };

/** `describe`, for tests that need nginx. Without it they are skipped, or fail where REQUIRE_SERVICES=1. */
export function describeWithNginx(name: string, tests: () => void): void {
  const installed = spawnSync('nginx', ['-v'], { env }).status === 0;
  if (installed || process.env.REQUIRE_SERVICES === '1') return describe(name, tests);
  process.stderr.write(`Skipped "${name}": nginx is not installed.\n`);
  describe.skip(name, tests);
}

/** A real nginx at `https://localhost:{port}`, with these `location` blocks and a 404 for everything else. */
export async function startNginx(port: number, locations: string) {
  const directory = mkdtempSync(join(tmpdir(), 'mcp-nginx-'));
  const pem = selfSignedPem();
  writeFileSync(join(directory, 'localhost.pem'), pem);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFileSync(
    join(directory, 'nginx.conf'),
    `daemon off; pid nginx.pid; error_log stderr notice; events {}
     http {
       access_log off; ${temporary.join(' ')}
       server {
         listen 127.0.0.1:${port} ssl; ssl_certificate localhost.pem; ssl_certificate_key localhost.pem;
         location / { return 404; }
         ${locations}
       }
     }`,
  );
  const child = spawn('nginx', ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'], { env });
  await printed(child, /start worker process/);

  return {
    /** `fetch`, trusting this nginx's certificate and following no redirect. */
    async fetch(this: void, url: string | URL, init?: RequestInit): Promise<Response> {
      const given = new Request(url, init);
      const sent = request(url, {
        method: given.method,
        headers: Object.fromEntries(given.headers),
        ca: pem,
        family: 4,
      });
      const [response] = await once(sent.end(Buffer.from(await given.arrayBuffer())), 'response');
      return new Response(await buffer(response), { status: response.statusCode, headers: response.headers });
    },
    async close() {
      // Not SIGKILL, which would leave the worker running.
      child.kill();
      await once(child, 'exit');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
