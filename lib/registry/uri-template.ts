import { MAX_URI_LENGTH } from '../results/rpc-failure.js';
import type { JsonObject } from '../schema/model/types.js';

export interface Template {
  variables: string[];
  /** The arguments in a URI that it matches. */
  match: (uri: string) => JsonObject | undefined;
}

/** A variable of the template, with the literal text before it. */
interface Variable {
  before: string;
  name: string;
  /** The characters that end its value. */
  stops: string;
  /** What divides its items, where it is a list. */
  separator?: string;
  /** Whether `before` ends with its operator, so that a URI may end without both. */
  isOptional: boolean;
  inPath: boolean;
}

const OPERATORS: Record<string, { first: string; separator: string; stops: string }> = {
  '': { first: '', separator: ',', stops: '/?#,' },
  '+': { first: '', separator: ',', stops: '' },
  '#': { first: '#', separator: ',', stops: '' },
  '.': { first: '.', separator: '.', stops: '/?#,' },
  '/': { first: '/', separator: '/', stops: '/?#,' },
};
const CLOSING_QUERY = /(\{[?&][^{}]*\})+$/;
const FORMS =
  'Use {a}, {+a}, {/a}, {.a}, {#a} or a closing {?a}, each with more names after commas or * for a list.';

function parseExpression(expression: string): { operator: string; names: [string, isList: boolean][] } {
  const [, operator = '', list] =
    /^\{([+#./?&]?)([\w$][\w$.-]*\*?(?:, ?[\w$][\w$.-]*\*?)*)\}$/.exec(expression) ?? [];
  if (!list) throw new Error(`${expression} in \`uri\` cannot be read back from a URI. ${FORMS}`);
  return { operator, names: list.split(/, ?/).map((name) => [name.replace('*', ''), name.endsWith('*')]) };
}

function parsePath(template: string): { variables: Variable[]; end: string } {
  const variables: Variable[] = [];
  const pieces = template.split(/(\{[^{}]*\})/);
  if (pieces.some((piece, at) => at % 2 === 0 && /[{}]/.test(piece)))
    throw new Error('`uri` has a brace without its pair.');
  let inPath = true;
  for (let at = 1; at < pieces.length; at += 2) {
    const [literal, expression] = [pieces[at - 1]!, pieces[at]!];
    const { operator, names } = parseExpression(expression);
    if (!OPERATORS[operator]) throw new Error(`${expression} must stand at the end of \`uri\`.`);
    const { first, separator, stops } = OPERATORS[operator];
    inPath &&= !/[?#]/.test(literal + first);
    names.forEach(([name, isList], position) => {
      const before = position === 0 ? literal + first : separator;
      const previous = variables.at(-1);
      if (previous && (before === '' || before === previous.separator))
        throw new Error(`nothing in \`uri\` shows where {${previous.name}} ends and {${name}} begins.`);
      const ends = inPath || !stops ? stops : '&#';
      variables.push({
        before,
        name,
        stops: isList ? ends.replace(separator, '') : ends,
        separator: isList ? separator : undefined,
        isOptional: first !== '',
        inPath,
      });
    });
  }
  return { variables, end: pieces.at(-1)! };
}

/**
 * Divides `text` among the variables, giving each the longest value that lets the rest match. It works back from the
 * end in linear time, where a regular expression for `{a}-{b}-{c}` would backtrack for minutes.
 */
function split(text: string, variables: Variable[], end: string): string[] | undefined {
  if (!text.endsWith(end) || !text.startsWith(variables[0]?.before ?? '')) return undefined;
  let restMatchesAt = (position: number): boolean => position === text.length - end.length;
  const valueEnds: Uint32Array[] = [];
  for (const { before, stops } of variables.toReversed()) {
    // For each start, where the value ends, or 0 where it cannot.
    const ends = new Uint32Array(text.length + 1);
    for (let start = text.length - 1; start >= 0; start--) {
      if (!stops.includes(text[start]!))
        ends[start] = ends[start + 1] || (restMatchesAt(start + 1) ? start + 1 : 0);
    }
    valueEnds.unshift(ends);
    restMatchesAt = (position) => text.startsWith(before, position) && ends[position + before.length]! > 0;
  }
  if (!restMatchesAt(0)) return undefined;
  let position = 0;
  return variables.map(({ before }, at) => {
    const start = position + before.length;
    position = valueEnds[at]![start]!;
    return text.slice(start, position);
  });
}

/** Whether a method that joins the value to a directory would end up outside it. */
function leavesDirectory(value: string, { before }: Variable): boolean {
  const isAbsolute = /^[/\\]/.test(value) && before.endsWith('/') && !before.endsWith('://');
  return isAbsolute || value.includes('\0') || value.split(/[/\\]/).includes('..');
}

function decoded(values: string[], variables: Variable[]): [string, unknown][] | undefined {
  const entries: [string, unknown][] = [];
  for (const [at, value] of values.entries()) {
    const variable = variables[at]!;
    let items: string[];
    try {
      items = (variable.separator ? value.split(variable.separator) : [value]).map(decodeURIComponent);
    } catch {
      return undefined;
    }
    if (variable.inPath && items.some((item) => leavesDirectory(item, variable))) return undefined;
    entries.push([variable.name, variable.separator ? items : items[0]]);
  }
  return entries;
}

function matchPath(text: string, variables: Variable[], end: string): [string, unknown][] | undefined {
  const values = split(text, variables, end);
  if (values) return decoded(values, variables);
  const last = variables.at(-1);
  if (!last?.isOptional || end !== '') return undefined;
  return matchPath(text, variables.slice(0, -1), last.before.slice(0, -1));
}

/** Returns undefined for a fixed URI. Throws for an RFC 6570 form that a URI cannot be matched against. */
export function templateOf(template: string): Template | undefined {
  if (!template.includes('{')) return undefined;
  const query = CLOSING_QUERY.exec(template)?.[0] ?? '';
  const path = template.slice(0, template.length - query.length);
  const { variables, end } = parsePath(path);
  const inPath = variables.map(({ name }) => name);
  const inQuery = (query.match(/\{.*?\}/g) ?? []).flatMap((expression) =>
    parseExpression(expression).names.map(([name]) => name),
  );
  const names = [...inPath, ...inQuery];
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated) throw new Error(`\`uri\` has {${repeated}} twice.`);
  // `?kind=car{&limit}` continues a query that the literal text has begun.
  const opener = query[1];
  const openersInPath = opener ? path.split(opener).length - 1 : 0;

  return {
    variables: names,
    match(uri) {
      if (uri.length > MAX_URI_LENGTH || (opener && uri.includes('#'))) return undefined;
      const head = opener ? uri.split(opener, openersInPath + 1).join(opener) : uri;
      const entries = matchPath(head, variables, end);
      if (!entries) return undefined;
      const given = new Map<string, string[]>();
      for (const [name, value] of new URLSearchParams(uri.slice(head.length + 1))) {
        if (!given.get(name)?.push(value)) given.set(name, [value]);
      }
      for (const [name, values] of given) {
        if (!inPath.includes(name)) entries.push([name, values.length > 1 ? values : values[0]]);
      }
      return Object.fromEntries(entries);
    },
  };
}
