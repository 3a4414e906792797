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
  /** Only revision 2026-07-28 has tasks, and cancels by leaving. */
  modernOnly?: boolean;
  badToken?: boolean;
  /** Added to the endpoint's URL. */
  query?: string;
  /** How many audit events it leaves. Default 1. */
  audits?: number;
  run(turn: Turn): Promise<unknown>;
}

/** Node accepts one connection in each turn of its loop. Were more to leave, most callers would wait to get back in. */
const LEAVING_SHARE = 0.2;

const lines = [{ kind: 'car', quantity: 2 }];

const TASKS = {
  'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
};

interface Piece {
  items: object[];
  _more?: { total: number; cursor: string };
}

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
  echoes('plain_find', 6),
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
    name: 'search_tools',
    share: 2,
    query: '?search=true',
    async run({ client, isManager }) {
      const { text } = await client.call('search_tools', { query: 'echo for managers' });
      const { tools } = JSON.parse(text) as { tools: { name: string }[] };
      assert.equal(
        tools.some(({ name }) => name === 'managed'),
        isManager,
      );
    },
  },
  {
    name: 'call_read_tool',
    share: 3,
    query: '?search=true',
    async run(turn) {
      const reply = await turn.client.call('call_read_tool', {
        name: 'plain_find',
        arguments: { note: turn.note },
      });
      isOwn(turn, reply.text, reply);
    },
  },
  {
    name: 'a result in pieces',
    // Small, because the store keeps each for ten minutes, which counts as growth of the heap.
    share: 0.2,
    audits: 2,
    async run(turn) {
      const first = await turn.client.call('plain_rows', { note: turn.note });
      const { items, _more } = JSON.parse(first.text) as Piece;
      const second = await turn.client.call('read_more', { cursor: _more!.cursor });
      for (const [row] of [items, (JSON.parse(second.text) as Piece).items])
        isOwn(turn, JSON.stringify(row), second);
    },
  },
  {
    name: 'a task',
    share: 0.5,
    modernOnly: true,
    async run(turn) {
      let reply = await turn.client.rpc(
        'tools/call',
        { name: 'task', arguments: { note: turn.note } },
        TASKS,
      );
      const { taskId } = reply.result!;
      do reply = await turn.client.rpc('tasks/get', { taskId }, TASKS);
      while (reply.result?.status === 'working');
      isOwn(turn, reply.result?.result?.content?.[0]?.text, reply);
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
    audits: 0,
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
    audits: 0,
    run: async ({ client }) => says(await read(await client.post('{"jsonrpc":')), /^400 Parse error/),
  },
];
