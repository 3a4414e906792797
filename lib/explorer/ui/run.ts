import { type Item, uriOf } from './catalog.js';
import type { Question, Reply } from './dialog.js';
import { type Credential, type Request, type RequestFailure, send, TASKS } from './endpoint.js';
import { mirroredHeaders, type Schema } from './schema.js';

export interface Block {
  type?: string;
  text?: string;
  data?: string;
  blob?: string;
  mimeType?: string;
  uri?: string;
  resource?: Block;
}

export interface Result {
  isError?: boolean;
  content?: Block[];
  contents?: Block[];
  messages?: { role: string; content: Block }[];
  inputRequests?: Record<string, { params: { message: string; requestedSchema: Schema } }>;
  requestState?: string;
  taskId?: string;
}

interface Task extends Pick<Result, 'inputRequests'> {
  status: string;
  pollIntervalMs?: number;
  result?: Result;
  error?: { message: string };
}

export interface Outcome {
  result?: Result;
  failure?: string;
  /** Without the time that the person took to answer. */
  ms: number;
}

/** What its form asks for. */
export function inputOf(item: Item): Schema {
  const { inputSchema, arguments: declared = [] } = item.listing;
  if (inputSchema) return inputSchema;
  const isTemplate = item.listing.uriTemplate !== undefined;
  const uri = {
    name: 'uri',
    required: true,
    description: isTemplate ? 'Replace each {variable}.' : undefined,
  };
  const names = item.kind === 'resource' ? [uri] : declared;
  return {
    properties: Object.fromEntries(
      names.map(({ name, description }) => [name, { type: 'string', description }]),
    ),
    required: names.filter(({ required }) => required).map(({ name }) => name),
  };
}

function requestOf(item: Item, argumentsJson: string): Request {
  const { name, inputSchema = {} } = item.listing;
  const args = JSON.parse(argumentsJson) as { uri?: string } | null;
  if (item.kind === 'resource')
    return { method: 'resources/read', params: { uri: args?.uri ?? uriOf(item) } };
  const mirrored = Object.fromEntries(mirroredHeaders(inputSchema, args));
  return {
    method: item.kind === 'tool' ? 'tools/call' : 'prompts/get',
    params: { name },
    argumentsJson,
    mirrored,
  };
}

type Answers = (questions: NonNullable<Result['inputRequests']>) => Promise<Record<string, Reply>>;

async function awaitTask(
  credential: Credential | undefined,
  taskId: string,
  answers: Answers,
): Promise<Result> {
  const sendAbout = (method: string, params?: object): Promise<Task> =>
    send(credential, { method, params: { taskId, ...params }, takesTasks: true });
  for (;;) {
    const { status, result, error, inputRequests, pollIntervalMs = 500 } = await sendAbout('tasks/get');
    if (result) return result;
    if (inputRequests) await sendAbout('tasks/update', { inputResponses: await answers(inputRequests) });
    else if (status !== 'working') throw new Error(error?.message ?? `The task is ${status}.`);
    await new Promise((resolve) => setTimeout(resolve, pollIntervalMs));
  }
}

async function call(credential: Credential | undefined, request: Request, answers: Answers): Promise<Result> {
  // Tasks are declared only to a tool that refuses to run without one.
  let result = await send<Result>(credential, request).catch((error: RequestFailure) => {
    if (error.status !== 400 || !error.message.includes(TASKS)) throw error;
    return send<Result>(credential, (request = { ...request, takesTasks: true }));
  });
  while (result.inputRequests && !result.taskId) {
    const { inputRequests, requestState } = result;
    const params = { ...request.params, requestState, inputResponses: await answers(inputRequests) };
    result = await send<Result>(credential, { ...request, params });
  }
  return result.taskId ? awaitTask(credential, result.taskId, answers) : result;
}

/** Calls it through the endpoint, and puts its questions to the person. */
export async function run(
  item: Item,
  argumentsJson: string,
  credential: Credential | undefined,
  ask: (question: Question) => Promise<Reply>,
): Promise<Outcome> {
  let started = performance.now();
  const answers: Answers = async (questions) => {
    const askedAt = performance.now();
    const replies: Record<string, Reply> = {};
    for (const [key, { params }] of Object.entries(questions)) {
      const { message, requestedSchema: schema } = params;
      const title = `${item.listing.name} asks`;
      replies[key] = await ask({ title, message, schema, accept: 'Answer', decline: 'Decline' });
    }
    started += performance.now() - askedAt;
    return replies;
  };
  const ended = await call(credential, requestOf(item, argumentsJson), answers).then(
    (result) => ({ result }),
    ({ message }: Error) => ({ failure: message }),
  );
  return { ...ended, ms: Math.round(performance.now() - started) };
}
