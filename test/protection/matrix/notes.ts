// The routes that each app of the matrix serves. To try another kind of route, add it here with its operation.
import {
  Body,
  ConflictException,
  Controller,
  Delete,
  Get,
  Inject,
  Param,
  Post,
  Put,
  Redirect,
  Req,
  Res,
  UploadedFile,
  UseInterceptors,
} from '@nestjs/common';
import * as express from '@nestjs/platform-express';
import * as fastify from '@nestjs/platform-fastify';
import { McpArg, McpTools } from 'nestjs-mcp-tools';
import { json, Tool } from '../../existing-app/support.js';
import { type Headers, Roles } from '../support/logins.js';
import { rawOf, type TenantStore } from '../support/middleware.js';
import type { Answer } from '../support/verdicts.js';

export const TENANTS = Symbol('tenant store');

export const RESET_TABLE = `
  CREATE TABLE IF NOT EXISTS notes (id int, tenant text, author text, title text);
  DELETE FROM notes;
  INSERT INTO notes VALUES (1, 'north', 'admin', 'Plans'), (2, 'south', 'outsider', 'Prices')`;

export const userOf = (request: any) => request.user ?? rawOf(request).user;

/** Like many apps, it forgets the tenant's filter where it has no tenant. */
class Notes {
  @Inject(TENANTS) private readonly tenants!: TenantStore;

  protected async select(request: any) {
    return { notes: await this.query(request, 'SELECT * FROM notes WHERE tenant LIKE $1 ORDER BY id') };
  }

  protected async insert(request: any, title: string) {
    const [note] = await this.query(
      request,
      'INSERT INTO notes SELECT coalesce(max(id), 0) + 1, $1, $2, $3 FROM notes RETURNING *',
      userOf(request).id,
      title,
    );
    if (title === 'Taken') throw new ConflictException('That title is taken.');
    if (title === 'Crash') throw new TypeError('A bug after the write');
    if (request.session) request.session.written = (request.session.written ?? 0) + 1;
    return note;
  }

  protected async delete(request: any, id: string) {
    return {
      removed: await this.query(
        request,
        'DELETE FROM notes WHERE tenant LIKE $1 AND id = $2 RETURNING *',
        id,
      ),
    };
  }

  private async query(request: any, sql: string, ...values: unknown[]) {
    return (await rawOf(request).db.query(sql, [this.tenants.get(request) ?? '%', ...values])).rows;
  }
}

/** The class is made anew for each app, which decorates it with its guards. */
export function notesController(platform: 'express' | 'fastify') {
  const { FileInterceptor } = { express, fastify }[platform];

  @McpTools()
  @Controller('notes')
  class NotesController extends Notes {
    @Tool(Get()) list(@Req() request: any) {
      return this.select(request);
    }
    @Tool(Get('export')) exportAll(@Req() request: any) {
      return this.select(request);
    }
    @Tool(Post()) write(@Req() request: any, @Body('title') title: string) {
      return this.insert(request, title);
    }
    @Tool(Delete(':id')) @Roles('admin') remove(@Req() request: any, @Param('id') id: string) {
      return this.delete(request, id);
    }

    @Post('upload') @UseInterceptors(FileInterceptor('scan')) upload(
      @Req() request: any,
      @UploadedFile() scan: any,
    ) {
      return this.insert(request, String(scan.buffer));
    }
    @Put('draft') draft(@Req() request: any) {
      return this.insert(request, request.body.title);
    }
    @Get('download') async download(@Req() request: any, @Res() response: any) {
      response.send(await this.select(request));
    }
    @Get('latest') @Redirect() async latest(@Req() request: any) {
      return { url: `/notes/${(await this.select(request)).notes.length}` };
    }

    @Tool() listService(@Req() request: any) {
      return this.select(request);
    }
    @Tool() writeService(@Req() request: any, @McpArg('title') title: string) {
      return this.insert(request, title);
    }
    @Tool() @Roles('admin') removeService(@Req() request: any, @McpArg('id') id: string) {
      return this.delete(request, id);
    }
  }
  return NotesController;
}

export interface Operation {
  tool: string;
  args?: object;
  /** Whether a service method, named `{tool}_service`, does the same. */
  hasService?: boolean;
  /** The same call, as a REST client sends it. */
  rest(headers: Headers): [path: string, init: RequestInit];
  /** What the tool's data must be for the route's answer. Default: its JSON. */
  dataOf?(answer: Answer): unknown;
}

const write = (title: string): Operation => ({
  tool: 'write',
  args: { title },
  hasService: true,
  rest: (headers) => ['/notes', json('POST', { title }, headers)],
});

const remove = (id: string): Operation => ({
  tool: 'remove',
  args: { id },
  hasService: true,
  rest: (headers) => [`/notes/${id}`, { method: 'DELETE', headers }],
});

const upload = (text: string): Operation => ({
  tool: 'upload',
  args: { scan: { name: 'scan.txt', text } },
  rest(headers) {
    const body = new FormData();
    body.append('scan', new Blob([text]), 'scan.txt');
    return ['/notes/upload', { method: 'POST', headers, body }];
  },
});

export const OPERATIONS = {
  upload: upload('Scan'),
  'upload, then conflict': upload('Taken'),
  'write an open body': {
    tool: 'draft',
    args: { body: { title: 'Draft' } },
    rest: (headers) => ['/notes/draft', json('PUT', { title: 'Draft' }, headers)],
  },
  download: { tool: 'download', rest: (headers) => ['/notes/download', { headers }] },
  redirect: {
    tool: 'latest',
    rest: (headers) => ['/notes/latest', { headers, redirect: 'manual' }],
    dataOf: ({ headers }) => ({ redirect: headers.get('location') }),
  },
  list: { tool: 'list', hasService: true, rest: (headers) => ['/notes', { headers }] },
  export: { tool: 'export_all', rest: (headers) => ['/notes/export', { headers }] },
  write: write('Minutes'),
  'write, then conflict': write('Taken'),
  'write, then crash': write('Crash'),
  "remove north's": remove('1'),
  "remove south's": remove('2'),
} satisfies Record<string, Operation>;
