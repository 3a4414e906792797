import { type Agent, request as httpRequest } from 'node:http';
import { applyDecorators } from '@nestjs/common';
import { McpTool, type McpToolOptions } from 'nestjs-mcp-tools';
import type { TestApp } from '../support/app.js';

/** `@McpTool` with a description, on the route that `route` declares, if any. */
export const Tool = (route?: MethodDecorator, options: McpToolOptions = {}) =>
  applyDecorators(...(route ? [route] : []), McpTool({ description: 'Under test.', ...options }));

/** A guard that lets `judge` decide by the request. */
export const guardOf = (judge: (request: any, context: any) => unknown) => ({
  canActivate: (context: any) => Boolean(judge(context.switchToHttp().getRequest(), context)),
});

export const json = (method: string, body: unknown, headers = {}): RequestInit => ({
  method,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});

export async function toolNamed(app: TestApp, name: string) {
  return (await app.tools()).find((tool) => tool.name === name);
}

/** A call through `node:http`, for what `fetch` does not allow: a `Host` header, or an agent of one's own. */
export function rawCall(
  url: string,
  name: string,
  args: object,
  options: { agent?: Agent; headers?: Record<string, string> } = {},
) {
  const headers = { 'content-type': 'application/json', ...options.headers };
  const request = httpRequest(url, { ...options, method: 'POST', headers });
  const result = new Promise<any>((resolve, reject) => {
    request.on('error', reject).on('response', async (response) => {
      resolve(JSON.parse(Buffer.concat(await response.toArray()).toString()).result);
    });
  });
  request.end(
    JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }),
  );
  return { request, result };
}
