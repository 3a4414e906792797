import { createReadStream, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Controller, Get, Res, StreamableFile, UseInterceptors } from '@nestjs/common';
import { defer, finalize, interval, map } from 'rxjs';
import { McpTool } from '../lib/index.js';
import { unfinished } from './tools.js';

const MB = 1024 * 1024;
const missingFile = () => createReadStream('/no/such/file');

/** Counts a stream as unfinished until it is closed. */
function watched(stream: Readable): Readable {
  unfinished.count++;
  return stream.once('close', () => unfinished.count--);
}

function endless(chunkBytes: number, pauseMs?: number): Readable {
  return new Readable({
    read() {
      const push = () => this.push(Buffer.alloc(chunkBytes));
      if (pauseMs) setTimeout(push, pauseMs);
      else push();
    },
  });
}

@Controller('results')
export class ResultsController {
  @Get('file')
  @McpTool({ description: 'Give a file of 100 MB.' })
  largeFile() {
    const folder = mkdtempSync(join(tmpdir(), 'soak-'));
    const path = join(folder, 'large');
    writeFileSync(path, '');
    truncateSync(path, 100 * MB);
    const stream = createReadStream(path).once('close', () => rmSync(folder, { recursive: true }));
    return new StreamableFile(watched(stream));
  }

  @Get('buffer')
  @McpTool({ description: 'Give 100 MB in a field.' })
  largeField() {
    return { bytes: Buffer.alloc(100 * MB) };
  }

  @Get('rows')
  @McpTool({ description: 'Give 1 GB of rows.' })
  largeList() {
    return Array<object>(1024).fill({ note: 'x'.repeat(MB) });
  }

  @Get('generator')
  @McpTool({ description: 'Give rows without end.' })
  async *endlessRows() {
    for (let id = 0; ; id++) yield { id, note: 'x'.repeat(200) };
  }

  @Get('stream')
  @McpTool({ description: 'Give bytes without end.' })
  endlessStream() {
    return watched(endless(65_536));
  }

  @Get('pipe')
  @McpTool({ description: 'Pipe bytes to the response without end.' })
  endlessPipe(@Res() response: ServerResponse & { raw?: ServerResponse }) {
    watched(endless(65_536)).pipe(response.raw ?? response);
  }

  @Get('slow')
  @McpTool({ description: 'Give bytes slowly, without end.', timeoutMs: 50 })
  slowFile() {
    return new StreamableFile(watched(endless(1024, 5)));
  }

  @Get('observable')
  @McpTool({ description: 'Emit without end, under a key.', timeoutMs: 50, idempotencyKey: true })
  endlessObservable() {
    return defer(() => (unfinished.count++, interval(5))).pipe(finalize(() => unfinished.count--));
  }

  @Get('missing')
  @McpTool({ description: 'Give a file that is not there.' })
  missingFile() {
    return watched(missingFile());
  }

  @Get('dropped')
  @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(map(() => 'withheld')) })
  @McpTool({ description: 'Give a missing file, which an interceptor drops.' })
  droppedFile() {
    return new StreamableFile(watched(missingFile()));
  }

  @Get('late')
  @McpTool({ description: 'Give a missing file after the timeout.', timeoutMs: 20 })
  async lateFile() {
    unfinished.count++;
    await new Promise((resolve) => setTimeout(resolve, 60));
    return missingFile().once('close', () => unfinished.count--);
  }
}
