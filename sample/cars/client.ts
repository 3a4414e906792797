import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [url, token] = process.argv.slice(2);
if (!url || !token) {
  console.error('Usage: npm run sample:client -- <url> <token>\n`npm start` prints this line, filled in.');
  process.exit(2);
}

const client = new Client({ name: 'cars-client', version: '1.0.0' });
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const { tools } = await client.listTools();
for (const tool of tools) console.log(`${tool.name}: ${tool.description}`);

const result = await client.callTool({ name: 'search_cars', arguments: { brand: 'Volvo' } });
console.log(JSON.stringify(result.structuredContent ?? result.content, null, 2));
if (result.isError) process.exitCode = 1;

await client.close();
