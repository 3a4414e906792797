import {
  Body,
  Controller,
  Delete,
  Get,
  Injectable,
  Param,
  Post,
  Sse,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { McpArg, McpPermissions, McpPrompt, McpResource, McpTool } from 'nestjs-mcp-tools';
import type { AppSpec } from '../support/app.js';

export const MARKUP = '</script><img src=x onerror="document.title=1"><b>bold</b>';
export const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const USERS: Record<string, object> = {
  'admin-token': { id: 'admin', isAdmin: true, permissions: ['stock:audit'] },
  'clerk-token': { id: 'clerk', permissions: [] },
};

@Injectable()
export class LoginGuard {
  canActivate(context: any) {
    const request = context.switchToHttp().getRequest();
    request.user =
      USERS[request.headers['x-api-key'] ?? request.headers.authorization?.replace('Bearer ', '')];
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}

@Injectable()
export class AdminGuard {
  canActivate(context: any) {
    return context.switchToHttp().getRequest().user?.isAdmin === true;
  }
}

@Controller('cars')
export class CarsController {
  readonly removed: string[] = [];

  @Get()
  findAll() {
    return [{ id: 1 }];
  }

  @Post()
  create(@Body() body: any) {
    return body;
  }

  @Delete(':id')
  @UseGuards(LoginGuard, AdminGuard)
  remove(@Param('id') id: string) {
    this.removed.push(id);
    return { removed: id };
  }

  @Sse('changes')
  watch() {}
}

const ORDER = {
  type: 'object',
  properties: {
    region: { type: 'string', 'x-mcp-header': 'Region', description: MARKUP },
    count: { type: 'integer', minimum: 1 },
    isUrgent: { type: 'boolean' },
    fuel: { type: 'string', enum: ['petrol', 'diesel'] },
    tags: { type: 'array', items: { type: 'string' } },
    buyer: { type: 'object', properties: { city: { type: 'string' } } },
  },
  required: ['region'],
};
const READS = { readOnlyHint: true };

@Injectable()
export class StockService {
  @McpTool({ description: `Quote an order. ${MARKUP}`, input: ORDER, annotations: READS })
  quoteOrder(order: any) {
    return order;
  }

  @McpTool({ description: 'Take a picture of the yard.', mimeType: 'image/png', annotations: READS })
  photograph() {
    return Buffer.from(PIXEL, 'base64');
  }

  @McpTool({ description: 'Count the stock for the auditors.' })
  @McpPermissions('stock:audit')
  auditStock() {
    return 'counted';
  }

  @McpResource({ uri: 'stock://bays/{bay}', description: 'One parking bay.' })
  bay(@McpArg('bay') bay: string) {
    return `Bay ${bay}`;
  }

  @McpPrompt({ description: 'Write to a supplier.' })
  writeLetter(@McpArg('supplier') supplier: string) {
    return `Dear ${supplier}`;
  }
}

export const garage = (mcp: AppSpec['mcp'] = {}, spec: AppSpec = {}): AppSpec => ({
  controllers: [CarsController],
  providers: [StockService],
  mcp: { name: 'garage', routes: true, explorer: true, auth: { guards: [LoginGuard] }, ...mcp },
  ...spec,
});
