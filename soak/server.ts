import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { createSecretKey, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { JwtService } from '@nestjs/jwt';
import type { Setting, State } from './app.js';

export const CONNECTIONS = 256;
export const HEAP_MB = 256;
export const HANG_MS = 30_000;

export type Server = Awaited<ReturnType<typeof startServer>>;

/** Runs the app in a process of its own, which ends with this one. */
export async function startServer(setting: Omit<Setting, 'jwtSecret'>) {
  const jwtSecret = randomBytes(32).toString('hex');
  const child = fork(new URL('app.js', import.meta.url), [JSON.stringify({ ...setting, jwtSecret })], {
    execArgv: ['--expose-gc', `--max-old-space-size=${HEAP_MB}`],
  });
  const next = async <T>() =>
    (await once(child, 'message', { signal: AbortSignal.timeout(HANG_MS) }))[0] as T;
  const jwt = new JwtService({ secret: createSecretKey(jwtSecret, 'utf8') });
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS });
  // Not a limit for each request, which on a busy machine may wait long behind the others. One that hangs is
  // alone at the end of its stage, and then fails with its connection.
  const silence = setTimeout(() => {
    const hung = Object.values(agent.sockets).flatMap((sockets) => sockets ?? []);
    for (const socket of hung) socket.destroy(new Error(`The server was silent for ${HANG_MS} ms.`));
    silence.refresh();
  }, HANG_MS).unref();

  /** Collects the server's garbage first. */
  function state() {
    silence.refresh();
    child.send('state');
    return next<State>();
  }

  /** Waits until that many calls have ended on the server too, each with one audit event. */
  async function settled(calls: number) {
    const deadline = Date.now() + HANG_MS;
    let now = await state();
    while ((now.unfinished > 0 || now.audited < calls) && Date.now() < deadline) {
      await sleep(200);
      now = await state();
    }
    assert.equal(now.unfinished, 0, `${now.unfinished} methods were never aborted.`);
    assert.equal(now.audited, calls, `${calls} calls left ${now.audited} audit events.`);
    return now;
  }

  return {
    url: `${await next<string>()}/mcp`,
    agent,
    tokenOf: (sub: string, permissions: string[]) => jwt.sign({ sub, permissions }),
    heard: () => silence.refresh(),
    state,
    settled,
    notifyToolsChanged: () => void child.send('notify'),
    stop() {
      clearTimeout(silence);
      agent.destroy();
      child.kill();
    },
  };
}
