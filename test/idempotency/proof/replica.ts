import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { wire } from '../../support/app.js';
import { kill, printed } from '../../support/redis-server.js';
import { spawnSource } from './spawn-source.js';

/** One server process of the proof. */
export class Replica {
  private process?: ChildProcess;

  constructor(
    private readonly port: number,
    private readonly redisUrl: string,
    private readonly witnessFile: string,
  ) {}

  async start(): Promise<void> {
    this.process = spawnSource(join(__dirname, 'server.ts'), [
      String(this.port),
      this.redisUrl,
      this.witnessFile,
    ]);
    await printed(this.process, /^listening$/m);
  }

  kill(): Promise<void> {
    return kill(this.process);
  }

  /** The text of the tool's answer. Rejects where the connection fails. */
  async call(idempotencyKey: string, takesMs: number): Promise<string> {
    const { text, raw } = await wire(`http://127.0.0.1:${this.port}`).call('work', {
      idempotencyKey,
      takesMs,
    });
    return text ?? raw;
  }
}
