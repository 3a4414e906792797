import { parse, type Token } from 'path-to-regexp';
import type { PathParameter } from '../../parameters/argument-descriptors.js';
import type { JsonObject, Problem } from '../../schema/model/types.js';
import { isScalar } from '../../utils/values.js';

export interface RoutePath {
  parameters: PathParameter[];
  /** The path for these arguments. What cannot stand in a path is added to `problems`. */
  fill(args: JsonObject, problems: Problem[]): string;
  /** Whether the router gave each parameter its own value. In `:from-:to` or `{/:year}{/:month}` it may not have. */
  wasReadAsSent(params: JsonObject, args: JsonObject): boolean;
}

/** Fastify's patterns, and the old ones that Nest still converts, in Express 5's syntax. */
function inExpressSyntax(path: string): string {
  return path
    .replace(/(?<=:\w+)\((?:[^()]|\([^()]*\))*\)/g, '')
    .replace(/\/(:\w+)\?/g, '{/$1}')
    .replace(/\(\.\*\)|\*(?![\w"])/g, '*path')
    .replaceAll('::', '\\:');
}

function parametersIn(tokens: readonly Token[], required: boolean): PathParameter[] {
  return tokens.flatMap((token) => {
    if (token.type === 'text') return [];
    if (token.type === 'group') return parametersIn(token.tokens, false);
    return [{ name: token.name, required, isWildcard: token.type === 'wildcard' }];
  });
}

// HTTP clients and proxies resolve dot segments, so no route is written to expect one.
const isSegment = (text: string): boolean =>
  text !== '' && text !== '.' && text !== '..' && !/\p{Cs}/u.test(text);

function fill(tokens: readonly Token[], args: JsonObject, problems: Problem[]): string {
  let path = '';
  for (const token of tokens) {
    if (token.type === 'text') {
      path += token.value;
    } else if (token.type === 'group') {
      const isGiven = parametersIn(token.tokens, false).some(({ name }) => args[name] !== undefined);
      if (isGiven) path += fill(token.tokens, args, problems);
    } else {
      const value = args[token.name];
      const text = isScalar(value) ? String(value) : '';
      const segments = token.type === 'wildcard' ? text.split('/') : [text];
      if (segments.every(isSegment)) path += segments.map(encodeURIComponent).join('/');
      else {
        const message =
          value === undefined ? 'is required' : 'must be a string or number that is not empty, "." or ".."';
        problems.push({ path: token.name, message });
      }
    }
  }
  return path;
}

const textOf = (value: unknown): string => [value].flat().filter(isScalar).join('/');

export function routePath(pattern: string): RoutePath {
  const normalized = inExpressSyntax(pattern);
  const { tokens } = parse(normalized);
  const parameters = parametersIn(tokens, true);
  const sharesSegment = /(?<!\\):\w[^/]*(?<!\\):\w/.test(normalized);
  const elastic = parameters.filter(({ required, isWildcard }) => !required || isWildcard);
  // Other values are not compared, since the app may have replaced them, as `app.param()` does.
  const compared = sharesSegment || elastic.length > 1 ? parameters : [];
  return {
    parameters,
    fill: (args, problems) => fill(tokens, args, problems),
    // Fastify keeps a wildcard's value under `*`.
    wasReadAsSent: (params, args) =>
      compared.every(
        ({ name, isWildcard }) =>
          textOf(params[name] ?? (isWildcard ? params['*'] : '')) === textOf(args[name]),
      ),
  };
}
