import type { TypeSchema } from './emitted.js';

/** What a type demands beyond the kinds and values that repair checks. The check gives what is wrong, if anything. */
export function keywordCheck(schema: TypeSchema): ((value: unknown) => string | undefined) | undefined {
  const { $template, $numericKeys, minItems = 0, maxItems = Infinity, properties = {} } = schema;
  if ($template) {
    const pattern = new RegExp($template[1]);
    return (value) =>
      typeof value !== 'string' || pattern.test(value) ? undefined : `must be in the form ${$template[0]}`;
  }
  if ($numericKeys) {
    const isAllowed = (key: string): boolean => String(Number(key)) === key || Object.hasOwn(properties, key);
    return (value) =>
      Object.keys(value ?? {}).every(isAllowed) ? undefined : 'must have numbers as its keys';
  }
  if (minItems === 0 && maxItems === Infinity) return undefined;
  const count =
    minItems === maxItems
      ? minItems
      : maxItems === Infinity
        ? `at least ${minItems}`
        : `${minItems} to ${maxItems}`;
  return (value) =>
    !Array.isArray(value) || (value.length >= minItems && value.length <= maxItems)
      ? undefined
      : `must have ${count} items`;
}
