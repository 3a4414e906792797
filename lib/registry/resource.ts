import type { Operation, ServerRuntime } from '../call/operation.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
import { McpResult } from '../mcp-result.js';
import { members, resultAnswer } from '../protocol/answer.js';
import { isFile, plainData, readFile, safeBlocks, safeText } from '../results/content.js';
import type { ResultContext } from '../results/presenter.js';
import { RESOURCE_NOT_FOUND, rpcFailure } from '../results/rpc-failure.js';
import type { Declared } from './check-declaration.js';
import { type Completer, completerOf } from './completion.js';
import { methodOperation } from './method-operation.js';
import { type Template, templateOf } from './uri-template.js';

export interface Resource extends Operation {
  uri: string;
  /** Absent for a fixed URI. */
  match?: Template['match'];
  completer: Completer;
  ui?: McpResourceOptions['ui'];
}

export async function compileResource(
  server: ServerRuntime,
  declared: Declared<McpResourceOptions>,
): Promise<Resource> {
  const { uri, mimeType, cache } = declared.options;
  if (typeof uri !== 'string' || !/^[a-z][a-z\d+.-]*:/i.test(uri))
    throw new Error("`uri` needs a scheme, as in 'cars://{id}'.");
  const { shared, entry } = await methodOperation(server, declared);
  const { schema } = shared.pipeline.binding.plan;
  const { variables = [], match } = templateOf(uri) ?? {};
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
  const contentsOf = async (value: unknown, resultContext: ResultContext): Promise<object[]> => {
    const read = resultContext.params.uri;
    if (typeof value === 'string')
      return [{ uri: read, mimeType: mimeType ?? 'text/plain', text: safeText(value, shared) }];
    if (isFile(value)) {
      const { name: _name, ...file } = await readFile(value, shared, resultContext, mimeType);
      return [{ uri: read, ...file }];
    }
    if (!(value instanceof McpResult))
      return [{ uri: read, mimeType: mimeType ?? 'application/json', text: JSON.stringify(toData(value)) }];
    return safeBlocks(value.content, shared).map((block) => {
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
    listing: JSON.stringify({ ...entry, [match ? 'uriTemplate' : 'uri']: uri, mimeType }),
    fail: rpcFailure,
    async present(value, resultContext) {
      if (value === undefined || value === null) return RESOURCE_NOT_FOUND;
      const contents = await contentsOf(value, resultContext);
      return resultAnswer(resultContext.scrubJson(members({ contents, ...(resultContext.modern && hints) })));
    },
  };
  return {
    ...operation,
    uri,
    match,
    ui: declared.options.ui,
    completer: completerOf(operation, declared),
  };
}
