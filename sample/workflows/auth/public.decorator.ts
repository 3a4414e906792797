import { Reflector } from '@nestjs/core';

/** Opens a controller to callers without an API token. */
export const Public = Reflector.createDecorator<void, true>({ transform: () => true });
