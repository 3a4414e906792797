// A host, for the browser: the official client and AppBridge, and a sandboxed frame under the view's policy.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  AppBridge,
  getToolUiResourceUri,
  PostMessageTransport,
} from '@modelcontextprotocol/ext-apps/app-bridge';

function policyOf({ connectDomains = ["'none'"], resourceDomains = [] } = {}) {
  const sources = resourceDomains.join(' ');
  return (
    `default-src 'none'; script-src 'unsafe-inline' ${sources}; style-src 'unsafe-inline' ${sources}; ` +
    `img-src data: ${sources}; connect-src ${connectDomains.join(' ')}`
  );
}

globalThis.showTool = async (name, token) => {
  const info = { name: 'host', version: '1.0.0' };
  const client = new Client(info);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', location.href), { requestInit }));
  const tool = (await client.listTools()).tools.find((listed) => listed.name === name);
  const [view] = (await client.readResource({ uri: getToolUiResourceUri(tool) })).contents;

  const frame = document.createElement('iframe');
  frame.sandbox = 'allow-scripts';
  frame.width = 600;
  document.body.append(frame);
  const bridge = new AppBridge(client, info, { serverTools: {} }, { hostContext: { theme: 'dark' } });
  bridge.onsizechange = ({ height }) => (frame.height = height);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${policyOf(view._meta?.ui?.csp)}">`;
  frame.srcdoc = `<!doctype html>${policy}${view.text}`;
  await initialized;
  await bridge.sendToolInput({ arguments: {} });
  await bridge.sendToolResult(await client.callTool({ name, arguments: {} }));
};
