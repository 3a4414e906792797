interface Server {
  /** Letters, digits and hyphens. */
  name: string;
  url: string;
  /** The header that takes the token, and what stands before the token in it. */
  login?: { header: string; scheme: string };
}

interface Settings {
  where: string;
  text: string;
}

const json = (value: object): string => JSON.stringify(value, undefined, 2);
const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const headersOf = ({ login }: Server, token: string): object | undefined =>
  login && { [login.header]: login.scheme + token };
const withVariable = ({ login }: Server, where: string): string =>
  login ? `${where}, with your token in the variable MCP_TOKEN.` : `${where}.`;

export const CLIENTS = {
  'Claude Code': (server) => {
    const { name, url, login } = server;
    const header = login ? ` --header "${login.header}: ${login.scheme}$MCP_TOKEN"` : '';
    return {
      where: withVariable(server, 'Run this in a terminal'),
      text: `claude mcp add --transport http ${name} ${shellWord(url)}${header}`,
    };
  },

  Cursor: (server) => ({
    where: withVariable(server, 'Put this in .cursor/mcp.json'),
    text: json({
      mcpServers: { [server.name]: { url: server.url, headers: headersOf(server, '${env:MCP_TOKEN}') } },
    }),
  }),

  'VS Code': (server) => {
    const { name, url, login } = server;
    const id = `${name}-token`;
    return {
      where: 'Put this in .vscode/mcp.json.',
      text: json({
        inputs: login && [{ id, type: 'promptString', description: `Token for ${name}`, password: true }],
        servers: { [name]: { type: 'http', url, headers: headersOf(server, `\${input:${id}}`) } },
      }),
    };
  },
} satisfies Record<string, (server: Server) => Settings>;

export type Client = keyof typeof CLIENTS;
