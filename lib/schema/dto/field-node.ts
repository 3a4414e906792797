import { isRecord } from '../../values.js';
import { typeOfValues } from '../json.js';
import { sentences, type SchemaNode } from '../schema-node.js';
import type { Class } from '../types.js';
import type { Field } from './fields.js';
import { keywordsOf, tell, type Keywords } from './rule-keywords.js';
import type { Rule } from './rules.js';
import { resolveLazy } from './reflection.js';
import { swaggerNode, withoutLimits } from './swagger-node.js';
import { discriminatorOf, fixedType } from './transformer-metadata.js';
import { isDtoClass, isKnown, typeNode, type ClassReader } from './type-node.js';

/** The classes that a field, or each of its items, may hold. */
export function classesOf({ type, designType, swagger }: Field): Class[] {
  const variants = discriminatorOf(type)?.subTypes.map(({ value }) => value);
  const documented = [resolveLazy(swagger?.type)].flat();
  return variants ?? [fixedType(type), ...documented, designType].filter(isDtoClass).slice(0, 1);
}

/** What several rules say together. */
function rulesNode(rules: Rule[]): SchemaNode {
  const node: SchemaNode = {};
  // Decorators run from the bottom up, and a description reads better as it was written.
  for (const rule of rules.toReversed()) {
    const keywords: Keywords = rule.validateIf ? { told: true } : keywordsOf(rule);
    const sentence = keywords.told ? sentences(keywords.description, tell(rule)) : keywords.description;
    if (sentence)
      node.description = sentences(
        node.description,
        rule.validateIf ? `In some cases: ${sentence}` : sentence,
      );
    for (const keyword in keywords) {
      if (keyword === 'told' || keyword === 'description') continue;
      const value = keywords[keyword];
      const known = node[keyword];
      if (known === undefined || (keyword === 'type' && value === 'integer')) node[keyword] = value;
      else if (/^min/.test(keyword)) node[keyword] = Math.max(known as number, value as number);
      else if (/^max/.test(keyword)) node[keyword] = Math.min(known as number, value as number);
      else if (/^(pattern|not|enum|multipleOf)$/.test(keyword))
        node.description = sentences(node.description, tell(rule));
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

const hasLimits = (rules: SchemaNode): boolean =>
  Object.entries(rules).some(([keyword, value]) => keyword !== 'type' && value !== undefined);

/** Lays what the rules say over the first declaration that agrees with them. The rules are what is enforced. */
function settle(rules: SchemaNode, declarations: SchemaNode[]): SchemaNode {
  // `@IsDateString() at: Date` takes a string, whatever its type says.
  const isText = rules.type === 'string' && !rules.$notes?.date;
  const agreeing = declarations
    .filter(
      (node) => isKnown(node) && (!rules.type || typesAgree(rules, node)) && !(isText && node.$notes?.date),
    )
    .map((node) => (hasLimits(rules) ? withoutLimits(node) : node));
  const [first = {}] = agreeing;
  const alike = first.type
    ? agreeing.filter((node) => typesAgree(node, first) || typesAgree(first, node))
    : [];
  const node = Object.assign({}, ...alike.toReversed(), first, rules) as SchemaNode;
  if (node.$link || node.anyOf) delete node.type;
  if (node.minLength !== undefined && node.type !== undefined && node.type !== 'string')
    delete node.minLength;
  if (node.$link || node.anyOf) delete node.minLength;
  return node;
}

/** A field's type and limits, whichever way the value travels. Whether it may be absent or null is not said. */
export function fieldNode(field: Field, readClass: ClassReader): SchemaNode {
  const { checks } = field.rules;
  const whole = rulesNode(checks.filter((rule) => !rule.each));
  const eachRules = checks.filter((rule) => rule.each);
  const each = rulesNode(eachRules);
  const transformed = transformerNode(field, readClass);
  const documented = field.swagger ? swaggerNode(field.swagger, readClass) : {};
  const dynamic = Boolean(field.type?.typeFunction?.length);
  const designed = dynamic && isDtoClass(field.designType) ? {} : typeNode(field.designType, readClass);
  const item = (): SchemaNode => {
    // Only Swagger can say that the items are lists themselves.
    const isGrid = isRecord(documented.items) && documented.items.type === 'array';
    const items = [!isGrid && transformed.type !== 'array' && transformed, documented.items].filter(isRecord);
    return settle(each, dynamic ? [] : items);
  };

  if (field.designType === Map) return { ...whole, type: 'object', additionalProperties: item() };
  const declaredArray =
    designed.type === 'array' ||
    documented.type === 'array' ||
    (!isKnown(designed) && Array.isArray(field.initial));
  const onlyByEach = !declaredArray && !isKnown(designed) && (eachRules.length > 0 || field.rules.nestedEach);
  if (whole.type === 'array' || (!whole.type && (declaredArray || onlyByEach))) {
    const node: SchemaNode = {
      ...(documented.type === 'array' && documented),
      ...whole,
      type: 'array',
      items: item(),
    };
    delete node.minLength;
    const { type } = node.items as SchemaNode;
    if (node.uniqueItems && (type === undefined || type === 'object' || type === 'array')) {
      delete node.uniqueItems;
      node.description = sentences(node.description, 'Items must be unique');
    }
    // `each` also passes a lone value, which a type such as `string | string[]` means to allow.
    return onlyByEach && !whole.type ? { ...node, $notes: { lenient: true } } : node;
  }
  const rules = eachRules.length > 0 ? rulesNode(checks) : whole;
  const node = settle(rules, dynamic ? [] : [transformed, documented, designed]);
  const example = field.rules.nested ? {} : field.initial;
  if (isKnown(node) || example === undefined || (typeof example === 'object' && !field.rules.nested))
    return node;
  const guessed = typeOfValues([example]);
  return { ...node, type: guessed === 'integer' ? 'number' : guessed, $notes: { lenient: true } };
}
