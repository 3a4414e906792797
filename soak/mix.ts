import assert from 'node:assert/strict';
import { type Client, read, type Reply, says } from './client.js';

export interface Turn {
  client: Client;
  caller: string;
  isManager: boolean;
  /** Unique to this turn. */
  note: string;
}

export interface Kind {
  name: string;
  /** Roughly in percent, to a tenth. */
  share: number;
  /** Only revision 2026-07-28 cancels by leaving. */
  modernOnly?: boolean;
  badToken?: boolean;
  /** It is no call of a method, so it leaves no audit event. */
  unaudited?: boolean;
  run(turn: Turn): Promise<unknown>;
}

/** Node accepts one connection in each turn of its loop. Were more to leave, most callers would wait to get back in. */
const LEAVING_SHARE = 0.2;

const lines = [{ kind: 'car', quantity: 2 }];

const isOwn = ({ caller, note }: Turn, json: string | undefined, reply: Reply) =>
  assert.equal(json, JSON.stringify({ caller, trace: note, note }), `${caller} (${note}) got ${reply.raw}`);

const echoes = (name: string, share: number, more?: (turn: Turn) => object): Kind => ({
  name,
  share,
  async run(turn) {
    const reply = await turn.client.call(name, { note: turn.note, ...more?.(turn) });
    isOwn(turn, reply.text, reply);
    isOwn(turn, JSON.stringify(reply.result?.structuredContent), reply);
  },
});

const fails = (tool: string, share: number, args: object, pattern: RegExp): Kind => ({
  name: `${tool} failing with ${pattern.source}`,
  share,
  run: async ({ client }) => says(await client.call(tool, args), pattern),
});

const cancels = (tool: string): Kind => ({
  name: `${tool}, cancelled`,
  share: LEAVING_SHARE,
  modernOnly: true,
  async run({ client }) {
    const response = await client.stream(tool);
    assert.match(response.headers['content-type']!, /event-stream/);
    response.destroy();
  },
});

export const MIX: Kind[] = [
  echoes('service', 16, ({ caller }) => ({ owner: caller })),
  echoes('route', 12, ({ caller }) => ({ owner: caller })),
  echoes('order_route', 6, () => ({ lines })),
  echoes('scoped_service', 8),
  echoes('scoped_route', 6),
  fails('service', 2, { note: '', owner: 'another' }, /^200 PERMISSION_DENIED/),
  fails('route', 2, { note: '', owner: 'another' }, /^200 PERMISSION_DENIED/),
  fails('order', 2, { note: '', lines: [{}] }, /^200 INVALID_ARGUMENTS/),
  fails('route', 1, { note: '' }, /^200 INVALID_ARGUMENTS/),
  fails('late', 2, {}, /^200 TIMEOUT/),
  fails('late_route', 2, {}, /^200 TIMEOUT/),
  fails('broken', 1, {}, /^200 INTERNAL_ERROR/),
  { ...fails('service', 2, {}, /^401/), badToken: true },
  { ...fails('order_route', 1, { note: '', lines }, /^401/), badToken: true },
  fails('unknown', 1, {}, /^200 Unknown tool/),
  cancels('waiting'),
  cancels('waiting_route'),
  {
    name: 'streaming',
    share: 8,
    async run(turn) {
      const reply = await read(await turn.client.stream('streaming', { note: turn.note }));
      isOwn(turn, reply.text, reply);
      assert.deepEqual(
        reply.events.map(({ params }) => params?.message),
        [turn.note, turn.note, turn.note],
      );
    },
  },
  {
    name: 'streaming, left halfway',
    share: LEAVING_SHARE,
    run: async ({ client, note }) => (await client.stream('streaming', { note })).destroy(),
  },
  {
    name: 'managed',
    share: 4,
    async run(turn) {
      const reply = await turn.client.call('managed', { note: turn.note });
      if (turn.isManager) isOwn(turn, reply.text, reply);
      else says(reply, /^200 Token lacks required scope/);
    },
  },
  {
    name: 'missing',
    share: 2,
    run: async ({ client, note }) =>
      says(await client.call('missing', { note }), RegExp(`NOT_FOUND: ${note}$`)),
  },
  {
    name: 'one idempotency key for all callers',
    share: 6,
    async run({ client, caller }) {
      assert.equal(
        (await client.call('keyed', { idempotencyKey: 'shared' })).text,
        JSON.stringify({ caller }),
      );
    },
  },
  {
    name: 'resource',
    share: 3,
    async run(turn) {
      const reply = await turn.client.rpc('resources/read', { uri: `notes://${turn.note}` });
      isOwn(turn, reply.result?.contents?.[0]?.text, reply);
    },
  },
  {
    name: 'prompt',
    share: 3,
    async run(turn) {
      const reply = await turn.client.rpc('prompts/get', { name: 'prompt', arguments: { note: turn.note } });
      isOwn(turn, reply.result?.messages?.[0]?.content.text, reply);
    },
  },
  {
    name: 'tools/list',
    share: 3,
    unaudited: true,
    async run({ client, isManager }) {
      const { result } = await client.rpc('tools/list', {});
      assert.equal(
        result?.tools?.some(({ name }) => name === 'managed'),
        isManager,
      );
    },
  },
  {
    name: 'malformed',
    share: 1,
    unaudited: true,
    run: async ({ client }) => says(await read(await client.post('{"jsonrpc":')), /^400 Parse error/),
  },
];
