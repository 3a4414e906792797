export const MODERN_REVISION = '2026-07-28';
export const LEGACY_REVISIONS: readonly string[] = ['2025-11-25', '2025-06-18', '2025-03-26'];
export const REVISIONS: readonly string[] = [MODERN_REVISION, ...LEGACY_REVISIONS];

/** The protocol's own keys in `_meta`. */
export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
} as const;

/** The revision that answers an `initialize`: the one asked for, or else the newest that has a handshake. */
export function negotiate(requested: unknown): string {
  return LEGACY_REVISIONS.find((revision) => revision === requested) ?? LEGACY_REVISIONS[0]!;
}
