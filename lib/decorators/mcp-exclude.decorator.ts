import 'reflect-metadata';

const EXCLUDED = 'mcp:excluded';

/**
 * Keeps a method, or a whole class, from being served, whatever `filter` says.
 *
 * @example
 * @McpExclude()
 * @Delete(':id')
 * remove(@Param('id') id: string) { … }
 */
export function McpExclude(): ClassDecorator & MethodDecorator {
  return (target: object, key?: string | symbol) => Reflect.defineMetadata(EXCLUDED, true, target, key!);
}

export function isExcluded(type: { prototype: object }, key: string | symbol): boolean {
  return Reflect.hasMetadata(EXCLUDED, type) || Reflect.hasMetadata(EXCLUDED, type.prototype, key);
}
