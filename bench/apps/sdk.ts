import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { Body, Controller, Post, Req, Res } from '@nestjs/common';
import { listen } from './host.js';
import type { Setting } from './spec.js';
import { asContent } from './work.js';
import { zodTools } from './zod-tools.js';

type Wrapped<T> = T & { raw?: T };

export function start(setting: Setting) {
  const tools = zodTools(setting.tools);
  function newServer() {
    const server = new McpServer({ name: 'cars', version: '1.0.0' });
    for (const { name, description, input: inputSchema, output: outputSchema, run } of tools) {
      server.registerTool(name, { description, inputSchema, outputSchema }, (input) => asContent(run(input)));
    }
    return server;
  }
  const serveModern = toNodeHandler(createMcpHandler(newServer, { legacy: 'reject' }));

  // The handler's own 2025 fallback answers with an event stream, which costs more than JSON.
  async function serveLegacy(request: IncomingMessage, response: ServerResponse, body: unknown) {
    const server = newServer();
    const transport = new NodeStreamableHTTPServerTransport({ enableJsonResponse: true });
    response.once('close', () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response, body);
  }

  @Controller('mcp')
  class Endpoint {
    @Post()
    post(
      @Req() request: Wrapped<IncomingMessage>,
      @Res() response: Wrapped<ServerResponse>,
      @Body() body: unknown,
    ) {
      const serve = request.headers['mcp-method'] ? serveModern : serveLegacy;
      return serve(request.raw ?? request, response.raw ?? response, body);
    }
  }
  return listen(setting, { controllers: [Endpoint] });
}
