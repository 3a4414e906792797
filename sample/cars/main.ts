import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module.js';
import { AuthService } from './auth/auth.service.js';

const app = await NestFactory.create(AppModule);
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');

const auth = app.get(AuthService);
const passwords = {
  viewer: await auth.resetPassword('viewer'),
  manager: await auth.resetPassword('manager'),
};
const token = await auth.logIn('manager', passwords.manager);
const origin = await app.getUrl();

console.log(`
Log in with POST ${origin}/auth/login. These passwords last until the sample stops.
  viewer   ${passwords.viewer}
  manager  ${passwords.manager}

Connect Claude Code as the manager:
  claude mcp add --transport http cars ${origin}/mcp --header "Authorization: Bearer ${token}"

Or run the client script:
  npm run sample:client -- ${origin}/mcp ${token}
`);
