import { buffer } from 'node:stream/consumers';
import type { ContentBlock } from '@modelcontextprotocol/server';
import { StreamableFile } from '@nestjs/common';
import { sdk } from '../protocol/sdk.js';
import type { SecretTest } from '../schema/model/types.js';

export interface File {
  mimeType: string | undefined;
  blob: string;
  name: string | undefined;
}

const UNKNOWN_TYPE = 'application/octet-stream';

export function isFile(value: unknown): value is Buffer | StreamableFile {
  return Buffer.isBuffer(value) || value instanceof StreamableFile;
}

export async function readFile(file: Buffer | StreamableFile): Promise<File> {
  if (Buffer.isBuffer(file)) return { blob: file.toString('base64'), mimeType: undefined, name: undefined };
  const { type, disposition } = file.getHeaders();
  const name = /filename="?([^";]+)/.exec(String(disposition))?.[1];
  const blob = (await buffer(file.getStream())).toString('base64');
  return { blob, name, mimeType: type === UNKNOWN_TYPE ? undefined : type };
}

export function fileBlock({ blob, name }: File, mimeType = UNKNOWN_TYPE, fallbackName: string): ContentBlock {
  if (mimeType.startsWith('image/')) return { type: 'image', data: blob, mimeType };
  if (mimeType.startsWith('audio/')) return { type: 'audio', data: blob, mimeType };
  return {
    type: 'resource',
    resource: { uri: `attachment:${encodeURIComponent(name ?? fallbackName)}`, mimeType, blob },
  };
}

export const redactedText = (text: string, redactor: SecretTest): string => redactor.text(text);

/** Checks blocks that the app put together, since a client would throw on a malformed one, and redacts them. */
export function safeBlocks(blocks: unknown, isSecret: SecretTest): ContentBlock[] {
  if (!Array.isArray(blocks))
    throw new Error('The `content` of an McpResult must be a list of content blocks.');
  return blocks.map((given: unknown, index) => {
    if (!sdk().isSpecType.ContentBlock(given))
      throw new Error(`content[${index}] is no content block that the protocol knows.`);
    return isSecret.json(given) as ContentBlock;
  });
}
