// A multi-tenant helpdesk as it would be written for REST alone. Its only word of MCP is `@McpTools()`.
import {
  Body,
  Catch,
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  createParamDecorator,
  DefaultValuePipe,
  Delete,
  ForbiddenException,
  Get,
  HttpCode,
  Inject,
  Injectable,
  Module,
  Param,
  ParseArrayPipe,
  ParseIntPipe,
  Patch,
  Post,
  Put,
  Query,
  Req,
  Scope,
  SetMetadata,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, Reflector, RouterModule } from '@nestjs/core';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { ApiOperation, PartialType } from '@nestjs/swagger';
import { Throttle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { Exclude, Transform, Type } from 'class-transformer';
import {
  ArrayMaxSize,
  IsBoolean,
  IsDate,
  IsIn,
  IsInt,
  IsOptional,
  IsString,
  Length,
  Max,
  Min,
} from 'class-validator';
import { McpTools } from 'nestjs-mcp-tools';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { tap } from 'rxjs';
import type { AppSpec } from '../../../support/app.js';

export const SECRET = 'a secret that only this test knows';

export const USERS: Record<string, { org: string; role: string; suspended?: boolean }> = {
  manager: { org: 'north', role: 'manager' },
  agent: { org: 'north', role: 'agent' },
  viewer: { org: 'north', role: 'viewer' },
  suspended: { org: 'north', role: 'manager', suspended: true },
  outsider: { org: 'south', role: 'manager' },
};

class Ticket {
  id!: number;
  org!: string;
  owner!: string;
  title!: string;
  priority = 3;
  closed = false;
  dueAt: Date | null = null;
  tags: string[] = [];
  links: LinkDto[] = [];
  @Exclude() internalNote = 'for staff';
}

class CreateTicketDto {
  @Transform(({ value }) => value?.trim()) @IsString() @Length(1, 12) title!: string;
  @IsOptional() @IsInt() @Min(1) @Max(5) priority?: number;
  @IsOptional() @Type(() => Date) @IsDate() dueAt?: Date | null;
  @IsOptional() @IsString({ each: true }) @ArrayMaxSize(2) tags?: string[];
}

class UpdateTicketDto extends PartialType(CreateTicketDto) {
  @IsOptional() @IsBoolean() closed?: boolean;
}

class SearchDto {
  @IsOptional() @IsString() text?: string;
  @IsOptional() @Transform(({ value }) => value === 'true') @IsBoolean() closed?: boolean;
  @IsOptional() @Transform(({ value }) => value.split(',')) @IsString({ each: true }) tags?: string[];
  @IsIn(['oldest', 'newest']) order: string = 'oldest';
  @Type(() => Number) @IsInt() @Min(1) @Max(20) limit: number = 5;
}

class LinkDto {
  @IsIn(['blocks', 'relates']) kind!: string;
  @IsInt() @Min(1) ticketId!: number;
}

class NotFound extends Error {}

/** All that a request can change. */
@Injectable()
export class Database {
  readonly effects: string[] = [];
  readonly tickets: Ticket[] = ['manager', 'agent', 'outsider', 'agent', 'manager', 'agent'].map(
    (owner, at) =>
      Object.assign(new Ticket(), { id: at + 1, org: USERS[owner].org, owner, title: `Ticket ${at + 1}` }),
  );
  nextId = this.tickets.length + 1;
}

@Injectable({ scope: Scope.REQUEST })
class Tenant {
  org?: string;
}

@Injectable()
class TicketsService {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(Tenant) private readonly tenant: Tenant,
  ) {}

  all() {
    return this.database.tickets.filter(({ org }) => org === this.tenant.org);
  }

  find(id: number) {
    const ticket = this.all().find((candidate) => candidate.id === id);
    if (ticket) return ticket;
    throw new NotFound(`No ticket ${id}.`);
  }

  save(ticket: Ticket, changes: object) {
    Object.assign(
      ticket,
      Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)),
    );
    if (!this.database.tickets.includes(ticket))
      this.database.tickets.push(Object.assign(ticket, { id: this.database.nextId++, org: this.tenant.org }));
    return ticket;
  }

  remove(id: number) {
    const ticket = this.find(id);
    if (!ticket.closed) throw new ConflictException('Close the ticket first.');
    this.database.tickets.splice(this.database.tickets.indexOf(ticket), 1);
  }
}

@Injectable()
class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: SECRET });
  }
  validate({ sub }: any) {
    return USERS[sub] && { id: sub, ...USERS[sub] };
  }
}

const Public = () => SetMetadata('public', true);
const Roles = (...roles: string[]) => SetMetadata('roles', roles);
const CurrentUser = createParamDecorator((_data, context) => context.switchToHttp().getRequest().user);

@Injectable()
class LoginGuard extends AuthGuard('jwt') {
  @Inject(Reflector) private readonly reflector!: Reflector;
  override canActivate(context: any) {
    return this.reflector.get('public', context.getHandler()) ?? super.canActivate(context);
  }
}

@Injectable()
class RolesGuard {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}
  canActivate(context: any) {
    const { user } = context.switchToHttp().getRequest();
    if (user?.suspended) throw new ForbiddenException('This account is suspended.');
    const roles = this.reflector.getAllAndOverride('roles', [context.getHandler(), context.getClass()]);
    return roles?.includes(user.role) ?? true;
  }
}

@Injectable()
class TenantGuard {
  constructor(@Inject(Tenant) private readonly tenant: Tenant) {}
  canActivate(context: any) {
    const { user, params } = context.switchToHttp().getRequest();
    this.tenant.org = params.org;
    return user.org === params.org;
  }
}

@Injectable()
class OwnerGuard {
  constructor(@Inject(TicketsService) private readonly tickets: TicketsService) {}
  canActivate(context: any) {
    const { user, params, body } = context.switchToHttp().getRequest();
    if (user.role === 'manager') return true;
    return this.tickets.find(Number(params.id)).owner === user.id && body.priority === undefined;
  }
}

@Injectable()
class AuditInterceptor {
  constructor(@Inject(Database) private readonly database: Database) {}
  intercept(context: any, next: any) {
    const { method, user, params } = context.switchToHttp().getRequest();
    const entry = `${user?.id} ${method} ${context.getHandler().name} ${JSON.stringify(params)}`;
    return next.handle().pipe(tap(() => this.database.effects.push(entry)));
  }
}

@Catch(NotFound)
class NotFoundFilter {
  catch({ message }: Error, host: any) {
    host.switchToHttp().getResponse().status(404).send({ message });
  }
}

@Injectable()
class MeterMiddleware {
  constructor(@Inject(Database) private readonly database: Database) {}
  use(request: any, _response: unknown, next: () => void) {
    this.database.effects.push(`metered ${request.method}`);
    if (request.method === 'DELETE' && request.headers['x-read-only'])
      throw new ForbiddenException('Read-only.');
    next();
  }
}

const Described = (summary: string) => ApiOperation({ summary });

@McpTools()
@Controller('tickets')
@UseGuards(TenantGuard)
class TicketsController {
  constructor(@Inject(TicketsService) private readonly tickets: TicketsService) {}

  @Get()
  @Described('Search tickets.')
  search(@Query() { text = '', closed, tags = [], order, limit }: SearchDto) {
    const found = this.tickets
      .all()
      .filter((ticket) => ticket.title?.includes(text) && ticket.closed === (closed ?? ticket.closed))
      .filter((ticket) => tags.every((tag) => ticket.tags?.includes(tag)));
    return (order === 'newest' ? found.reverse() : found).slice(0, limit);
  }

  @Get('report')
  @Roles('manager')
  @Throttle({ default: { limit: 8 } })
  @Described('Count urgent tickets.')
  report(@Query('from', new DefaultValuePipe(4), ParseIntPipe) from: number) {
    return { urgent: this.tickets.all().filter(({ priority }) => priority >= from).length };
  }

  @Get(':id')
  @Described('Read a ticket.')
  read(@Param('id', ParseIntPipe) id: number) {
    return this.tickets.find(id);
  }

  @Post()
  @Roles('manager', 'agent')
  @Described('Open a ticket.')
  create(@Body() fields: CreateTicketDto, @CurrentUser() user: any) {
    return this.tickets.save(new Ticket(), Object.assign(fields, { owner: user.id }));
  }

  @Patch(':id')
  @Roles('manager', 'agent')
  @UseGuards(OwnerGuard)
  @Described('Change a ticket.')
  update(@Param('id', ParseIntPipe) id: number, @Body() changes: UpdateTicketDto) {
    return this.tickets.save(this.tickets.find(id), changes);
  }

  @Put(':id/links')
  @UseGuards(OwnerGuard)
  @Described("Replace a ticket's links.")
  link(
    @Param('id', ParseIntPipe) id: number,
    @Body(new ParseArrayPipe({ items: LinkDto })) links: LinkDto[],
  ) {
    return this.tickets.save(this.tickets.find(id), { links });
  }

  @Delete(':id')
  @HttpCode(204)
  @Roles('manager')
  @Described('Delete a closed ticket.')
  remove(@Param('id', ParseIntPipe) id: number) {
    this.tickets.remove(id);
  }
}

@McpTools()
@Controller('help')
class HelpController {
  @Get(':topic')
  @Public()
  @Described('Read a help page.')
  help(@Param('topic') topic: string, @Req() request: any) {
    return { topic, isSignedIn: Boolean(request.user) };
  }
}

@Module({
  controllers: [TicketsController],
  providers: [Database, Tenant, TicketsService],
  exports: [Database],
})
class TicketsModule {}

export const helpdesk = (): AppSpec => ({
  imports: [
    TicketsModule,
    RouterModule.register([{ path: 'orgs/:org', module: TicketsModule }]),
    ThrottlerModule.forRoot([{ limit: 10_000, ttl: 3_600_000 }]),
  ],
  controllers: [HelpController],
  providers: [
    JwtStrategy,
    ...[LoginGuard, RolesGuard, ThrottlerGuard].map((useClass) => ({ provide: APP_GUARD, useClass })),
    ...[AuditInterceptor, ClassSerializerInterceptor].map((useClass) => ({
      provide: APP_INTERCEPTOR,
      useClass,
    })),
    { provide: APP_FILTER, useClass: NotFoundFilter },
  ],
  configure: (consumer) => consumer.apply(MeterMiddleware).forRoutes(TicketsController),
  setup: (app) =>
    app
      .setGlobalPrefix('api')
      .useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true, forbidNonWhitelisted: true })),
  path: '/api/mcp',
});
