import { Injectable, type ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { AuthGuard } from '@nestjs/passport';
import { Public } from './public.decorator.js';

@Injectable()
export class ApiTokenGuard extends AuthGuard('api-token') {
  constructor(private readonly reflector: Reflector) {
    super();
  }

  override canActivate(context: ExecutionContext) {
    return this.reflector.get(Public, context.getClass()) || super.canActivate(context);
  }
}
