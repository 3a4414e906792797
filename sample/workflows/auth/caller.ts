import { createParamDecorator } from '@nestjs/common';

export const SCOPES = [
  'workspace:read',
  'runs:read',
  'workflows:read',
  'workflows:run',
  'connections:read',
  'webhooks:read',
  'support:write',
  'tokens:manage',
] as const;

export type Scope = (typeof SCOPES)[number];

/** What `request.user` holds. */
export interface Caller {
  userId: string;
  workspaceId: string;
  scopes: Scope[];
  /** Set where the caller brought an API token. */
  tokenId?: number;
}

export const CurrentCaller = createParamDecorator(
  (_data, context) => context.switchToHttp().getRequest<{ user: Caller }>().user,
);
