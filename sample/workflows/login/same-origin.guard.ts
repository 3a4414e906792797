import { ForbiddenException, Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { Request } from 'express';
import { publicOrigin } from '../../address.js';

/** Otherwise another site could sign the browser out, or in to an account of its choosing. */
@Injectable()
export class SameOriginGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { origin = publicOrigin() } = context.switchToHttp().getRequest<Request>().headers;
    if (origin === publicOrigin()) return true;
    throw new ForbiddenException(`This form works only at ${publicOrigin()}.`);
  }
}
