import type { McpRequest } from '../mcp-request.js';
import { REQUEST_CONTEXT_ID } from '../nest/nest-internals.js';
import type { JsonObject } from '../schema/model/types.js';
import { isScalar } from '../utils/values.js';

type Fields = Record<string | symbol, unknown>;

const REAL = Symbol('real request');
const RESPONSE = Symbol('response');
const ARGUMENTS = Symbol('arguments');
const UNREAD = Symbol('unread');

interface Overlay extends Fields {
  [REAL]: Fields;
  [RESPONSE]: () => object;
  [ARGUMENTS]: JsonObject;
}

/** Lists of scalars are there too, as a query string gives them: a guard that checks `query.ids` must find them. */
function asUrlValues(args: JsonObject): JsonObject {
  const values: JsonObject = {};
  for (const [name, value] of Object.entries(args)) {
    if (isScalar(value)) values[name] = String(value);
    else if (Array.isArray(value) && value.every(isScalar)) values[name] = value.map(String);
  }
  return values;
}

const holderOf = (overlay: Overlay, key: string | symbol): Fields =>
  Object.hasOwn(overlay, key) ? overlay : overlay[REAL];

function get(overlay: Overlay, key: string | symbol): unknown {
  const value = holderOf(overlay, key)[key];
  if (value === UNREAD) return (overlay[key] = asUrlValues(overlay[ARGUMENTS]));
  return key === 'res' && value ? overlay[RESPONSE]() : value;
}

const traps: ProxyHandler<Overlay> = {
  get,
  set(overlay, key, value) {
    holderOf(overlay, key)[key] = value;
    return true;
  },
  has: (overlay, key) => key in holderOf(overlay, key),
  deleteProperty: (overlay, key) =>
    Object.hasOwn(overlay, key)
      ? Reflect.set(overlay, key, undefined)
      : Reflect.deleteProperty(overlay[REAL], key),
  getPrototypeOf: (overlay) => Reflect.getPrototypeOf(overlay[REAL]),
  ownKeys: (overlay) => [...new Set([...Reflect.ownKeys(overlay[REAL]), ...Reflect.ownKeys(overlay)])],
  getOwnPropertyDescriptor(overlay, key) {
    if (overlay[key] === UNREAD) get(overlay, key);
    const own = Reflect.getOwnPropertyDescriptor(overlay, key);
    const real = own ? undefined : Reflect.getOwnPropertyDescriptor(overlay[REAL], key);
    return own ?? (real && { ...real, configurable: true });
  },
};

/**
 * The endpoint's request as a service method's guards must see it: the arguments in `body`, `params` and `query`,
 * and nothing of the envelope or the endpoint's URL. All else, `user` included, reads and writes the real request.
 */
export function requestView(
  real: McpRequest,
  args: JsonObject,
  mcp: unknown,
  response: () => object,
): McpRequest {
  const overlay: Overlay = {
    body: args,
    params: UNREAD,
    query: UNREAD,
    rawBody: undefined,
    mcp,
    [REQUEST_CONTEXT_ID]: undefined,
    [REAL]: real as unknown as Fields,
    [RESPONSE]: response,
    [ARGUMENTS]: args,
  };
  return new Proxy(overlay, traps) as unknown as McpRequest;
}
