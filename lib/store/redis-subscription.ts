import type { Cluster, Redis } from 'ioredis';
import type { PubSub, Subscription } from './mcp-store.js';

/** Listens on a connection of its own, since one that has subscribed can send no other command. */
export function redisSubscription(
  client: Redis | Cluster,
  channel: string,
  { onMessage, onConnect }: Parameters<PubSub['subscribe']>[1],
): Subscription {
  const subscriber = (client as Redis).duplicate();
  // The app's own client reports the same faults, and ioredis reconnects.
  subscriber.on('error', () => {});
  subscriber.on('message', (_channel: string, message: string) => onMessage(message));
  const connected = new Promise<void>((resolve, reject) => {
    subscriber.on('ready', () => void subscriber.subscribe(channel).then(() => resolve(onConnect()), reject));
  });
  if (subscriber.status === 'wait') subscriber.connect().catch(() => {});
  return { connected, close: () => subscriber.disconnect() };
}
