import { createParamDecorator } from '@nestjs/common';

export interface User {
  id: string;
  /** `@McpPermissions` reads this field. */
  permissions: string[];
}

export const USERS: User[] = [
  { id: 'viewer', permissions: ['car:read'] },
  { id: 'manager', permissions: ['car:read', 'car:write'] },
];

export const CurrentUser = createParamDecorator(
  (_data, context) => context.switchToHttp().getRequest<{ user: User }>().user,
);
