import { attempt, isRecord, mapValues, typeOfValues } from '../json.js';
import { sentences, type SchemaNode } from '../schema-node.js';
import { DATE_NODE } from '../standard-schema.js';
import type { Class, JsonObject } from '../types.js';
import type { Field } from './fields.js';
import { keywordsOf, tell } from './rule-keywords.js';
import type { Rule } from './rules.js';
import { enumValues, resolveLazy } from './swagger-metadata.js';
import { discriminatorOf, fixedType } from './transformer-metadata.js';

/** Gives the node of a nested class, as a variant if it has a tag; or nothing, if it has no fields to read. */
export type ClassReader = (target: Class, tag?: { property: string; name: string }) => SchemaNode | undefined;

const BUILT_IN_TYPES = new Map<unknown, SchemaNode>([
  [String, { type: 'string' }],
  [Number, { type: 'number' }],
  [Boolean, { type: 'boolean' }],
  [BigInt, { type: ['string', 'integer'] }],
  [Date, DATE_NODE],
  [Array, { type: 'array' }],
  [Set, { type: 'array' }],
  [Map, { type: 'object' }],
  ...[Object, Function, Promise, Symbol, Buffer].map((type): [unknown, SchemaNode] => [type, {}]),
  ...['string', 'number', 'integer', 'boolean', 'array', 'object'].map((type): [unknown, SchemaNode] => [
    type,
    { type },
  ]),
]);

export const isDtoClass = (type: unknown): type is Class =>
  typeof type === 'function' && type.prototype !== undefined && !BUILT_IN_TYPES.has(type);

/** The node for a type as TypeScript or Swagger names one. It is empty where the type says nothing. */
export function typeNode(type: unknown, readClass: ClassReader): SchemaNode {
  if (Array.isArray(type)) return { type: 'array', items: typeNode(resolveLazy(type[0]), readClass) };
  const $link = isDtoClass(type) ? readClass(type) : undefined;
  return $link ? { $link } : { ...BUILT_IN_TYPES.get(type) };
}

/** The classes that a field, or each of its items, may hold. */
export function classesOf({ type, designType, swagger }: Field): Class[] {
  const variants = discriminatorOf(type)?.subTypes.map(({ value }) => value);
  const documented = [resolveLazy(swagger?.type)].flat();
  return variants ?? [fixedType(type), ...documented, designType].filter(isDtoClass).slice(0, 1);
}

const isKnown = (node: SchemaNode): boolean => Boolean(node.type ?? node.$link ?? node.anyOf);

const SWAGGER_KEYWORDS = new Set(
  `format pattern minimum maximum minLength maxLength minItems maxItems uniqueItems multipleOf minProperties
   maxProperties`.split(/\s+/),
);

/** The type and limits that Swagger's options give. References by name cannot be followed, so say nothing. */
function swaggerNode(options: JsonObject, readClass: ClassReader): SchemaNode {
  const nested = (schema: unknown): SchemaNode => (isRecord(schema) ? swaggerNode(schema, readClass) : {});
  const type = resolveLazy(options.type);
  let node = typeNode(type, readClass);
  const values = enumValues(options.enum);
  if (values?.length) {
    const listed = { type: typeOfValues(values), enum: values };
    node = node.type === 'array' ? { type: 'array', items: listed } : listed;
  }
  if (isRecord(options.items)) node = { type: 'array', items: nested(options.items) };
  const properties = options.properties ?? (isRecord(type) ? type : undefined);
  if (isRecord(properties) && Object.values(properties).every(isRecord)) {
    node = { type: 'object', properties: mapValues(properties, nested), additionalProperties: true };
    node.properties = mapValues(node.properties ?? {}, (field) => ({
      ...field,
      $notes: { ...field.$notes, nullable: true },
    }));
  }
  if (isRecord(options.additionalProperties)) {
    node = { ...node, type: 'object', additionalProperties: nested(options.additionalProperties) };
  }
  const union = options.oneOf ?? options.anyOf;
  if (Array.isArray(union)) node = union.map(nested).every(isKnown) ? { anyOf: union.map(nested) } : {};
  if (options.isArray && node.type !== 'array') node = { type: 'array', items: node };

  for (const keyword of Object.keys(options).filter((key) => SWAGGER_KEYWORDS.has(key))) {
    const holder = isRecord(node.items) && !keyword.endsWith('Items') ? node.items : node;
    // OpenAPI 3.0 marks a bound as exclusive with a flag beside it.
    const exclusive = `exclusiveM${keyword.slice(1)}`;
    holder[options[exclusive] === true ? exclusive : keyword] = options[keyword];
  }
  return node;
}

/** What several rules say together. */
function rulesNode(rules: Rule[]): SchemaNode {
  const node: SchemaNode = {};
  // Decorators run from the bottom up, and a description reads better as it was written.
  for (const rule of rules.toReversed()) {
    const { told, description, ...keywords } = rule.validateIf
      ? { told: true, description: undefined }
      : keywordsOf(rule);
    const sentence = sentences(description, told && tell(rule));
    node.description = sentences(
      node.description,
      sentence && rule.validateIf ? `In some cases: ${sentence}` : sentence,
    );
    for (const [keyword, value] of Object.entries(keywords)) {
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

/** Lays what the rules say over the first declaration that agrees with them. The rules are what is enforced. */
function settle(rules: SchemaNode, declarations: SchemaNode[]): SchemaNode {
  const agreeing = declarations.filter((node) => isKnown(node) && (!rules.type || typesAgree(rules, node)));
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
    const items = [transformed, documented.items]
      .filter(isRecord)
      .filter((node) => node.type !== 'array' || node !== transformed);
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

/** What Swagger's options tell a reader. */
export function annotations({ swagger = {} }: Field): SchemaNode {
  const { title, description, deprecated, example, examples } = swagger;
  const shown = Array.isArray(examples) ? examples : example === undefined ? undefined : [example];
  return {
    title,
    description: typeof description === 'string' ? description : undefined,
    deprecated: deprecated === true || undefined,
    examples: shown && attempt((): unknown => JSON.parse(JSON.stringify(shown))),
  };
}
