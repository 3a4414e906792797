import { McpModule, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { catalogTools, FIT_CONTEXT, manyRows } from './catalog.js';
import { decorate, listen } from './host.js';
import type { Setting } from './spec.js';

export function start(setting: Setting) {
  class Catalog {
    @McpTool({ description: 'List all cars.', annotations: { readOnlyHint: true } })
    manyRows() {
      return manyRows();
    }
  }
  for (const { name, description, inputSchema } of catalogTools(setting.catalog!, setting.tools)) {
    const key = `run ${name}`;
    Object.assign(Catalog.prototype, { [key]: (_input: unknown) => ({ done: true }) });
    Reflect.defineMetadata('design:paramtypes', [Object], Catalog.prototype, key);
    // The part of a name before its first separator stands in for a controller.
    decorate(
      Catalog,
      key,
      McpTool({ name, description, input: inputSchema, toolset: name.split(/[._]/)[0] || name }),
    );
  }
  return listen(setting, {
    imports: [McpModule.forRoot({ auth: false, store: memoryStore(), ...FIT_CONTEXT })],
    providers: [Catalog],
  });
}
