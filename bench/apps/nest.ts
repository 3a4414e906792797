import {
  applyDecorators,
  Body,
  type CallHandler,
  Controller,
  type ExecutionContext,
  Get,
  Header,
  HttpCode,
  Inject,
  Injectable,
  Post,
  Query,
  Scope,
  SetMetadata,
  UseGuards,
  UseInterceptors,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { Reflector, REQUEST } from '@nestjs/core';
import { map } from 'rxjs';
import { newSearchDto, OrderDto, SearchDto } from './dtos.js';
import { JwtGuard, listen, type USER } from './host.js';
import type { Setting } from './spec.js';
import {
  asContent,
  largeResult,
  type Order,
  otherTools,
  placeOrder,
  ROWS,
  type Search,
  searchCars,
} from './work.js';

type SignedIn = { user: typeof USER };

@Injectable()
class RolesGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext) {
    const { user } = context.switchToHttp().getRequest<SignedIn>();
    return user.roles.includes(this.reflector.get('role', context.getHandler()));
  }
}

@Injectable()
class StampInterceptor {
  intercept(_context: ExecutionContext, next: CallHandler<object>) {
    return next.handle().pipe(map((result) => ({ ...result, stamped: true })));
  }
}

const Validated = () => UsePipes(new ValidationPipe({ transform: true, whitelist: true }));
const Guarded = () =>
  applyDecorators(
    UseGuards(JwtGuard, RolesGuard),
    SetMetadata('role', 'dealer'),
    UseInterceptors(StampInterceptor),
    Validated(),
  );
const Posted = (path: string) => applyDecorators(Post(path), HttpCode(200));

const rowsAnswer = () => JSON.stringify({ jsonrpc: '2.0', id: 1, result: asContent(ROWS) });
const READY_ROWS = rowsAnswer();

@Controller()
export class CarsController {
  @Posted('bare/search')
  bareSearch(@Body() search: Search) {
    return searchCars(search);
  }

  @Posted('bare/order')
  bareOrder(@Body() order: Order) {
    return placeOrder(order);
  }

  @Posted('bare/ready-rows')
  @Header('content-type', 'application/json')
  readyRows() {
    return READY_ROWS;
  }

  @Posted('bare/rows')
  @Header('content-type', 'application/json')
  rows() {
    return rowsAnswer();
  }

  @Posted('rest/search')
  @Validated()
  search(@Body() search: SearchDto) {
    return searchCars(search);
  }

  @Get('rest/search')
  @Validated()
  query(@Query() search: SearchDto) {
    return searchCars(search);
  }

  @Get('rest/large')
  largeResult() {
    return largeResult();
  }

  @Posted('rest/order')
  @Validated()
  order(@Body() order: OrderDto) {
    return placeOrder(order);
  }

  @Get('rest/guarded')
  @Guarded()
  guardedRoute(@Query() search: SearchDto) {
    return searchCars(search);
  }
}

@Controller({ scope: Scope.REQUEST })
export class ScopedController {
  constructor(@Inject(REQUEST) private readonly request: SignedIn) {}

  @Get('rest/scoped')
  @Guarded()
  scopedRoute(@Query() search: SearchDto) {
    return { ...searchCars(search), caller: this.request.user.sub };
  }
}

@Injectable()
export class GuardedService {
  @Guarded()
  guardedMethod(search: SearchDto) {
    return searchCars(search);
  }
}

@Injectable({ scope: Scope.REQUEST })
export class ScopedService {
  constructor(@Inject(REQUEST) private readonly request: SignedIn) {}

  @Guarded()
  scopedMethod(search: SearchDto) {
    return { ...searchCars(search), caller: this.request.user.sub };
  }
}

const METHODS_PER_SERVICE = 10;

/** The app before it has tools: its routes, and a method with a DTO of its own for each tool to come. */
export function existingApp({ tools, otherDtos = 0 }: Setting) {
  Array.from({ length: otherDtos }, newSearchDto);
  const services = Array.from({ length: Math.ceil(tools / METHODS_PER_SERVICE) }, () => class Showrooms {});
  const methods = otherTools(tools).map((tool, index) => {
    const service = services[Math.floor(index / METHODS_PER_SERVICE)]!;
    Object.assign(service.prototype, { [tool.name]: (search: Search) => searchCars(search) });
    Reflect.defineMetadata('design:paramtypes', [newSearchDto()], service.prototype, tool.name);
    return { ...tool, service };
  });
  return {
    methods,
    controllers: [CarsController, ScopedController],
    providers: [GuardedService, ScopedService, ...services],
  };
}

export function start(setting: Setting) {
  const { controllers, providers } = existingApp(setting);
  return listen(setting, { controllers, providers });
}
