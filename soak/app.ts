import 'reflect-metadata';
import { createSecretKey } from 'node:crypto';
import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { Injectable, type MiddlewareConsumer, Module, ValidationPipe } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { McpModule, McpService, memoryStore } from '../lib/index.js';
import { ResultsController } from './results.js';
import {
  NotesController,
  NotesService,
  PlainController,
  ScopedController,
  ScopedService,
  traces,
  unfinished,
} from './tools.js';

export interface Setting {
  platform: 'express' | 'fastify';
  jwtSecret: string;
  maxKeys: number;
  keyTtlMs: number;
  maxResultChars?: number;
}

const { platform, jwtSecret, maxKeys, keyTtlMs, maxResultChars } = JSON.parse(process.argv[2]!) as Setting;
let audited = 0;
let connections = 0;
let connectionsOverCalls = 0;

function onCall() {
  audited++;
  connectionsOverCalls += connections;
}

@Injectable()
class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    const secretOrKey = createSecretKey(jwtSecret, 'utf8') as never;
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey });
  }

  validate(claims: unknown) {
    return claims;
  }
}

@Module({
  imports: [
    McpModule.forRoot({
      store: memoryStore({ maxKeys }),
      idempotency: { ttlMs: keyTtlMs },
      onCall,
      routes: ({ controller }) => controller === PlainController,
      maxResultChars,
      tasks: { ttlMs: 10_000 },
    }),
  ],
  controllers: [NotesController, PlainController, ResultsController, ScopedController],
  providers: [JwtStrategy, { provide: APP_GUARD, useClass: AuthGuard('jwt') }, NotesService, ScopedService],
})
class AppModule {
  configure(consumer: MiddlewareConsumer) {
    const trace = (request: IncomingMessage, _response: unknown, next: () => void) =>
      traces.run(request.headers['x-trace'], next);
    consumer.apply(trace).forRoutes('{*path}');
  }
}

const adapter = platform === 'fastify' ? new FastifyAdapter() : new ExpressAdapter();
const app = await NestFactory.create(AppModule, adapter, { logger: false, abortOnError: false });
app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true }));
await app.listen(0, '127.0.0.1');
const server = app.getHttpServer() as Server;
server.on('connection', (socket: Socket) => {
  connections++;
  socket.once('close', () => connections--);
});
// A busy client would otherwise reuse connections at the moment that the server closes them.
server.keepAliveTimeout = 0;

function state() {
  const { user, system } = process.cpuUsage();
  gc!();
  gc!();
  const { heapUsed, external, rss } = process.memoryUsage();
  const after = process.cpuUsage();
  return {
    heap: heapUsed + external,
    rss,
    connections,
    cpuMs: (user + system) / 1000,
    cpuMsAfterCollection: (after.user + after.system) / 1000,
    unfinished: unfinished.count,
    audited,
    meanConnections: Math.round(connectionsOverCalls / audited),
  };
}
export type State = ReturnType<typeof state>;

process.on('message', (command) => {
  if (command === 'state') process.send!(state());
  else void app.get(McpService).notifyToolsChanged();
});
process.on('disconnect', () => process.exit());
process.send!(await app.getUrl());
