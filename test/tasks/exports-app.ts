// An app whose tasks can be held at a gate, with a transaction in middleware on a pool of one connection.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Body,
  ConflictException,
  Controller,
  Injectable,
  Param,
  ParseIntPipe,
  Post,
  UseGuards,
} from '@nestjs/common';
import { IsBoolean, IsInt, IsOptional, IsString, Min } from 'class-validator';
import { McpContext, McpCtx, McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { hasRole, loadUser, requestOf, Roles, userOfToken } from '../protection/support/logins.js';

class ExportDto {
  @IsOptional() @IsInt() @Min(1) rows?: number;
  @IsOptional() @IsString() ending?: string;
  @IsOptional() @IsString() password?: string;
}

class ConfirmDto {
  @IsBoolean() sure!: boolean;
}

export function exportsApp() {
  const transaction = new AsyncLocalStorage<string[]>();
  const seen = {
    runs: [] as McpContext[],
    committed: [] as string[],
    /** What has changed about each user since they were seeded. `null` deletes one. */
    users: {} as Record<string, object | null>,
    gate: Promise.resolve(),
    open: () => {},
    hold: () => void (seen.gate = new Promise((resolve) => (seen.open = resolve))),
  };
  const userOf = (id: string) =>
    seen.users[id] !== null && loadUser(id) && { ...loadUser(id), ...seen.users[id] };

  async function work({ rows = 1, ending, password }: ExportDto, context: McpContext) {
    seen.runs.push(context);
    context.reportProgress({ progress: 1, total: 2, message: `Started with ${password}` });
    await Promise.race([
      seen.gate,
      new Promise((resolve) => context.signal.addEventListener('abort', resolve)),
    ]);
    context.signal.throwIfAborted();
    transaction.getStore()?.push(`export of ${context.user.id}`);
    if (ending === 'conflict') throw new ConflictException('Already exported.');
    if (ending === 'crash') throw new Error('the disk is on fire');
    const items = Array.from({ length: rows }, (_, id) => ({ id, label: `row ${id}` }));
    return { by: context.user.id, apiKey: 'sk-of-the-warehouse', items };
  }

  @Injectable()
  class Login {
    canActivate(context: any) {
      const request = requestOf(context);
      return Boolean((request.user = userOf(userOfToken(request)?.id)));
    }
  }

  class RoleCheck {
    canActivate = (context: any) => hasRole(context);
  }

  @Injectable()
  class Exports {
    @McpTool({ description: 'Exports.', task: true })
    @McpPermissions('write')
    @Roles('admin')
    @UseGuards(RoleCheck)
    byService(dto: ExportDto, @McpCtx() context: McpContext) {
      return work(dto, context);
    }

    @McpTool({ description: 'Exports once.', task: true, idempotencyKey: true })
    keyed(dto: ExportDto, @McpCtx() context: McpContext) {
      return work(dto, context);
    }

    @McpTool({ description: 'Only as a task.', task: 'required', timeoutMs: 1000 })
    brief(dto: ExportDto, @McpCtx() context: McpContext) {
      return work(dto, context);
    }

    @McpTool({ description: 'Asks first.', task: true, idempotencyKey: true })
    async asking(@McpCtx() context: McpContext) {
      seen.runs.push(context);
      return (await context.elicit(ConfirmDto, 'Sure?', { key: 'confirm' })).content;
    }
  }

  @Controller('exports')
  @UseGuards(Login, RoleCheck)
  class ExportsController {
    @Post(':year')
    @McpTool({ description: 'Exports.', task: true })
    @McpPermissions('write')
    @Roles('admin')
    byRoute(
      @Param('year', ParseIntPipe) _year: number,
      @Body() dto: ExportDto,
      @McpCtx() context: McpContext,
    ) {
      return work(dto, context);
    }
  }

  let pool = Promise.resolve();
  const inTransaction = (hasPoolOfOne: boolean) => (_request: any, response: any, next: () => void) => {
    const writes: string[] = [];
    const free = hasPoolOfOne ? pool : Promise.resolve();
    pool = new Promise((release) =>
      response.on('finish', () => {
        if (response.statusCode < 400) seen.committed.push(...writes);
        release();
      }),
    );
    void free.then(() => transaction.run(writes, next));
  };
  return { seen, userOf, Login, inTransaction, providers: [Exports], controllers: [ExportsController] };
}

export const TOOLS = [
  ['by_service', {}],
  ['by_route', { year: 2026 }],
] as const;
