import { Injectable } from '@nestjs/common';
import { type McpCallerTool, McpModule, McpService, McpTool } from 'nestjs-mcp-tools';
import { decorate, JwtGuard, listen } from './host.js';
import type { Setting, Started } from './spec.js';
import { searchCars } from './work.js';

/** New objects on each call, as from a database. */
const definitionOf = (at: number) => ({
  name: `other_${at}`,
  description: `Find cars of one brand in showroom ${at}.`,
  input: {
    type: 'object',
    properties: { brand: { type: 'string', maxLength: 40 + at }, limit: { type: 'integer', minimum: 1 } },
    required: ['brand'],
  },
});

/** The same tools, declared, added or given by `toolsOf`. */
export async function start(setting: Setting): Promise<Started> {
  const { source, tools } = setting;
  const positions = [...Array(tools).keys()];
  const toolsOf = (): McpCallerTool[] =>
    positions.map((at) => Object.assign(definitionOf(at), { handler: searchCars }));

  @Injectable()
  class Showrooms {}
  for (const { name, ...options } of source ? [] : positions.map(definitionOf)) {
    const value = (search: Parameters<typeof searchCars>[0]) => searchCars(search);
    Object.defineProperty(Showrooms.prototype, name, { value, configurable: true, writable: true });
    decorate(Showrooms, name, McpTool({ name, ...options }));
  }

  const mcp = McpModule.forRoot({
    auth: { guards: [JwtGuard] },
    toolsOf: source === 'toolsOf' ? toolsOf : undefined,
  });
  return listen(setting, { imports: [mcp], providers: [Showrooms] }, async (app) => {
    if (source === 'addTool')
      for (const at of positions) await app.get(McpService).addTool(definitionOf(at), searchCars);
  });
}
