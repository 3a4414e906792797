export const API_KEY_GUARD_NAME = 'McpApiKeyGuard';

/** For an app with no login, so that its endpoint is closed from the start. */
export const API_KEY_GUARD = `import { createHash, timingSafeEqual } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { CanActivate, ExecutionContext } from '@nestjs/common';

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Admits a caller who sends MCP_API_KEY as a bearer token. While that is not set, it admits nobody. */
@Injectable()
export class ${API_KEY_GUARD_NAME} implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const key = process.env.MCP_API_KEY;
    const request = context
      .switchToHttp()
      .getRequest<{ headers: { authorization?: string } }>();
    const sent = request.headers.authorization ?? '';
    return !!key && timingSafeEqual(digest(sent), digest(\`Bearer \${key}\`));
  }
}
`;
