import 'reflect-metadata';

/** What `@McpTool`, `@McpResource` or `@McpPrompt` stored about one method. */
export interface Declaration<Options = unknown> {
  kind: 'tool' | 'resource' | 'prompt';
  key: string | symbol;
  options: Options;
  /** The function that was decorated, which a later decorator may have replaced. Absent if it was no instance method. */
  decorated?: object;
}

const DECLARATIONS = 'mcp:declarations';

// Kept on the class, not on the method's function, which a wrapping decorator replaces.
export function declare(kind: Declaration['kind'], options: unknown): MethodDecorator {
  return (target, key, descriptor?: PropertyDescriptor) => {
    const isStatic = typeof target === 'function';
    const decorated = isStatic ? undefined : (descriptor?.value as object | undefined);
    append(
      DECLARATIONS,
      [{ kind, key, options, decorated }],
      isStatic ? (target.prototype as object) : target,
    );
  };
}

export function ownDeclarations(prototype: object): Declaration[] {
  return (Reflect.getOwnMetadata(DECLARATIONS, prototype) as Declaration[] | undefined) ?? [];
}

export function append(name: string, values: unknown[], target: object, key?: string | symbol): void {
  const held = (Reflect.getOwnMetadata(name, target, key!) as unknown[] | undefined) ?? [];
  Reflect.defineMetadata(name, [...held, ...values], target, key!);
}
