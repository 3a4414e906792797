import type { ContentBlock } from '@modelcontextprotocol/server';

/**
 * Content that a method puts together itself: text, images, audio, embedded resources and resource links.
 *
 * @example
 * return new McpResult({
 *   content: [{ type: 'resource_link', uri: 'cars://7', name: 'Volvo 240' }],
 *   structuredContent: { id: 7 },
 * });
 */
export class McpResult {
  readonly content: ContentBlock[];
  readonly structuredContent?: object;

  constructor(result: { content: ContentBlock[]; structuredContent?: object }) {
    this.content = result.content;
    this.structuredContent = result.structuredContent;
  }
}
