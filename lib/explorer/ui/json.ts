import { isJson } from './schema.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*]|\{\s*}|[{}[\],:]|\s+/g;

/** Indents JSON text without parsing its values, so that a long number keeps its digits. Other text stays as it is. */
export function indent(text: string): string {
  if (!/^\s*[{[]/.test(text) || !isJson(text)) return text;
  let depth = 0;
  const line = (): string => `\n${'  '.repeat(depth)}`;
  return text.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') return (depth++, token + line());
    if (token === '}' || token === ']') return (depth--, line() + token);
    return token === ',' ? token + line() : token === ':' ? ': ' : token.trim();
  });
}
