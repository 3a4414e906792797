// The SDK and its Zod take about as long to load as 500 tools take to plan, and a boot needs neither.
// So the first request to the endpoint loads them, and a process that gets none never does.
type Sdk = typeof import('@modelcontextprotocol/server');

let loaded: Sdk | undefined;

export const isSdkLoaded = (): boolean => loaded !== undefined;

export async function loadSdk(): Promise<Sdk> {
  return (loaded ??= await import('@modelcontextprotocol/server'));
}

/** For code that serves a request, which the endpoint holds back until the SDK is there. */
export function sdk(): Sdk {
  if (!loaded) throw new Error('The MCP SDK was used before it was loaded.');
  return loaded;
}
