// A Standard Schema cannot stop at the first issue, and its library keeps about a kilobyte for each. So a value with
// enough issues to fill the heap is refused before the library sees it.
import { hasAtMost } from '../../utils/json-limits.js';
import { cached, copyJson } from '../../utils/values.js';
import { Findings, MAX_PROBLEMS, type Path } from '../model/problems.js';
import { publish } from '../model/publish.js';
import type { SchemaNode } from '../model/schema-node.js';
import { shapeOf } from '../model/shape.js';
import { pathOfIssue, runStandardSchema, validateStandard } from '../model/standard-schema.js';
import type { Checked, StandardSchema } from '../model/types.js';
import { jsonSchemaValidator, type JsonSchemaValidator } from './json-schema-validator.js';
import { Repair, typedCopy } from './repair.js';
import { slices } from './slices.js';

/** Past this many objects, repair checks required fields itself: each `{}` costs the library an issue for every one. */
const OBJECTS_LEFT_TO_LIBRARY = 1000;
const VALUES_LEFT_TO_LIBRARY = 50_000;
/** Past this, one issue for each value would take over 100 MB. */
const VALUES_VALIDATED_WHOLE = 65_000;
const MAX_ISSUES = 10_000;

export const isHuge = (value: unknown): boolean => !hasAtMost(value, VALUES_LEFT_TO_LIBRARY);

const validators = new WeakMap<SchemaNode, JsonSchemaValidator>();

async function checkAsAdvertised(node: SchemaNode, sent: unknown, path: Path): Promise<Checked> {
  const validator = cached(validators, node, () => jsonSchemaValidator(publish(node, false)));
  const findings = new Findings([...path]);
  // Ajv refuses some patterns that a library takes, which must not cost a valid call its answer.
  await validator.prepare().then(
    () => validator.check(typedCopy(node, sent, false), findings),
    () => undefined,
  );
  return findings.verdict(sent);
}

/** A refinement is not in the JSON Schema, so the library runs on slices until it has found too many issues. */
async function checkInSlices(schema: StandardSchema, value: unknown, path: Path): Promise<Checked> {
  const findings = new Findings();
  let count = 0;
  for (const slice of slices(value)) {
    // A refinement of the whole object may throw on a slice of it.
    const outcome = await (async () => validateStandard(schema, slice.value))().catch(() => undefined);
    for (const issue of outcome?.issues ?? []) {
      const at = slice.locate(pathOfIssue(issue));
      if (!at) continue;
      findings.add(issue.message, [...path, ...at]);
      if (++count > MAX_ISSUES) return findings.verdict(value);
    }
  }
  return runStandardSchema(schema, value, new Findings(path));
}

export function checkStandard(
  schema: StandardSchema,
  node: SchemaNode,
  sent: unknown,
  path: Path,
): Checked | Promise<Checked> {
  const huge = isHuge(sent);
  const byLibrary = (): Checked | Promise<Checked> => {
    const repair = new Repair('keep', true, [...path]);
    repair.objectsUntilCounting = OBJECTS_LEFT_TO_LIBRARY;
    const value = repair.coerce(shapeOf(node), copyJson(sent));
    if (repair.missing > MAX_PROBLEMS) return repair.verdict(value);
    return huge && !hasAtMost(value, VALUES_VALIDATED_WHOLE)
      ? checkInSlices(schema, value, path)
      : runStandardSchema(schema, value, new Findings(path));
  };
  if (!huge) return byLibrary();
  return checkAsAdvertised(node, sent, path).then((checked) => (checked.ok ? byLibrary() : checked));
}
