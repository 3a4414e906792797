// The SDK and its Zod take about as long to load as 500 tools take to plan, and a boot needs neither.
// Nor does an ordinary call, so they are loaded by the first request that is not one.
type Sdk = typeof import('@modelcontextprotocol/server');

let loaded: Sdk | undefined;

export const isSdkLoaded = (): boolean => loaded !== undefined;

export async function loadSdk(): Promise<Sdk> {
  return (loaded ??= await import('@modelcontextprotocol/server'));
}

/** For code that never runs in an ordinary request. The endpoint loads the SDK before it serves any other. */
export function sdk(): Sdk {
  if (!loaded) throw new Error('The MCP SDK was used before it was loaded.');
  return loaded;
}
