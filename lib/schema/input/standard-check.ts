// A Standard Schema cannot be told to stop, and its library keeps about a kilobyte for each fault that it finds.
// So a value with faults enough to fill the heap is refused before the library is asked.
import { jsonSchemaValidator, type JsonSchemaValidator } from './json-schema-validator.js';
import { cached, holdsAtMost } from '../model/json.js';
import { Findings, MAX_PROBLEMS, type Path } from '../model/problems.js';
import { publish } from '../model/publish.js';
import { copyJson, Repair, typedCopy } from './repair.js';
import type { SchemaNode } from '../model/schema-node.js';
import { shapeOf } from '../model/shape.js';
import { runStandardSchema } from '../model/standard-schema.js';
import type { Checked, StandardSchema } from '../model/types.js';

/** Each `{}` in a list has as many faults as it has required fields. */
const OBJECTS_LEFT_TO_LIBRARY = 1000;
const VALUES_LEFT_TO_LIBRARY = 50_000;

const judges = new WeakMap<SchemaNode, JsonSchemaValidator>();

async function checkAsAdvertised(node: SchemaNode, sent: unknown, path: Path): Promise<Checked> {
  const validator = cached(judges, node, () => jsonSchemaValidator(publish(node, false)));
  const findings = new Findings([...path]);
  // Ajv refuses some patterns that a library takes, which must not cost a valid call its answer.
  await validator.prepare().then(
    () => validator.check(typedCopy(node, sent, false), findings),
    () => undefined,
  );
  return findings.verdict(sent);
}

export function checkStandard(
  schema: StandardSchema,
  node: SchemaNode,
  sent: unknown,
  path: Path,
): Checked | Promise<Checked> {
  const byLibrary = (): Checked | Promise<Checked> => {
    const repair = new Repair('keep', true, [...path]);
    repair.objectsUntilCounting = OBJECTS_LEFT_TO_LIBRARY;
    const value = repair.mend(shapeOf(node), copyJson(sent));
    return repair.missing > MAX_PROBLEMS
      ? repair.verdict(value)
      : runStandardSchema(schema, value, new Findings(path));
  };
  if (holdsAtMost(sent, VALUES_LEFT_TO_LIBRARY)) return byLibrary();
  return checkAsAdvertised(node, sent, path).then((checked) => (checked.ok ? byLibrary() : checked));
}
