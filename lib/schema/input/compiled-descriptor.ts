import { checkAt } from '../../utils/boot-error.js';
import { cached, copyJson, isRecord, mapValues } from '../../utils/values.js';
import { isBuiltInType } from '../dto/type-node.js';
import { flatObject } from '../model/flat-object.js';
import { ANY_KIND, typeOfValues } from '../model/json.js';
import { link } from '../model/link.js';
import { publish } from '../model/publish.js';
import { alternatives, merge, noteDeep, type SchemaNode, withNotes } from '../model/schema-node.js';
import { shapeOf } from '../model/shape.js';
import type { Checked, JsonSchema } from '../model/types.js';
import { mustBe } from '../model/wording.js';
import type {
  ArgumentDescriptor,
  ArgumentPlan,
  ObjectDescriptor,
  ValueDescriptor,
} from './argument-types.js';
import { compileSchema } from './compiled-schema.js';
import { isUrlSource } from './dto/dto-input.js';
import { jsonSchemaValidator, type JsonSchemaValidator } from './json-schema-validator.js';
import { Repair, typedCopy } from './repair.js';
import { wholeObjectRules } from './whole-object-rules.js';

/** A parameter as an object of arguments. */
export interface CompiledDescriptor {
  descriptor: ArgumentDescriptor;
  node: SchemaNode;
  /** The variants that were merged into `node`, if the parameter is a union. */
  variants?: SchemaNode[];
  /** What the schema demands of the object as a whole, in words. */
  rules?: string;
  warnings: string[];
  validators: JsonSchemaValidator[];
  validate: ArgumentPlan['validate'];
}

/** A URL has no null, and no difference between 5 and "5". */
const inUrl = (node: SchemaNode): SchemaNode =>
  withNotes(noteDeep(node, { scalarsAreText: true }), { nullIsAbsent: true, inUrl: true });

function compileObject(descriptor: ObjectDescriptor): CompiledDescriptor {
  const compiled = compileSchema(descriptor.declared, descriptor);
  const node = flatObject(descriptor.declared === Object ? { type: 'object' } : compiled.node);
  if (!node) {
    throw new Error(
      'its schema is not of an object, so its fields cannot be arguments. Wrap it in one, or give the parameter a name.',
    );
  }
  const sourced = (object: SchemaNode): SchemaNode =>
    isUrlSource(descriptor.source)
      ? { ...object, properties: mapValues(object.properties ?? {}, inUrl) }
      : object;
  const variants = (node === compiled.node ? [] : alternatives(compiled.node))
    .map(flatObject)
    .filter((variant) => variant !== undefined);
  const isDto = node.$notes?.owner !== undefined;
  return {
    descriptor,
    node: sourced(node),
    variants: variants.length > 1 ? variants.map(sourced) : undefined,
    rules: isDto ? undefined : wholeObjectRules(compiled.node),
    warnings: compiled.warnings,
    validators: compiled.validator ? [compiled.validator] : [],
    validate: (value) => compiled.check(isDto ? value : (value ?? {}), []),
  };
}

/** The keywords that repair checks, and those that check nothing. Any other needs Ajv. */
const SIMPLE_HINTS = /^(type|enum|description|title|default|examples?|deprecated|nullable|x-.*)$/;

function isSimple(hints: JsonSchema): boolean {
  return Object.entries(hints).every(
    ([key, value]) => SIMPLE_HINTS.test(key) || (key === 'items' && isRecord(value) && isSimple(value)),
  );
}

function withHints(declared: SchemaNode, hints: JsonSchema): SchemaNode {
  const hinted = link(hints);
  const node = merge(declared, hinted);
  if (isRecord(declared.items) && isRecord(hinted.items)) node.items = merge(declared.items, hinted.items);
  // An enum of numbers on a parameter that the compiler recorded as a string, say.
  if (hinted.enum && !hinted.type) node.type = typeOfValues(hinted.enum);
  return node;
}

function compileValue(descriptor: ValueDescriptor): CompiledDescriptor {
  const { name, required, hints } = descriptor;
  const compiled = compileSchema(descriptor.declared, descriptor);
  const isDto = compiled.node.$notes?.owner !== undefined;
  const declared = isDto ? { $link: compiled.node } : compiled.node;
  let node = hints ? withHints(declared, hints) : declared;
  const fromUrl = isUrlSource(descriptor.source);
  if (fromUrl) node = inUrl(node);
  else if (!required && node.default !== undefined) node = withNotes(node, { nullIsAbsent: true });
  else if (!required && descriptor.source === 'body' && !node.$notes?.nullIsAbsent)
    node = withNotes(node, { nullable: true });
  const object: SchemaNode = {
    type: 'object',
    properties: { [name]: node },
    required: required ? [name] : [],
  };
  const type = Array.isArray(descriptor.declared) ? descriptor.declared[0] : descriptor.declared;
  const isBuiltIn = isBuiltInType(type);
  const limits =
    hints && !isSimple(hints)
      ? jsonSchemaValidator(publish({ type: 'object', properties: { [name]: link(hints) } }, false))
      : undefined;

  const validate: ArgumentPlan['validate'] = (sent) => {
    const shape = shapeOf(node);
    const repair = new Repair('keep', false, [name]);
    if (sent === undefined && required)
      repair.add(shape.kinds === ANY_KIND ? 'is required' : `is required, ${mustBe(shape)}`);
    if (sent === undefined && (required || isBuiltIn || isDto)) return repair.verdict(sent);
    if (sent === undefined) return defaultOf(compiled.check(sent, [name]));
    const value = repair.coerce(shape, copyJson(sent));
    if (value === null && node.$notes?.nullable) return repair.verdict(value);
    if (limits && repair.problems.length === 0) {
      repair.path.pop();
      limits.check({ [name]: value }, repair);
    }
    if (repair.problems.length > 0) return repair.verdict(value);
    const revives = [shape, shape.items].some(({ date, bigint }) => date || bigint);
    if (isBuiltIn) return { ok: true, value: revives ? typedCopy(node, value, true) : value };
    return compiled.check(sent, [name]);
  };
  return {
    descriptor,
    node: object,
    warnings: compiled.warnings,
    validators: [compiled.validator, limits].filter((validator) => validator !== undefined),
    validate,
  };
}

/** An optional argument may be left out whatever its schema says, and then takes the schema's default if it has one. */
function defaultOf(checked: Checked | Promise<Checked>): Checked | Promise<Checked> {
  if (checked instanceof Promise) return checked.then(defaultOf);
  return checked.ok ? checked : { ok: true, value: undefined };
}

const compiledDescriptors = new WeakMap<ArgumentDescriptor, CompiledDescriptor>();

/** A descriptor is compiled once, though it may be asked for its names before it is planned. */
export function compileDescriptor(descriptor: ArgumentDescriptor): CompiledDescriptor {
  const compile = (): CompiledDescriptor =>
    descriptor.kind === 'object' ? compileObject(descriptor) : compileValue(descriptor);
  return cached(compiledDescriptors, descriptor, () => checkAt(descriptor.label, compile));
}
