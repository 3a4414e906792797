import { randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { McpModule, McpPermissions, McpPrompt, McpResource, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { FIT_CONTEXT } from './catalog.js';
import { AdvertDto, FoundDto, OrderDto, RowsDto, SearchDto } from './dtos.js';
import { decorate, JwtGuard, listen } from './host.js';
import { CarsController, existingApp, GuardedService, ScopedController, ScopedService } from './nest.js';
import type { Setting, Started } from './spec.js';
import { advert, placeOrder, ROWS, searchCars, SECRET_ROWS, TERMS } from './work.js';

@Injectable()
class CarsService {
  @McpTool({ description: 'Find cars.', output: FoundDto, annotations: { readOnlyHint: true } })
  searchCars(search: SearchDto) {
    return searchCars(search);
  }

  @McpTool({ description: 'Place an order.' })
  placeOrder(order: OrderDto) {
    return placeOrder(order);
  }

  @McpTool({ description: 'List all cars.', output: RowsDto, annotations: { readOnlyHint: true } })
  listRows() {
    return ROWS;
  }

  @McpResource({ uri: TERMS.uri, mimeType: TERMS.mimeType, description: 'Terms of sale.' })
  terms() {
    return TERMS.text;
  }

  @McpPrompt({ description: 'Draft an advert.' })
  advert(input: AdvertDto) {
    return advert(input);
  }
}

@Injectable()
class RowsService {
  @McpTool({ description: 'List all cars, with secrets.', output: RowsDto })
  secretRows() {
    return SECRET_ROWS;
  }

  @McpTool({ description: 'List all cars, with no declared output.' })
  undeclaredRows() {
    return ROWS;
  }

  @McpTool({ description: 'List all cars, with secrets and no declared output.' })
  undeclaredSecretRows() {
    return SECRET_ROWS;
  }
}

@Injectable()
class ReservationsService {
  private serial = 1e9;

  @McpTool({ description: 'Reserve cars.', idempotencyKey: true })
  reserve(_search: SearchDto) {
    return { serial: this.serial++ };
  }
}

/** One caller makes all the keys of a run. */
const ROOMY = { callerBytes: 2 ** 31, totalBytes: 2 ** 32 };

async function countedRedis(path: string) {
  const { Redis } = await import('ioredis');
  const { redisStore } = await import('nestjs-mcp-tools/redis');
  let trips = 0;
  class CountingRedis extends Redis {
    override sendCommand(...command: Parameters<InstanceType<typeof Redis>['sendCommand']>) {
      trips++;
      return super.sendCommand(...command);
    }
  }
  const prefix = `${process.pid}:`;
  return { store: redisStore(new CountingRedis({ path }), { prefix }), redisTrips: () => trips };
}

export async function start(setting: Setting): Promise<Started> {
  const { methods, controllers, providers } = existingApp(setting);
  for (const { service, name, description, permission } of methods) {
    const permissions = setting.auth ? [McpPermissions(permission)] : [];
    decorate(service, name, McpTool({ description, output: FoundDto }), ...permissions);
  }
  if (setting.auth) decorate(CarsService, 'searchCars', McpPermissions('car:read'));
  if (setting.extras) {
    const tool = () => McpTool({ description: 'Find cars.' });
    for (const route of ['search', 'query', 'largeResult', 'guardedRoute'])
      decorate(CarsController, route, tool());
    decorate(ScopedController, 'scopedRoute', tool());
    decorate(GuardedService, 'guardedMethod', tool());
    decorate(ScopedService, 'scopedMethod', tool());
  }

  const redis = setting.store === 'redis' ? await countedRedis(setting.redisPath!) : undefined;
  const store = redis?.store ?? (setting.store && memoryStore({ maxKeys: Infinity, maxBytes: Infinity }));
  const issuer =
    setting.auth && setting.auth !== 'passport'
      ? await (await import('./issuers.js'))[setting.auth](`http://127.0.0.1:${setting.port}`)
      : undefined;
  const auth = issuer ? { oauth: issuer.oauth } : setting.auth ? { guards: [JwtGuard] } : false;

  const { token } = await listen(setting, {
    imports: [
      McpModule.forRoot({
        auth,
        store,
        storeLimits: ROOMY,
        secret: randomBytes(32).toString('hex'),
        ...(setting.fitsContext && FIT_CONTEXT),
      }),
    ],
    controllers,
    providers: [
      ...providers,
      CarsService,
      ...(setting.extras ? [RowsService] : []),
      ...(store ? [ReservationsService] : []),
    ],
  });
  return { token: (await issuer?.token()) ?? token, redisTrips: redis?.redisTrips };
}
