import { droppedFields } from './dto/dropped-fields.js';
import { dtoCheck } from './dto/dto-check.js';
import { dtoInput, isUrlSource, noteDeep } from './dto/dto-input.js';
import { isDtoClass, typeNode } from './dto/field-node.js';
import { flatObject } from './flat-object.js';
import { compileJsonSchema } from './json-schema.js';
import { ANY_KIND, isRecord, mapValues, typeOfValues } from './json.js';
import { link } from './link.js';
import { Findings, type Path } from './problems.js';
import { publish } from './publish.js';
import { copyJson, Repair } from './repair.js';
import { merge, withNotes, type SchemaNode } from './schema-node.js';
import { shapeOf } from './shape.js';
import { asStandardSchema, readStandardSchema, runStandardSchema } from './standard-schema.js';
import type {
  ArgumentPart,
  Checked,
  DeclaredSchema,
  JsonSchema,
  ObjectPart,
  PartPlan,
  ValuePart,
} from './types.js';
import { mustBe } from './wording.js';

/** A declared schema, of whatever kind. */
interface Reading {
  node: SchemaNode;
  /** Fields that lack a decorator. */
  dropped: string[];
  check(value: unknown, path: Path): Checked | Promise<Checked>;
}

/** A parameter as an object of arguments. */
export interface ReadPart {
  node: SchemaNode;
  dropped: string[];
  validate: PartPlan['validate'];
}

/** A typed copy of what a parameter received: a URL's strings as numbers and booleans, and dates revived if asked. */
function typed(node: SchemaNode, value: unknown, reviveDates: boolean): unknown {
  return new Repair('keep', reviveDates).mend(shapeOf(node), copyJson(value));
}

function readList(item: Reading): Reading {
  return {
    node: { type: 'array', items: { $link: item.node } },
    dropped: item.dropped,
    check(value, path) {
      const findings = new Findings(path);
      if (!Array.isArray(value)) return (findings.add('must be an array'), findings.verdict(value));
      const conclude = (all: Checked[]): Checked => {
        const problems = all.flatMap((checked) => (checked.ok ? [] : checked.problems));
        return problems.length > 0
          ? { ok: false, problems }
          : { ok: true, value: all.map((checked) => checked.ok && checked.value) };
      };
      const all = value.map((each, index) => item.check(each, [...path, index]));
      return all.some((checked) => checked instanceof Promise)
        ? Promise.all(all.map(async (checked) => checked)).then(conclude)
        : conclude(all as Checked[]);
    },
  };
}

function read(declared: DeclaredSchema | [DeclaredSchema], part: ArgumentPart): Reading {
  const many = Array.isArray(declared);
  const schema: unknown = many ? declared[0] : declared;
  if (typeof schema !== 'function' && !isRecord(schema)) {
    throw new Error(
      'it is not a class, a Standard Schema or a JSON Schema. If it is imported, look for a circular import.',
    );
  }
  const input = dtoInput(part.source, part.pipe);
  const standard = asStandardSchema(schema);

  if (!standard && isDtoClass(schema)) {
    const node = input.readClass(schema) ?? { type: 'object', properties: {}, $notes: { owner: schema } };
    return {
      node: many ? { type: 'array', items: { $link: node } } : node,
      dropped: droppedFields(schema, input),
      check: (value, path) => dtoCheck(input)(schema, value, path, many),
    };
  }
  if (!standard && typeof schema === 'function') {
    const node = typeNode(declared, input.readClass);
    return { node, dropped: [], check: (value) => ({ ok: true, value: typed(node, value, true) }) };
  }
  if (many) return readList(read(schema as DeclaredSchema, part));
  if (standard) {
    const node = readStandardSchema(standard, 'input');
    return {
      node,
      dropped: [],
      check: (value, path) => runStandardSchema(standard, typed(node, value, true), new Findings(path)),
    };
  }
  if (
    '_def' in schema ||
    '_zod' in schema ||
    Object.values(schema).some((field) => isRecord(field) && '~standard' in field)
  ) {
    throw new Error(
      'it is neither JSON Schema nor a Standard Schema. Give one schema, such as z.object({ … }) of Zod 4.',
    );
  }
  const node = link(schema as JsonSchema);
  const judge = compileJsonSchema(schema as JsonSchema);
  return {
    node,
    dropped: [],
    check(sent, path) {
      const findings = new Findings(path);
      const value = input.fromUrl ? typed(node, sent, false) : sent;
      judge(value, findings);
      return findings.verdict(value);
    },
  };
}

/** A URL has no null, and no difference between 5 and "5". */
const inUrl = (node: SchemaNode): SchemaNode =>
  withNotes(noteDeep(node, { digitsAreText: true }), { nullIsAbsent: true });

function readObjectPart(part: ObjectPart): ReadPart {
  const reading = read(part.declared, part);
  const node = flatObject(part.declared === Object ? { type: 'object' } : reading.node);
  if (!node) {
    throw new Error(
      'its schema is not of an object, so its fields cannot be arguments. Wrap it in one, or give the parameter a name.',
    );
  }
  if (isUrlSource(part.source)) node.properties = mapValues(node.properties ?? {}, inUrl);
  const isDto = node.$notes?.owner !== undefined;
  return {
    node,
    dropped: reading.dropped,
    validate: (value) => reading.check(isDto ? value : (value ?? {}), []),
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

function readValuePart(part: ValuePart): ReadPart {
  const { name, required, hints } = part;
  const reading = read(part.declared, part);
  // Another node may link back to the declared one, so it is linked to, not copied.
  const declared =
    reading.node.$notes?.name || reading.node.$notes?.owner ? { $link: reading.node } : reading.node;
  let node = hints ? withHints(declared, hints) : declared;
  const fromUrl = isUrlSource(part.source);
  if (fromUrl) node = inUrl(node);
  else if (!required && node.default !== undefined) node = withNotes(node, { nullIsAbsent: true });
  else if (!required && part.source === 'body') node = withNotes(node, { nullable: true });
  const object: SchemaNode = {
    type: 'object',
    properties: { [name]: node },
    required: required ? [name] : [],
  };
  const isBuiltInType = [part.declared]
    .flat()
    .every((type) => typeof type === 'function' && !isDtoClass(type) && !asStandardSchema(type));
  let judgeHints: ReturnType<typeof compileJsonSchema> | undefined;
  const hasLimits = hints !== undefined && !isSimple(hints);

  const validate: PartPlan['validate'] = (sent) => {
    const shape = shapeOf(node);
    const repair = new Repair('keep', false, [name]);
    if (sent === undefined && required)
      repair.add(shape.kinds === ANY_KIND ? 'is required' : `is required, ${mustBe(shape)}`);
    if (sent === undefined && (required || isBuiltInType || declared.$link?.$notes?.owner))
      return repair.verdict(sent);
    if (sent === undefined) return defaultOf(reading.check(sent, [name]));
    const value = repair.mend(shape, copyJson(sent));
    if (value === null && node.$notes?.nullable) return repair.verdict(value);
    if (hasLimits && repair.problems.length === 0) {
      judgeHints ??= compileJsonSchema(
        publish({ type: 'object', properties: { [name]: link(hints) } }, false),
      );
      repair.path.pop();
      judgeHints({ [name]: value }, repair);
    }
    if (repair.problems.length > 0) return repair.verdict(value);
    if (isBuiltInType)
      return { ok: true, value: shape.date || shape.items.date ? typed(node, value, true) : value };
    return reading.check(sent, [name]);
  };
  return { node: object, dropped: reading.dropped, validate };
}

/** An optional argument may be left out whatever its schema says, and then takes the schema's default if it has one. */
function defaultOf(checked: Checked | Promise<Checked>): Checked | Promise<Checked> {
  if (checked instanceof Promise) return checked.then(defaultOf);
  return checked.ok ? checked : { ok: true, value: undefined };
}

export function readPart(part: ArgumentPart): ReadPart {
  try {
    return part.kind === 'object' ? readObjectPart(part) : readValuePart(part);
  } catch (cause) {
    throw new Error(`${part.label}: ${(cause as Error).message}`, { cause });
  }
}
