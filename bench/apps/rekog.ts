import { Controller, type ExecutionContext, UseGuards } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import {
  McpController,
  McpHttpControllerFor,
  McpStrategy,
  Prompt,
  Resource,
  StreamableHttpTransport,
  Tool,
  ToolScopes,
} from '@rekog/mcp-nest';
import { z } from 'zod';
import { decorate, JwtGuard, listen } from './host.js';
import type { Setting } from './spec.js';
import { advert, TERMS } from './work.js';
import { zodCatalog, zodTools } from './zod-tools.js';

// It reads scopes from Node's own request, which Fastify wraps.
const userOnRawRequest = {
  canActivate(context: ExecutionContext) {
    const request = context.switchToHttp().getRequest<{ user: object; raw?: { user?: object } }>();
    if (request.raw) request.raw.user = request.user;
    return true;
  },
};

export function start(setting: Setting) {
  class Cars {
    @Resource({ uri: TERMS.uri, name: 'terms', mimeType: TERMS.mimeType, description: 'Terms of sale.' })
    terms() {
      return { contents: [TERMS] };
    }

    @Prompt({ name: 'advert', description: 'Draft an advert.', parameters: z.object({ brand: z.string() }) })
    advert(@Payload() input: { brand: string }) {
      return { messages: [{ role: 'user', content: { type: 'text', text: advert(input) } }] };
    }
  }
  const tools = setting.catalog ? zodCatalog(setting.catalog, setting.tools) : zodTools(setting.tools);
  for (const { name, description, permission, input, output, run } of tools) {
    Object.assign(Cars.prototype, { [name]: (payload: unknown) => run(payload) });
    Payload()(Cars.prototype, name, 0);
    const scopes = setting.auth && permission ? [ToolScopes([permission])] : [];
    decorate(Cars, name, Tool({ name, description, parameters: input, outputSchema: output }), ...scopes);
  }
  McpController()(Cars);

  const transport = new StreamableHttpTransport({ enableJsonResponse: true });
  const strategy = new McpStrategy({
    name: 'cars',
    version: '1.0.0',
    transports: [transport],
    logging: false,
  });

  // Without a guard the transport mounts itself on the platform, which spares it Nest's router.
  function guardedEndpoint() {
    @Controller('mcp')
    @UseGuards(JwtGuard, userOnRawRequest)
    class Endpoint extends McpHttpControllerFor(transport) {}
    return Endpoint;
  }

  return listen(setting, { controllers: [Cars, ...(setting.auth ? [guardedEndpoint()] : [])] }, (app) => {
    strategy.setHttpAdapter(app.getHttpAdapter());
    app.connectMicroservice({ strategy });
    return app.startAllMicroservices();
  });
}
