import { UriTemplate } from '@modelcontextprotocol/server';
import type { Operation } from '../call/operation.js';
import { plainData } from '../call/plain-data.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
import { McpResult } from '../mcp-result.js';
import { members, resultAnswer } from '../protocol/answer.js';
import type { JsonObject } from '../schema/types.js';
import { type Completer, completerOf } from './completion.js';
import { isFile, readFile, redactedText, safeBlocks } from './content.js';
import type { Declared } from './discovery.js';
import { type Compiler, methodOperation } from './method-operation.js';
import { MAX_URI_LENGTH, RESOURCE_NOT_FOUND, rpcFailure } from './rpc-failure.js';

export interface Resource extends Operation {
  uri: string;
  /** For a template: the arguments in a URI that it matches. */
  match?: (uri: string) => JsonObject | undefined;
  completer: Completer;
}

const QUERY_EXPRESSIONS = /(\{[?&][^}]*\})+$/;

/** The SDK's matcher wants every query variable, in order, and decodes nothing. RFC 6570 lets each be left out. */
function matcherOf(template: string): NonNullable<Resource['match']> {
  const hasQuery = template.includes('{?') && QUERY_EXPRESSIONS.test(template);
  const path = new UriTemplate(hasQuery ? template.replace(QUERY_EXPRESSIONS, '') : template);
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

export async function compileResource(
  server: Compiler,
  declared: Declared<McpResourceOptions>,
): Promise<Resource> {
  const { uri, mimeType, cache } = declared.options;
  if (typeof uri !== 'string' || !/^[a-z][a-z\d+.-]*:/i.test(uri))
    throw new Error("`uri` needs a scheme, as in 'cars://{id}'.");
  const { shared, entry } = await methodOperation(server, declared);
  const { schema } = shared.pipeline.binding.plan;
  const isTemplate = UriTemplate.isTemplate(uri);
  const variables = isTemplate ? new UriTemplate(uri).variableNames : [];
  const untaken = variables.find((name) => !Object.hasOwn(schema.properties, name));
  const ungiven = schema.required?.find((name) => !variables.includes(name));
  if (untaken)
    throw new Error(
      `no parameter takes {${untaken}} of the URI. Add it to the DTO, or take it with @McpArg('${untaken}').`,
    );
  if (ungiven)
    throw new Error(
      `the URI has no {${ungiven}}, which the method requires. Add it to \`uri\`, or make it optional.`,
    );

  const toData = plainData(shared);
  const contentsOf = async (value: unknown, read: string): Promise<object[]> => {
    if (typeof value === 'string')
      return [{ uri: read, mimeType: mimeType ?? 'text/plain', text: redactedText(value, shared.isSecret) }];
    if (isFile(value)) {
      const file = await readFile(value);
      return [{ uri: read, mimeType: file.mimeType ?? mimeType, blob: file.blob }];
    }
    if (!(value instanceof McpResult))
      return [{ uri: read, mimeType: mimeType ?? 'application/json', text: JSON.stringify(toData(value)) }];
    return safeBlocks(value.content, shared.isSecret).map((block) => {
      if (block.type === 'resource_link') throw new Error('A resource cannot consist of a link to another.');
      if (block.type === 'resource') return block.resource;
      return block.type === 'text'
        ? { uri: read, mimeType, text: block.text }
        : { uri: read, mimeType: block.mimeType, blob: block.data };
    });
  };
  const hints = { ttlMs: cache?.ttlMs ?? 0, cacheScope: cache?.scope ?? 'private' };
  const operation: Operation = {
    ...shared,
    listing: JSON.stringify({ ...entry, [isTemplate ? 'uriTemplate' : 'uri']: uri, mimeType }),
    fail: rpcFailure,
    async present(value, audience) {
      if (value === undefined || value === null) return RESOURCE_NOT_FOUND;
      const contents = await contentsOf(value, audience.params.uri as string);
      return resultAnswer(audience.scrubJson(members({ contents, ...(audience.modern && hints) })));
    },
  };
  return {
    ...operation,
    uri,
    match: isTemplate ? matcherOf(uri) : undefined,
    completer: completerOf(operation, declared),
  };
}
