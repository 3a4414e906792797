/** Comments, strings, brackets, commas and `=`: all that decides where a parameter ends and whether it has a default. */
const TOKENS = /\/\*[^]*?\*\/|\/\/.*|(["'`])(?:\\[^]|(?!\1)[^\\])*\1|[()[\]{},=]/g;

/** Whether a function's parameter has a default value. `length` only tells where the first such parameter is. */
export function hasDefaultValue(method: Function, index: number): boolean {
  if (index < method.length) return false;
  const source = String(method);
  let depth = 0;
  let at = 0;
  for (const [token] of source.slice(source.indexOf('(')).matchAll(TOKENS)) {
    if ('([{'.includes(token)) depth++;
    else if (')]}'.includes(token) && --depth === 0) break;
    else if (depth === 1 && token === ',') at++;
    else if (depth === 1 && token === '=' && at === index) return true;
  }
  // A compiler that targets ES2016 moves an async method's defaults into its body, and keeps only `length`.
  return index === method.length && source.includes('__awaiter(');
}
