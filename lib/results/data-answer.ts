import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import { type Answer, members, resultAnswer } from '../protocol/answer.js';
import type { JsonObject } from '../schema/model/types.js';

const DATA_MEMBER = ',"structuredContent":';

export const textBlock = (textAsJson: string): string => `"content":[{"type":"text","text":${textAsJson}}]`;

/** The members of a result that has this JSON both as text and as structured content. */
export const bothCopies = (json: string): string => `${textBlock(JSON.stringify(json))}${DATA_MEMBER}${json}`;

export function dataAnswer(data: JsonObject, otherBlocks: ContentBlock[] = []): Answer {
  const text = JSON.stringify(data);
  if (otherBlocks.length === 0) return resultAnswer(bothCopies(text));
  return resultAnswer(
    members({ content: [{ type: 'text', text }, ...otherBlocks], structuredContent: data }),
  );
}

/** Reads a tool's answer back: its data as JSON text, and its blocks other than the copy of that. */
export function readAnswer({ result = '' }: Answer): { json: string | undefined; blocks: ContentBlock[] } {
  // Nearly every answer has this form, and then nothing needs parsing.
  const last = result.slice(result.indexOf(DATA_MEMBER) + DATA_MEMBER.length);
  if (result === bothCopies(last)) return { json: last, blocks: [] };
  const { content, structuredContent } = JSON.parse(`{${result}}`) as CallToolResult;
  const json = JSON.stringify(structuredContent) as string | undefined;
  return { json, blocks: content.filter((block) => block.type !== 'text' || block.text !== json) };
}
