import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';

interface Request {
  headers: Record<string, string | undefined>;
  user?: { id: string };
}

@Injectable()
export class LoginGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context.switchToHttp().getRequest<Request>();
    const id = request.headers['x-user'];
    if (id) request.user = { id };
    return Boolean(id);
  }
}

@Injectable()
export class Roles {
  isManager(user: Request['user']): boolean {
    return user?.id === 'manager';
  }
}

@Injectable()
export class ManagerGuard implements CanActivate {
  constructor(private readonly roles: Roles) {}

  canActivate(context: ExecutionContext): boolean {
    return this.roles.isManager(context.switchToHttp().getRequest<Request>().user);
  }
}
