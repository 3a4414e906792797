import type { Call } from '../../call/call.js';
import type { Recording } from '../../http/recording.js';
import { plainData } from '../../results/content.js';
import { unwrapped } from '../../results/envelope.js';
import { isRecord } from '../../utils/values.js';

/**
 * Sends a route's result the way its own request would, for apps whose middleware or hooks rewrite what is sent:
 * what they hide from a REST client must stay hidden from a model.
 */
export async function throughResponseHooks(
  call: Call,
  response: object,
  recording: Recording,
  value: unknown,
): Promise<unknown> {
  // Excluded fields are known only while the value is still an instance. Redaction comes after the hooks.
  const plain = plainData({ ...call.operation, redactor: undefined, isRoute: true })(value);
  recording.onEnd = undefined;
  call.channel.platform.reply(response, plain);
  if (!(await recording.settled())) throw new Error("The route's response hooks never finished.");
  const isData = isRecord(plain) || Array.isArray(plain);
  const { body, text } = recording;
  // Only objects are sent as JSON, and some statuses are sent with no body.
  if (text === '' && (!isData || recording.raw.statusCode === 204)) return plain;
  if (typeof plain === 'string') return text;
  const { outputSchema } = call.operation;
  return outputSchema ? unwrapped(body, plain, outputSchema) : body;
}
