import type { Runtime } from 'node:inspector';

const HANDLE = 'nestjs-mcp-tools:closure';

/**
 * Reads variables from a function's innermost closure, as JSON. It uses V8's inspector inside this process, and opens
 * no port. The result is empty if the runtime forbids that, or a minifier has renamed the variables.
 */
export async function closureOf(target: unknown, names: string[]): Promise<Record<string, unknown>> {
  const inspector = await import('node:inspector/promises').catch(() => undefined);
  if (!inspector) return {};
  const { Session } = inspector;
  const session = new Session();
  const propertiesOf = (object: Runtime.RemoteObject | undefined): Promise<Runtime.GetPropertiesReturnType> =>
    session.post('Runtime.getProperties', { objectId: object!.objectId!, ownProperties: true });
  // A built-in class is the same object in every context, which `globalThis` is not under Jest.
  Reflect.set(Session, HANDLE, target);
  try {
    session.connect();
    const expression = `process.getBuiltinModule('node:inspector/promises').Session['${HANDLE}']`;
    const { result: held } = await session.post('Runtime.evaluate', { expression });
    const { internalProperties } = await propertiesOf(held);
    const scopes = await propertiesOf(internalProperties?.find(({ name }) => name === '[[Scopes]]')?.value);
    const closure = scopes.result.find(({ value }) => value?.description?.startsWith('Closure'))?.value;
    const { result } = await session.post('Runtime.callFunctionOn', {
      objectId: closure!.objectId,
      functionDeclaration: `function () { return Object.fromEntries(${JSON.stringify(names)}.map((name) => [name, this.object[name]])); }`,
      returnByValue: true,
    });
    return (result.value ?? {}) as Record<string, unknown>;
  } catch {
    return {};
  } finally {
    session.disconnect();
    Reflect.deleteProperty(Session, HANDLE);
  }
}
