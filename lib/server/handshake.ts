import { readFileSync } from 'node:fs';
import type { McpServerOptions } from '../mcp.options.js';

// Lists never change while a server runs, so no capability offers to announce a change.
export const CAPABILITIES = { tools: {}, resources: {}, prompts: {}, completions: {}, logging: {} };

function packageName(): string | undefined {
  try {
    return (JSON.parse(readFileSync('package.json', 'utf8')) as { name?: string }).name;
  } catch {
    return undefined;
  }
}

export function serverInfoOf(options: McpServerOptions): { name: string; version: string } {
  return { name: options.name ?? packageName() ?? 'nestjs-app', version: options.version ?? '1.0.0' };
}
