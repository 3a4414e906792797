import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import { type Answer, members } from '../protocol/answer.js';
import type { JsonObject } from '../schema/model/types.js';

export const toolResultOf = ({ result }: Answer): CallToolResult =>
  JSON.parse(`{${result}}`) as CallToolResult;

/** A tool's answer with this data in both copies, as text and as structured content. */
export function dataAnswer(data: JsonObject, otherBlocks: ContentBlock[] = []): Answer {
  const content = [{ type: 'text', text: JSON.stringify(data) }, ...otherBlocks];
  return { outcome: 'OK', status: 200, result: members({ content, structuredContent: data }) };
}
