import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { port, publicOrigin } from './config.js';
import { createApp } from './create-app.js';
import { seedWorkspace } from './seed.js';

// OAuth needs the app's URL before it listens, so "any free port" is settled first.
if (port() === '0') {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  process.env.PORT = String((probe.address() as AddressInfo).port);
  await once(probe.close(), 'close');
}

const app = await createApp();
app.enableShutdownHooks();
const { apiToken, email, password } = await seedWorkspace(app, 'Operations');
await seedWorkspace(app, 'Marketing');
await app.listen(port(), '127.0.0.1');

const add = `claude mcp add --transport http workflows ${publicOrigin()}/api/mcp`;
console.log(`
Connect Claude Code to the Operations workspace. The token and the password last until the sample stops.
  ${add} --header "Authorization: Bearer ${apiToken}"

Or connect by OAuth, and sign in as ${email} with the password ${password}
  ${add}
`);
