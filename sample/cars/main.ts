import { NestFactory } from '@nestjs/core';
import { port, publicOrigin, settlePort } from '../address.js';
import { AppModule } from './app.module.js';
import { AuthService } from './auth/auth.service.js';

await settlePort();
const app = await NestFactory.create(AppModule);
app.enableShutdownHooks();
await app.listen(port(), '127.0.0.1');

const auth = app.get(AuthService);
const passwords = {
  viewer: await auth.resetPassword('viewer'),
  manager: await auth.resetPassword('manager'),
};
const token = await auth.logIn('manager', passwords.manager);
const origin = publicOrigin();

console.log(`
Log in with POST ${origin}/auth/login. These passwords last until the sample stops.
  viewer   ${passwords.viewer}
  manager  ${passwords.manager}

See and try the tools at ${origin}/mcp/explorer, with the manager's token:
  ${token}

Connect Claude Code as the manager:
  claude mcp add --transport http cars ${origin}/mcp --header "Authorization: Bearer ${token}"

Or connect by OAuth, and sign in with one of the passwords:
  claude mcp add --transport http cars ${origin}/mcp

Or run the client script:
  npm run sample:client -- ${origin}/mcp ${token}
`);
