import type { Question } from '../../interaction/questions.js';
import { type Item, uriOf } from './catalog.js';
import type { Reply } from './dialog.js';
import { type Credential, type Request, send } from './endpoint.js';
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
}

export interface Outcome {
  result?: Result;
  failure?: string;
  /** Of the last request. */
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

/** Calls it through the endpoint, and again with the person's answers for as long as it has questions. */
export async function run(
  item: Item,
  argumentsJson: string,
  credential: Credential | undefined,
  ask: (question: Question) => Promise<Reply>,
): Promise<Outcome> {
  let started = performance.now();
  const elapsed = (): number => Math.round(performance.now() - started);
  try {
    const request = requestOf(item, argumentsJson);
    let result = await send<Result>(credential, request);
    while (result.inputRequests) {
      const inputResponses: Record<string, Reply> = {};
      for (const [key, { params }] of Object.entries(result.inputRequests)) {
        const { message, requestedSchema: schema } = params;
        const title = `${item.listing.name} asks`;
        inputResponses[key] = await ask({ title, message, schema, accept: 'Answer', decline: 'Decline' });
      }
      started = performance.now();
      const params = { ...request.params, inputResponses, requestState: result.requestState };
      result = await send<Result>(credential, { ...request, params });
    }
    return { result, ms: elapsed() };
  } catch (error) {
    return { failure: (error as Error).message, ms: elapsed() };
  }
}
