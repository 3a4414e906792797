import { port, publicOrigin, settlePort } from '../address.js';
import { createApp } from './create-app.js';
import { seedWorkspace } from './seed.js';

await settlePort();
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
