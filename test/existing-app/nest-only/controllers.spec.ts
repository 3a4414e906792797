import {
  All,
  Body,
  Controller,
  createParamDecorator,
  Delete,
  Get,
  Headers,
  HttpCode,
  Ip,
  Module,
  Next,
  Param,
  ParseIntPipe,
  Patch,
  Post,
  Put,
  Query,
  Req,
  Res,
  Sse,
  UploadedFile,
  UseGuards,
} from '@nestjs/common';
import { RouterModule } from '@nestjs/core';
import { IsInt, IsOptional, IsString } from 'class-validator';
import { McpArg, McpCtx, McpExclude, McpTool, McpTools } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../../support/app.js';
import { guardOf, Tool, toolNamed } from '../support.js';

afterAll(closeApps);

class CarDto {
  @IsString() brand!: string;
  @IsOptional() @IsInt() price?: number | null;
}

class NotifyDto {
  @IsOptional() @IsString() channel?: string;
}

const Verb = createParamDecorator((_data, context) => context.switchToHttp().getRequest().method);

@Controller('cars')
@UseGuards(guardOf(({ params, headers }) => params.orgId === (headers['x-org'] ?? 'acme')))
class CarsController {
  @Tool(Put(':id'))
  replace(@Param('id', ParseIntPipe) id: number, @Query() query: NotifyDto, @Body() body: CarDto) {
    return { id, query, body };
  }

  @Tool(Patch(':id'))
  rename(@Query('reason') reason?: string, @Body('name') name?: string) {
    return { reason, name };
  }

  @Tool(Get())
  request(
    @Req() request: any,
    @Headers('x-trace') trace: string,
    @Ip() ip: string,
    @Verb() verb: string,
    @McpCtx() mcp: any,
  ) {
    return { url: request.url, trace, ip, verb, tool: mcp?.tool };
  }

  @Tool(Post(':status'))
  respond(@Param('status', ParseIntPipe) status: number, @Res({ passthrough: true }) response: any) {
    response.status(status).header('x-inner', 'yes').header('set-cookie', 'session=1');
    return { message: 'Chosen by the method.' };
  }

  @Tool(Delete(':id'))
  @HttpCode(204)
  remove() {}

  @Tool(All('any/verb'))
  anyVerb(@Body('name') name: string) {
    return name;
  }
}

@Module({ controllers: [CarsController] })
class CarsModule {}

describe.each(PLATFORMS)('a route as a tool on %s', (platform) => {
  let app: TestApp;
  const orgId = 'acme';
  beforeAll(async () => {
    const imports = [CarsModule, RouterModule.register([{ path: 'orgs/:orgId', module: CarsModule }])];
    app = await startApp({ platform, imports });
  });

  test('takes its path, query and body as one flat object', async () => {
    const { inputSchema } = await toolNamed(app, 'replace');
    expect(Object.keys(inputSchema.properties).sort()).toEqual(['brand', 'channel', 'id', 'orgId', 'price']);
    expect(inputSchema.required.sort()).toEqual(['brand', 'id', 'orgId']);
    expect(
      (await app.call('replace', { orgId, id: 7, channel: 'mail', brand: 'Volvo', price: null })).data,
    ).toEqual({
      id: 7,
      query: { channel: 'mail' },
      body: { brand: 'Volvo', price: null },
    });
  });

  test('requires each name in the full path, though only a guard reads it', async () => {
    expect((await toolNamed(app, 'rename')).inputSchema.required.sort()).toEqual(['id', 'orgId']);
    expect((await app.call('rename', { id: 1 })).text).toBe('INVALID_ARGUMENTS: orgId is required');
    expect((await app.call('rename', { id: 1, orgId: 'rival' })).text).toMatch(/^PERMISSION_DENIED/);
  });

  test('leaves a named query or body value optional', async () => {
    expect((await app.call('rename', { orgId, id: 1 })).data).toEqual({});
    expect((await app.call('rename', { orgId, id: 1, reason: 'a&b=c', name: 'n' })).data).toEqual({
      reason: 'a&b=c',
      name: 'n',
    });
  });

  test('tells faults in the arguments only to a caller whom the guards admit', async () => {
    const args = { id: 'seven', brnad: 'Volvo' };
    expect((await app.call('replace', { ...args, orgId: 'rival' })).text).toBe(
      'PERMISSION_DENIED: Forbidden resource',
    );
    const { text } = await app.call('replace', { ...args, orgId });
    expect(text).toMatch(/^INVALID_ARGUMENTS: id must be an integer/);
    expect(text).toMatch(/brnad.*brand/);
  });

  test("gives Nest's and the app's parameter decorators the route's own request", async () => {
    const sending = { headers: { 'x-trace': 't1' }, path: '/mcp?orgId=rival' };
    const seen = { url: '/orgs/acme/cars', trace: 't1', ip: '127.0.0.1', verb: 'GET' };
    expect((await app.call('request', { orgId }, sending)).data).toEqual({ ...seen, tool: 'request' });
    expect((await app.http('/orgs/acme/cars', sending)).body).toEqual(seen);
  });

  test('drops the headers and cookies of a passthrough response', async () => {
    const { data, status, headers } = await app.call('respond', { orgId, status: 202 });
    expect([data, status]).toEqual([{ message: 'Chosen by the method.' }, 200]);
    expect([headers.get('x-inner'), headers.get('set-cookie')]).toEqual([null, null]);
  });

  test('takes a passthrough status of 400 or more as that error', async () => {
    expect((await app.call('respond', { orgId, status: 409 })).text).toBe('CONFLICT: Chosen by the method.');
    expect((await app.call('respond', { orgId, status: 500 })).text).toMatch(
      /^INTERNAL_ERROR: The tool failed/,
    );
  });

  test('serves routes without content, and routes of every verb', async () => {
    expect((await app.call('remove', { orgId, id: 1 })).text).toBe('OK');
    expect((await app.call('any_verb', { orgId, name: 'n' })).text).toBe('n');
  });

  test('takes its annotations from its verb', async () => {
    const byName = Object.fromEntries(
      (await app.tools()).map(({ name, annotations }) => [name, annotations]),
    );
    const replaces = { readOnlyHint: false, idempotentHint: true, destructiveHint: true };
    expect(byName).toEqual({ request: { readOnlyHint: true }, replace: replaces, remove: replaces });
  });
});

describe.each(PLATFORMS)('declarations on %s', (platform) => {
  test('@McpTools names routes by its prefix, and @McpExclude holds against `filter`', async () => {
    @McpTools({ prefix: 'cars_' })
    @Controller('cars')
    class Cars {
      @Tool(Get()) findAll() {}
      @Tool(Get('count'), { name: 'tally' }) count() {}
      @McpExclude() @Tool(Delete()) wipe() {}
      @McpExclude() @Post() upload(@UploadedFile() _file: unknown) {}
      helper() {}
    }
    const app = await startApp({ platform, controllers: [Cars], mcp: { filter: () => true } });
    expect(await app.toolNames()).toEqual(['cars_find_all', 'tally']);
    expect((await app.call('cars_wipe')).error.code).toBe(-32602);
  });

  test('controllers that inherit a route each answer for their own', async () => {
    class Crud {
      @Tool(Get(':id')) find(@Param('id') id: string) {
        return `${this.constructor.name} ${id}`;
      }
    }
    @McpTools({ prefix: 'drafts_' })
    @Controller('posts/drafts')
    class Drafts extends Crud {}
    @McpTools({ prefix: 'any_' })
    @Controller('posts/:kind')
    class Posts extends Crud {}
    const { call } = await startApp({ platform, controllers: [Drafts, Posts] });
    expect((await call('drafts_find', { id: 1 })).text).toBe('Drafts 1');
    expect((await call('any_find', { kind: 'live', id: 1 })).text).toBe('Posts 1');
    expect((await call('any_find', { kind: 'drafts', id: 1 })).text).toMatch(/^INVALID_ARGUMENTS/);
  });

  test('a method that the controller binds to itself is still its route', async () => {
    @Controller()
    class Bound {
      constructor() {
        this.run = this.run.bind(this);
      }
      @Tool(Get('run')) run() {
        return 'ran';
      }
    }
    expect((await (await startApp({ platform, controllers: [Bound] })).call('run')).text).toBe('ran');
  });

  const bootWith = (methodDecorators: MethodDecorator[], ...parameters: [ParameterDecorator, unknown?][]) => {
    @Controller()
    class Routes {
      run() {}
    }
    const { prototype } = Routes;
    Reflect.defineMetadata(
      'design:paramtypes',
      parameters.map(([, type]) => type ?? String),
      prototype,
      'run',
    );
    parameters.forEach(([decorator], index) => decorator(prototype, 'run', index));
    const decorators = [McpTool({ description: 'Runs.' }), Post(':brand'), ...methodDecorators];
    Reflect.decorate(decorators, prototype, 'run', Object.getOwnPropertyDescriptor(prototype, 'run'));
    return startApp({ platform, controllers: [Routes] });
  };

  test('@Sse() and @Next() fail the boot of a route that is declared a tool', async () => {
    await expect(bootWith([Sse()])).rejects.toThrow('Routes.run: a tool cannot honour @Sse()');
    await expect(bootWith([], [Next()])).rejects.toThrow('Routes.run: a tool cannot honour @Next()');
  });

  test('@McpArg on a route fails the boot with the fix', async () => {
    await expect(bootWith([], [McpArg('id')])).rejects.toThrow('Use @Param, @Query or @Body');
  });
});

describe('the body of a GET', () => {
  @Controller()
  class Search {
    @Tool(Get('search')) search(@Body() body: CarDto) {
      return body;
    }
  }

  test('is sent on Express', async () => {
    const { call } = await startApp({ controllers: [Search] });
    expect((await call('search', { brand: 'Saab' })).data).toEqual({ brand: 'Saab' });
  });

  test('fails the boot on Fastify, which reads none', async () => {
    await expect(startApp({ platform: 'fastify', controllers: [Search] })).rejects.toThrow(
      'reads no body of a GET',
    );
  });
});
