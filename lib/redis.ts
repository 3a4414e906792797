export { redisStore, type RedisStoreOptions } from './store/redis-store.js';
