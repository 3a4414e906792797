import { createApp } from './create-app.js';
import { seedWorkspace } from './seed.js';

const app = await createApp();
app.enableShutdownHooks();
const { apiToken } = await seedWorkspace(app, 'Operations');
await seedWorkspace(app, 'Marketing');
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');

console.log(`
Connect Claude Code to the Operations workspace. The token lasts until the sample stops.
  claude mcp add --transport http workflows ${await app.getUrl()}/api/mcp --header "Authorization: Bearer ${apiToken}"
`);
