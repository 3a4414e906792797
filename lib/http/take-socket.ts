import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Socket } from 'node:net';

function destroySocket(this: Socket): void {
  this.destroy();
}

/**
 * Sends the head of a response whose body ends with its connection, and gives the socket to write that body to. Node
 * counts the response as finished, and frees it with its request: on Express, two thirds of what a stream would hold.
 * Returns undefined if the response has no socket to itself, as in HTTP/2.
 */
export function takeSocket(response: ServerResponse, headers: OutgoingHttpHeaders): Socket | undefined {
  const { socket, req } = response;
  if (req.httpVersionMajor !== 1 || !(socket instanceof Socket) || !('server' in socket)) return undefined;
  response.useChunkedEncodingByDefault = false;
  response.writeHead(200, { ...headers, connection: 'close' });
  // Node would otherwise close the connection at once, or after its keep-alive timeout.
  Reflect.set(response, '_last', false);
  response.end(() => socket.setTimeout(0));
  return socket.on('finish', destroySocket);
}
