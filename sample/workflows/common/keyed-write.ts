import { BadRequestException, createParamDecorator } from '@nestjs/common';
import type { Request } from 'express';
import type { McpContext } from 'nestjs-mcp-tools';
import type { Caller } from '../auth/caller.js';

/** Who asks for a write, by which door, and under which idempotency key. */
export interface KeyedWrite {
  caller: Caller;
  source: 'rest' | 'mcp';
  idempotencyKey: string;
}

/** Takes the key from a tool's `idempotencyKey` argument, or from a route's `Idempotency-Key` header. */
export const CurrentWrite = createParamDecorator((_data, context): KeyedWrite => {
  const { user, mcp, headers } = context
    .switchToHttp()
    .getRequest<Request & { user: Caller; mcp?: McpContext }>();
  const idempotencyKey = mcp ? mcp.idempotencyKey : headers['idempotency-key'];
  if (typeof idempotencyKey !== 'string' || !idempotencyKey) {
    throw new BadRequestException('Send an Idempotency-Key header.');
  }
  return { caller: user, source: mcp?.source ?? 'rest', idempotencyKey };
});
