import { McpModule } from 'nestjs-mcp-tools';
import { JwtGuard } from './host.js';
import type { Setting } from './spec.js';
import { start as startApp } from './whole-app.js';

export const start = (setting: Setting) =>
  startApp(setting, [
    McpModule.forRoot({ routes: true, explorer: setting.explorer, auth: { guards: [JwtGuard] } }),
  ]);
