import { ErrorCode, refuse } from '../protocol/answer.js';
import type { JsonObject } from '../schema/model/types.js';
import { isRecord } from '../utils/values.js';

const LISTS = ['tools', 'prompts', 'resources'] as const;
const [MAX_URIS, MAX_URI_CHARS] = [100, 16_000];

/** What can change: a list, or the resource at a URI. */
export type Topic = (typeof LISTS)[number] | `uri:${string}`;

export const uriOf = (topic: Topic): string | undefined =>
  topic.startsWith('uri:') ? topic.slice(4) : undefined;

export function notificationOf(topic: Topic): [method: string, params: JsonObject] {
  const uri = uriOf(topic);
  return uri === undefined
    ? [`notifications/${topic}/list_changed`, {}]
    : ['notifications/resources/updated', { uri }];
}

const invalid = (fault: string): Error =>
  refuse(200, ErrorCode.invalidParams, `params.notifications${fault}.`);

/** Reads a client's filter. Kinds of notification that it does not know are left out, as the specification asks. */
export function readFilter(filter: unknown): Topic[] {
  if (!isRecord(filter)) throw invalid(' must be an object, such as { "toolsListChanged": true }');
  const unclear = LISTS.find((list) => typeof (filter[`${list}ListChanged`] ?? false) !== 'boolean');
  if (unclear) throw invalid(`.${unclear}ListChanged must be true or false`);
  const uris = filter.resourceSubscriptions ?? [];
  const isUri = (uri: unknown): uri is string => typeof uri === 'string';
  if (
    !Array.isArray(uris) ||
    uris.length > MAX_URIS ||
    !uris.every(isUri) ||
    uris.join('').length > MAX_URI_CHARS
  )
    throw invalid(
      `.resourceSubscriptions must list at most ${MAX_URIS} URIs, of ${MAX_URI_CHARS} characters in all`,
    );
  return [
    ...LISTS.filter((list) => filter[`${list}ListChanged`]),
    ...[...new Set(uris)].map((uri): Topic => `uri:${uri}`),
  ];
}

export function writeFilter(topics: Topic[]): JsonObject {
  const lists = LISTS.filter((list) => topics.includes(list)).map(
    (list) => [`${list}ListChanged`, true] as const,
  );
  const uris = topics.flatMap((topic) => uriOf(topic) ?? []);
  return { ...Object.fromEntries(lists), ...(uris.length > 0 && { resourceSubscriptions: uris }) };
}
