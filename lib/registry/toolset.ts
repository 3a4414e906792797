import type { McpToolOptions } from '../decorators/mcp-tool.decorator.js';
import { swaggerTags } from '../parameters/swagger.js';
import { classStem } from '../utils/name-words.js';
import type { Declared } from './discovery.js';

export const toolsetOf = ({ handler, options }: Declared<McpToolOptions>): string =>
  options.toolset ?? swaggerTags(handler)[0] ?? classStem(handler.type);
