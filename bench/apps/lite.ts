import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { McpServer, StreamableHttpTransport } from 'mcp-lite';
import { z } from 'zod';
import type { Setting, Started } from './spec.js';
import { asContent } from './work.js';
import { zodTools } from './zod-tools.js';

export async function start({ tools, port }: Setting): Promise<Started> {
  const server = new McpServer({
    name: 'cars',
    version: '1.0.0',
    schemaAdapter: (schema) => z.toJSONSchema(schema as z.ZodType) as Record<string, unknown>,
  });
  for (const { name, description, input: inputSchema, output: outputSchema, run } of zodTools(tools)) {
    server.tool(name, {
      description,
      inputSchema,
      outputSchema,
      handler: (input: unknown) => asContent(run(input)),
    });
  }
  const handle = new StreamableHttpTransport().bind(server);
  await once(serve({ fetch: (request) => handle(request), port, hostname: '127.0.0.1' }), 'listening');
  return {};
}
