import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Starts a Redis for this run and gives its socket's path, or nothing where `redis-server` is not installed. */
export async function startRedis(): Promise<string | undefined> {
  const path = join(tmpdir(), `mcp-bench-${process.pid}.sock`);
  const redis = spawn('redis-server', ['--port', '0', '--unixsocket', path, '--save', ''], {
    stdio: 'ignore',
  });
  try {
    await once(redis, 'spawn');
  } catch {
    return undefined;
  }
  redis.unref();
  process.once('exit', () => redis.kill());
  while (!existsSync(path)) {
    if (redis.exitCode !== null) throw new Error(`redis-server exited with ${redis.exitCode}.`);
    await sleep(20);
  }
  return path;
}
