import 'reflect-metadata';

const ALL_ROUTES = 'mcp:all-routes';

/**
 * Serves every route of a controller as a tool, named by its method. One that cannot be a tool is left out.
 *
 * @example
 * @McpTools({ prefix: 'cars_' })
 * @Controller('cars')
 * class CarsController { … }
 */
export function McpTools(options: { prefix?: string } = {}): ClassDecorator {
  return (target) => Reflect.defineMetadata(ALL_ROUTES, options, target);
}

export function allRoutesOptions(type: object): { prefix?: string } | undefined {
  return Reflect.getMetadata(ALL_ROUTES, type) as { prefix?: string } | undefined;
}
