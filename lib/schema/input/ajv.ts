import { Ajv, type FuncKeywordDefinition, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { canonicalJson, isRecord } from '../../utils/values.js';
import { report } from './ajv-problems.js';
import { cached, holdsAtMost, mapValues } from '../model/json.js';
import { link } from '../model/link.js';
import type { Findings } from '../model/problems.js';
import { publish } from '../model/publish.js';
import { allowedValues, mapChildren, type SchemaNode } from '../model/schema-node.js';
import type { JsonSchema } from '../model/types.js';

// Schemas of different tools may share an `$id`, and may carry keywords such as `x-mcp-header`.
const OPTIONS: Options = { strict: false, logger: false, addUsedSchema: false, formats: fullFormats };

/** Ajv's own compares each item with every other, which on a long list would hold up the process for minutes. */
const UNIQUE_ITEMS: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  errors: false,
  error: { message: 'must not have duplicate items' },
  validate(wanted: boolean, items: unknown[]) {
    if (!wanted) return true;
    const scalars = new Set();
    const containers = new Set<string>();
    for (const item of items) {
      if (typeof item === 'object') containers.add(canonicalJson(item));
      else scalars.add(item);
    }
    return scalars.size + containers.size === items.length;
  },
};

const instances = new Map<string, Ajv>();

function compile({ $schema, ...schema }: JsonSchema, allErrors: boolean): ValidateFunction {
  const Dialect = typeof $schema === 'string' && /draft-0\d/.test($schema) ? Ajv : Ajv2020;
  const ajv = cached(instances, `${Dialect.name} ${allErrors}`, () =>
    new Dialect({ ...OPTIONS, allErrors, validateSchema: !allErrors })
      .removeKeyword('uniqueItems')
      .addKeyword(UNIQUE_ITEMS),
  );
  // An `$async` schema would answer with a promise, which passes for true.
  return ajv.compile({ ...schema, $async: false });
}

/** Fields are judged in order, so a union's wrong form is then left at its tag, before any descent into it. */
function tagsFirst(schema: SchemaNode): SchemaNode {
  const copy = mapChildren(schema, tagsFirst);
  for (const keyword of ['$defs', 'definitions']) {
    const held = copy[keyword];
    if (isRecord(held)) copy[keyword] = mapValues(held, (each) => (isRecord(each) ? tagsFirst(each) : each));
  }
  if (!isRecord(copy.properties)) return copy;
  const tags = Object.entries(copy.properties).filter(([, field]) => isRecord(field) && allowedValues(field));
  return { ...copy, properties: { ...Object.fromEntries(tags), ...copy.properties } };
}

/** To list every fault, Ajv walks each form of a union to its end: here, twice as often at each level. */
function hasRecursiveUnion(document: JsonSchema): boolean {
  return /"(any|one)Of"/.test(JSON.stringify(publish(link(document), false).$defs ?? {}));
}

/** Ajv keeps an object for each fault, so a list of them all could fill the heap. */
const MAX_EXPLAINED_VALUES = 2000;

/**
 * Compiles a JSON Schema into a check that adds what is wrong to `findings`: every fault where that is cheap, and
 * else the first. Throws if it is not a JSON Schema.
 */
export function compileJsonSchema(document: JsonSchema): (value: unknown, findings: Findings) => void {
  const untilFirstFault = compile(tagsFirst(document), false);
  let thorough: ValidateFunction | undefined;
  return (value, findings) => {
    if (untilFirstFault(value)) return;
    thorough ??= hasRecursiveUnion(document) ? untilFirstFault : compile(document, true);
    const { errors } =
      holdsAtMost(value, MAX_EXPLAINED_VALUES) && !thorough(value) ? thorough : untilFirstFault;
    report(errors ?? [], value, findings);
  };
}
