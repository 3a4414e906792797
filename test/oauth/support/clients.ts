import * as v2 from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const info = { name: 'test', version: '1.0.0' };

/** What a host application gives the official clients: a place for what they learn, and a way to open a browser. */
export class ClientMemory {
  authorizationUrl?: URL;
  savedTokens?: any;
  private client?: any;
  private verifier = '';
  private discovery?: any;

  constructor(readonly redirectUrl: string) {}

  get clientMetadata() {
    return { client_name: 'Desktop assistant', redirect_uris: [this.redirectUrl] };
  }

  clientInformation = () => this.client;
  saveClientInformation = (client: any) => void (this.client = client);
  tokens = () => this.savedTokens;
  saveTokens = (tokens: any) => void (this.savedTokens = tokens);
  codeVerifier = () => this.verifier;
  saveCodeVerifier = (verifier: string) => void (this.verifier = verifier);
  discoveryState = () => this.discovery;
  saveDiscoveryState = (discovery: any) => void (this.discovery = discovery);
  redirectToAuthorization = (url: URL) => void (this.authorizationUrl = url);
  invalidateCredentials = () => void (this.savedTokens = undefined);
}

export interface Connection {
  connect(): Promise<void>;
  finishAuth(answer: URLSearchParams): Promise<void>;
  call(name: string, args?: Record<string, unknown>): Promise<string>;
  close(): Promise<void>;
}

function connection(client: any, transport: any, finishAuth: Connection['finishAuth']): Connection {
  return {
    connect: () => client.connect(transport),
    finishAuth,
    call: async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text,
    close: () => client.close(),
  };
}

export const OFFICIAL_CLIENTS = {
  '1.x'(endpoint: string, authProvider: ClientMemory, fetch?: any): Connection {
    const transport = new StreamableHTTPClientTransport(new URL(endpoint), { authProvider, fetch });
    return connection(new Client(info), transport, (answer) => transport.finishAuth(answer.get('code')!));
  },
  '2.x'(endpoint: string, authProvider: ClientMemory, fetch?: any): Connection {
    const transport = new v2.StreamableHTTPClientTransport(new URL(endpoint), { authProvider, fetch });
    const client = new v2.Client(info, { versionNegotiation: { mode: 'auto' } });
    return connection(client, transport, (answer) => transport.finishAuth(answer));
  },
};
