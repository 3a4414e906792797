import { Injectable } from '@nestjs/common';
import { McpArg, McpTool } from 'nestjs-mcp-tools';
import type { BidDto } from './bid.dto.js';

@Injectable()
export class AppService {
  /**
   * Bids on cars.
   * @param ids The cars.
   */
  @McpTool()
  bid(@McpArg('ids') ids: number[], @McpArg('bid') bid: BidDto) {
    return { total: ids.length * bid.amount };
  }
}
