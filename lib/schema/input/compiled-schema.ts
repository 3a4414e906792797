import { cached, isThenable } from '../../utils/values.js';
import { isBuiltInType, isDtoClass, typeNode } from '../dto/type-node.js';
import { link } from '../model/link.js';
import { Findings, MAX_PROBLEMS, type Path } from '../model/problems.js';
import { type SchemaNode, withNotes } from '../model/schema-node.js';
import { assertSchema, asStandardSchema, readStandardSchema } from '../model/standard-schema.js';
import type { Checked, Class, DeclaredSchema, JsonSchema } from '../model/types.js';
import { isTypeScriptType, readTypeScriptType, type TypeScriptType } from '../typescript/typescript-type.js';
import type { ArgumentDescriptor } from './argument-types.js';
import { DocumentedSchema } from './documented-schema.js';
import { dtoCheck } from './dto/dto-check.js';
import { dtoInput, dtoWarnings } from './dto/dto-input.js';
import { jsonSchemaValidator, type JsonSchemaValidator } from './json-schema-validator.js';
import { typedCopy } from './repair.js';
import { checkStandard } from './standard-check.js';
import { typeCheck } from './typescript-check.js';

/** A declared schema, of whatever kind. */
interface CompiledSchema {
  node: SchemaNode;
  warnings: string[];
  /** Present for a JSON Schema. */
  validator?: JsonSchemaValidator;
  check(value: unknown, path: Path): Checked | Promise<Checked>;
}

const validators = new WeakMap<JsonSchema, JsonSchemaValidator>();

function joinVerdicts(all: Checked[]): Checked {
  const problems = all.flatMap((checked) => (checked.ok ? [] : checked.problems));
  return problems.length > 0
    ? { ok: false, problems }
    : { ok: true, value: all.map((checked) => checked.ok && checked.value) };
}

function readList(item: CompiledSchema): CompiledSchema {
  return {
    node: { type: 'array', items: { $link: item.node } },
    warnings: item.warnings,
    validator: item.validator,
    check(value, path) {
      if (!Array.isArray(value)) {
        const findings = new Findings(path);
        findings.add('must be an array');
        return findings.verdict(value);
      }
      const all: (Checked | Promise<Checked>)[] = [];
      for (let index = 0, refused = 0; index < value.length && refused <= MAX_PROBLEMS; index++) {
        const checked = item.check(value[index], [...path, index]);
        if (!isThenable(checked) && !checked.ok) refused++;
        all.push(checked);
      }
      return all.some(isThenable)
        ? Promise.all(all.map(async (checked) => checked)).then(joinVerdicts)
        : joinVerdicts(all as Checked[]);
    },
  };
}

function readType(type: TypeScriptType, descriptor: ArgumentDescriptor): CompiledSchema {
  const dtos = new Map<Class, CompiledSchema>();
  const node = readTypeScriptType(type, (owner) => {
    // No pipe reaches a class inside another type, so none has a say in how it is read.
    const dto = cached(dtos, owner, () => compileSchema(owner, { ...descriptor, pipe: undefined }));
    return dto.node.$notes?.owner ? dto.node : withNotes(dto.node, { owner });
  });
  return {
    node,
    warnings: [...dtos.values()].flatMap(({ warnings }) => warnings),
    check: typeCheck(node, dtos, descriptor.source === 'arguments'),
  };
}

/** Reads what a parameter declares, as input from its source. */
export function compileSchema(
  declared: ArgumentDescriptor['declared'],
  descriptor: ArgumentDescriptor,
): CompiledSchema {
  if (declared instanceof DocumentedSchema) return declared;
  const many = Array.isArray(declared);
  const schema: unknown = many ? declared[0] : declared;
  assertSchema(schema);
  if (isTypeScriptType(schema)) return readType(schema, descriptor);
  const input = dtoInput(descriptor.source, descriptor.pipe);
  const standard = asStandardSchema(schema);

  if (!standard && isDtoClass(schema)) {
    const node = input.readClass(schema) ?? { type: 'object', properties: {}, $notes: { owner: schema } };
    return {
      node: many ? { type: 'array', items: { $link: node } } : node,
      warnings: dtoWarnings(schema, input),
      check: (value, path) => dtoCheck(input)(schema, value, path, many),
    };
  }
  if (isBuiltInType(schema)) {
    const node = typeNode(declared, input.readClass);
    return { node, warnings: [], check: (value) => ({ ok: true, value: typedCopy(node, value, true) }) };
  }
  if (many) return readList(compileSchema(schema as DeclaredSchema, descriptor));
  if (standard) {
    const node = readStandardSchema(standard, 'input');
    return {
      node,
      warnings: [],
      check: (value, path) => checkStandard(standard, node, value, path),
    };
  }
  const node = link(schema as JsonSchema);
  const validator = cached(validators, schema as JsonSchema, jsonSchemaValidator);
  return {
    node,
    validator,
    warnings: [],
    check(sent, path) {
      const findings = new Findings(path);
      const value = input.fromUrl ? typedCopy(node, sent, false) : sent;
      validator.check(value, findings);
      return findings.verdict(value);
    },
  };
}
