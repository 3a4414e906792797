import { loadSdk, sdk } from '../protocol/sdk.js';
import type { JsonObject } from '../schema/model/types.js';
import { MAX_URI_LENGTH } from '../results/rpc-failure.js';

export interface Template {
  variables: string[];
  /** The arguments in a URI that it matches. */
  match: (uri: string) => JsonObject | undefined;
}

const QUERY_EXPRESSIONS = /(\{[?&][^}]*\})+$/;

/** The SDK's matcher wants every query variable, in order, and decodes nothing. RFC 6570 lets each be left out. */
function matcherOf(template: string): Template['match'] {
  const hasQuery = template.includes('{?') && QUERY_EXPRESSIONS.test(template);
  const path = new (sdk().UriTemplate)(hasQuery ? template.replace(QUERY_EXPRESSIONS, '') : template);
  const inPath = path.variableNames;
  return (uri) => {
    const queryAt = hasQuery && uri.includes('?') ? uri.indexOf('?') : uri.length;
    const variables = uri.length <= MAX_URI_LENGTH && path.match(uri.slice(0, queryAt));
    if (!variables) return undefined;
    const query = new URLSearchParams(uri.slice(queryAt));
    const entries = [...new Set(query.keys())]
      .filter((name) => !inPath.includes(name))
      .map((name): [string, unknown] => [
        name,
        query.getAll(name).length > 1 ? query.getAll(name) : query.get(name),
      ]);
    try {
      for (const [name, value] of Object.entries(variables)) {
        entries.push([
          name,
          Array.isArray(value) ? value.map(decodeURIComponent) : decodeURIComponent(value),
        ]);
      }
    } catch {
      return undefined;
    }
    return Object.fromEntries(entries);
  };
}

/** Gives nothing for a URI that is no RFC 6570 template. */
export async function templateOf(uri: string): Promise<Template | undefined> {
  if (!uri.includes('{')) return undefined;
  const { UriTemplate } = await loadSdk();
  if (!UriTemplate.isTemplate(uri)) return undefined;
  return { variables: new UriTemplate(uri).variableNames, match: matcherOf(uri) };
}
