// Built with the compiler plugin: the same two inputs as DTOs, and as plain TypeScript types.
import { Injectable } from '@nestjs/common';
import { McpModule, McpTool } from 'nestjs-mcp-tools';
import { OrderDto, SearchDto } from './dtos.js';
import { listen } from './host.js';
import type { Setting } from './spec.js';
import { type Order, placeOrder, type Search, searchCars } from './work.js';

@Injectable()
class CarsService {
  /** Find cars. */
  @McpTool()
  searchByDto(search: SearchDto) {
    return searchCars(search);
  }

  /** Find cars. */
  @McpTool()
  searchByType(search: Search & { condition?: 'new' | 'used' }) {
    return searchCars(search);
  }

  /** Place an order. */
  @McpTool()
  orderByDto(order: OrderDto) {
    return placeOrder(order);
  }

  /** Place an order. */
  @McpTool()
  orderByType(order: Order) {
    return placeOrder(order);
  }
}

export function start(setting: Setting) {
  return listen(setting, { imports: [McpModule.forRoot({ auth: false })], providers: [CarsService] });
}
