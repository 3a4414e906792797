import { isRecord } from '../../utils/values.js';
import { typeOfValues } from '../model/json.js';
import { type SchemaNode, sentences } from '../model/schema-node.js';
import type { Class } from '../model/types.js';
import type { Field } from './fields.js';
import { resolveLazy } from './reflection.js';
import { describeRule, type Keywords, keywordsOf } from './rule-keywords.js';
import type { Rule } from './rules.js';
import { swaggerNode, withoutLimits } from './swagger-node.js';
import { discriminatorOf, fixedType, isDynamic } from './transformer-metadata.js';
import { type ClassReader, isDtoClass, isKnown, typeNode } from './type-node.js';

/** The possible classes of a field, or of its items. */
export function classesOf({ type, designType, swagger }: Field): Class[] {
  const variants = discriminatorOf(type)?.subTypes.map(({ value }) => value);
  if (variants) return variants;
  const documented = resolveLazy(swagger?.type);
  const nested = [fixedType(type), Array.isArray(documented) ? documented[0] : documented, designType].find(
    isDtoClass,
  );
  return nested ? [nested] : [];
}

const ONE_PER_SCHEMA = new Set(['pattern', 'not', 'enum', 'multipleOf']);

/** Adds a keyword. Where another rule gave it too, the stricter wins, or the later rule goes in the description. */
function addKeyword(node: SchemaNode, keyword: string, value: unknown, rule: Rule): void {
  const known = node[keyword];
  if (known === undefined || (keyword === 'type' && value === 'integer')) node[keyword] = value;
  else if (keyword.startsWith('min')) node[keyword] = Math.max(known as number, value as number);
  else if (keyword.startsWith('max')) node[keyword] = Math.min(known as number, value as number);
  else if (ONE_PER_SCHEMA.has(keyword)) node.description = sentences(node.description, describeRule(rule));
}

/** Merges the keywords of several rules. */
function rulesNode(rules: Rule[]): SchemaNode {
  const node: SchemaNode = {};
  // Decorators run from the bottom up, and a description reads better as it was written.
  for (let index = rules.length - 1; index >= 0; index--) {
    const rule = rules[index] as Rule;
    const keywords: Keywords = rule.validateIf ? { needsMessage: true } : keywordsOf(rule);
    const sentence = keywords.needsMessage
      ? sentences(keywords.description, describeRule(rule))
      : keywords.description;
    if (sentence)
      node.description = sentences(
        node.description,
        rule.validateIf ? `In some cases: ${sentence}` : sentence,
      );
    for (const keyword in keywords) {
      if (keyword !== 'needsMessage' && keyword !== 'description')
        addKeyword(node, keyword, keywords[keyword], rule);
    }
  }
  return node;
}

function transformerNode({ type }: Field, readClass: ClassReader): SchemaNode {
  const discriminator = discriminatorOf(type);
  if (!discriminator) return typeNode(fixedType(type), readClass);
  const { property, subTypes } = discriminator;
  return { anyOf: subTypes.map(({ name, value }) => ({ $link: readClass(value, { property, name }) })) };
}

const typesAgree = (rules: SchemaNode, declared: SchemaNode): boolean =>
  rules.type === (declared.$link || declared.anyOf ? 'object' : declared.type) ||
  (rules.type === 'integer' && declared.type === 'number');

/** Swagger's limits are kept only if the validators set none. */
function besideRules(documented: SchemaNode, rules: SchemaNode): SchemaNode {
  const hasLimits = Object.keys(rules).some((keyword) => keyword !== 'type' && rules[keyword] !== undefined);
  return hasLimits ? withoutLimits(documented) : documented;
}

function agrees(rules: SchemaNode, declared: SchemaNode): boolean {
  if (!isKnown(declared)) return false;
  // `@IsDateString() at: Date` takes a string, whatever its type says.
  if (rules.type === 'string' && declared.$notes?.date && !rules.$notes?.date) return false;
  return !rules.type || typesAgree(rules, declared);
}

/** Merges the validators' keywords into the first declared type that agrees with them. The validators win, being enforced. */
function mergeDeclared(
  rules: SchemaNode,
  transformed?: SchemaNode,
  documented?: SchemaNode,
  designed?: SchemaNode,
): SchemaNode {
  let first: SchemaNode | undefined;
  let node: SchemaNode = {};
  for (const declared of [transformed, documented && besideRules(documented, rules), designed]) {
    if (!declared || !agrees(rules, declared)) continue;
    if (!first) Object.assign(node, (first = declared));
    else if (first.type && (typesAgree(declared, first) || typesAgree(first, declared)))
      node = Object.assign({}, declared, node);
  }
  Object.assign(node, rules);
  const isClass = Boolean(node.$link ?? node.anyOf);
  if (isClass) delete node.type;
  // `@IsNotEmpty` suits any type, and `minLength` only a string.
  if (node.minLength !== undefined && (isClass || (node.type ?? 'string') !== 'string'))
    delete node.minLength;
  return node;
}

function itemNode(rules: Rule[], transformed?: SchemaNode, documented?: SchemaNode): SchemaNode {
  const items = isRecord(documented?.items) ? documented.items : undefined;
  // Only Swagger can say that the items are lists themselves.
  const namesItems = items?.type !== 'array' && transformed?.type !== 'array';
  return mergeDeclared(rulesNode(rules), namesItems ? transformed : undefined, items);
}

function listNode(whole: SchemaNode, items: SchemaNode, documented: SchemaNode | undefined): SchemaNode {
  const node: SchemaNode = Object.assign({}, documented?.type === 'array' && documented, whole, {
    type: 'array',
    items,
  });
  delete node.minLength;
  if (node.uniqueItems && (items.type === undefined || items.type === 'object' || items.type === 'array')) {
    delete node.uniqueItems;
    node.description = sentences(node.description, 'Items must be unique');
  }
  return node;
}

/** With no type declared, `@ValidateNested` or a default still hints at one. */
function withGuessedType(node: SchemaNode, { rules, initial }: Field): SchemaNode {
  if (!rules.nested && (initial === undefined || typeof initial === 'object')) return node;
  const guessed = rules.nested ? 'object' : typeOfValues([initial]);
  return { ...node, type: guessed === 'integer' ? 'number' : guessed, $notes: { lenient: true } };
}

const isEach = (rule: Rule): boolean => Boolean(rule.each);

/** A field's type and limits, whichever way the value travels. Whether it may be absent or null is not said. */
export function fieldNode(field: Field, readClass: ClassReader, side?: 'input'): SchemaNode {
  const { checks, nestedEach } = field.rules;
  const hasEach = checks.some(isEach);
  const whole = rulesNode(hasEach ? checks.filter((rule) => !rule.each) : checks);
  const transformed = field.type && transformerNode(field, readClass);
  const documented = field.swagger && swaggerNode(field.swagger, readClass, side);
  // A `@Type` that looks at the value may choose another class than the declared one.
  const dynamic = isDynamic(field.type);
  const designed = dynamic && isDtoClass(field.designType) ? {} : typeNode(field.designType, readClass);

  const declaredArray =
    designed.type === 'array' ||
    documented?.type === 'array' ||
    (!isKnown(designed) && Array.isArray(field.initial));
  const onlyByEach = !whole.type && !declaredArray && !isKnown(designed) && (hasEach || nestedEach);
  const isMap = field.designType === Map;
  if (isMap || whole.type === 'array' || onlyByEach || (!whole.type && declaredArray)) {
    const each = checks.filter(isEach);
    const items = dynamic ? itemNode(each) : itemNode(each, transformed, documented);
    if (isMap) return { ...whole, type: 'object', additionalProperties: items };
    const list = listNode(whole, items, documented);
    // `each` also passes a lone value, which a type such as `string | string[]` means to allow.
    if (onlyByEach) list.$notes = { lenient: true };
    return list;
  }
  const rules = hasEach ? rulesNode(checks) : whole;
  const node = dynamic ? mergeDeclared(rules) : mergeDeclared(rules, transformed, documented, designed);
  return isKnown(node) ? node : withGuessedType(node, field);
}
