import type { Caller } from '../auth/caller.js';
import type { Operation, ServerRuntime } from '../call/operation.js';
import { type Catalog, operationsOf } from '../registry/catalog.js';
import type { Exchange } from '../http/exchange.js';
import { type Answer, members, resultAnswer } from '../protocol/answer.js';
import type { Message } from '../protocol/message.js';
import { negotiate, REVISIONS } from '../protocol/revisions.js';
import type { Awaitable } from '../utils/values.js';
import { CAPABILITIES } from './handshake.js';
import { cacheHints, lister, listGuardsOf } from '../registry/listing.js';

type Method = (exchange: Exchange, caller: Caller, message: Message) => Awaitable<Answer>;
type Methods = Map<string, Method>;

/** The JSON-RPC methods that run none of the app's, for each era of the protocol. */
export async function plainMethods(
  server: ServerRuntime,
  catalog: Catalog,
  serverInfo: object,
): Promise<{ modern: Methods; legacy: Methods }> {
  const listGuards = await listGuardsOf(server, operationsOf(catalog));
  const list = (field: string, operations: Operation[]): Method =>
    lister(server, field, operations, listGuards);
  const resources = [...catalog.resources.values()];
  const lists: [string, Method][] = [
    ['tools/list', list('tools', [...catalog.tools.values()])],
    ['prompts/list', list('prompts', [...catalog.prompts.values()])],
    [
      'resources/list',
      list(
        'resources',
        resources.filter(({ match }) => !match),
      ),
    ],
    [
      'resources/templates/list',
      list(
        'resourceTemplates',
        resources.filter(({ match }) => match),
      ),
    ],
  ];
  const offer = { capabilities: CAPABILITIES, instructions: server.options.instructions };
  const discovery = resultAnswer(
    members({ supportedVersions: REVISIONS, ...offer, ...cacheHints(server, false) }),
  );
  const initialize: Method = (_exchange, _caller, { params }) =>
    resultAnswer(members({ protocolVersion: negotiate(params.protocolVersion), serverInfo, ...offer }));
  // Without a session there is nothing to remember of a log level or a subscription.
  const acknowledged = ['ping', 'logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'];
  return {
    modern: new Map([...lists, ['server/discover', () => discovery]]),
    legacy: new Map([
      ...lists,
      ['initialize', initialize],
      ...acknowledged.map((name): [string, Method] => [name, () => resultAnswer('')]),
    ]),
  };
}
