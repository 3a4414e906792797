// Express has no public way to order its middleware. Every use of its router's stack is in this file.
import { BootError } from '../utils/boot-error.js';

function layersOf(app: unknown): unknown[] {
  const layers = (app as { router?: { stack?: unknown } }).router?.stack;
  if (Array.isArray(layers)) return layers;
  throw new BootError(
    'This release of Express has no router.stack. Upgrade nestjs-mcp-tools, or use Express 5.',
  );
}

/** Makes the middleware or route that was added last run before all others. */
export function moveLastLayerFirst(app: unknown): void {
  const layers = layersOf(app);
  layers.unshift(layers.pop());
}

/** Returns a function that moves the layer that is now last behind any that have been added since. */
export function keepLayerLast(app: unknown): () => void {
  const layers = layersOf(app);
  const layer = layers.at(-1);
  return () => void layers.push(...layers.splice(layers.indexOf(layer), 1));
}
