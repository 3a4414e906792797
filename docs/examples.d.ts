// The names of the reader's app that the examples in these pages use without defining them.
// A top-level `import` would make this file a module, so types are named with `import('…')`.

declare const JwtAuthGuard: import('@nestjs/common').Type<import('@nestjs/common').CanActivate>;
declare const redis: import('ioredis').Redis;
