const REVISION = '2026-07-28';
export const TASKS = 'io.modelcontextprotocol/tasks';

const metaOf = (takesTasks: boolean | undefined): string =>
  JSON.stringify({
    'io.modelcontextprotocol/protocolVersion': REVISION,
    'io.modelcontextprotocol/clientInfo': { name: 'explorer', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': {
      elicitation: { form: {} },
      ...(takesTasks && { extensions: { [TASKS]: {} } }),
    },
  });

/** Relative to the page, so that it holds behind a proxy or a parent app. */
export const endpointUrl = (): URL =>
  new URL(location.origin + (location.pathname.replace(/\/explorer\/?$/i, '') || '/') + location.search);

export interface Credential {
  header: string;
  value: string;
}

/** Takes a token, `Bearer token`, or a whole header such as `x-api-key: key`, with or without quotes. */
export function readCredential(typed: string): Credential | undefined {
  const text = typed.trim().replace(/^(["'])(.*)\1$/, '$2');
  const [, header, value] =
    /^([\w-]+):\s+(.+)$/.exec(text) ?? /^(authorization|x-[\w-]+):(.+)$/i.exec(text) ?? [];
  if (header && value) return { header, value };
  return text
    ? { header: 'Authorization', value: /^[a-z]+ /i.test(text) ? text : `Bearer ${text}` }
    : undefined;
}

/** The endpoint gave no result. */
export class RequestFailure extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export interface Request {
  method: string;
  params?: { name?: string; uri?: string; taskId?: string } & Record<string, unknown>;
  /** As JSON text, since parsing it would round a long id. */
  argumentsJson?: string;
  /** Values that the protocol repeats in headers. */
  mirrored?: Record<string, string>;
  takesTasks?: boolean;
  signal?: AbortSignal;
}

function headerValue(text: string): string {
  if (/^(?!=\?)[!-~]([ -~]*[!-~])?$/.test(text)) return text;
  const bytes = Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte));
  return `=?base64?${btoa(bytes.join(''))}?=`;
}

interface Body<Result> {
  result?: Result;
  error?: { message?: string };
  message?: unknown;
}

function parseBody<Result>(text: string): Body<Result> {
  try {
    return (JSON.parse(text) as Body<Result> | null) ?? {};
  } catch {
    return {};
  }
}

/** Sends one request as a client would. It rejects with a `RequestFailure`. */
export async function send<Result>(
  credential: Credential | undefined,
  { method, params = {}, argumentsJson, mirrored, takesTasks, signal }: Request,
): Promise<Result> {
  const name = params.name ?? params.uri ?? params.taskId;
  const repeated = Object.entries({ ...mirrored, ...(name && { 'mcp-name': name }) });
  const members = [
    JSON.stringify(params).slice(1, -1),
    argumentsJson && `"arguments":${argumentsJson}`,
    `"_meta":${metaOf(takesTasks)}`,
  ];
  const unsent = (error: Error): never => {
    throw new RequestFailure(`The request did not get through: ${error.message}`, 0);
  };
  const response = await fetch(endpointUrl(), {
    method: 'POST',
    signal,
    // A redirect would carry an API key to wherever it leads.
    redirect: 'error',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json',
      'mcp-protocol-version': REVISION,
      'mcp-method': method,
      ...Object.fromEntries(repeated.map(([header, value]) => [header, headerValue(value)])),
      ...(credential && { [credential.header]: credential.value }),
    },
    body: `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{${members.filter(Boolean).join(',')}}}`,
  }).catch(unsent);
  const { result, error, message } = parseBody<Result>(await response.text().catch(unsent));
  if (result) return result;
  const reason = error?.message ?? (typeof message === 'string' ? message : response.statusText);
  throw new RequestFailure(response.ok ? reason : `${response.status} ${reason}`, response.status);
}
