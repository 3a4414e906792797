import type { Findings } from '../model/problems.js';
import type { JsonSchema } from '../model/types.js';

export interface JsonSchemaValidator {
  /** Must have ended before the first `check`. Rejects if the document is not a JSON Schema. */
  prepare: () => Promise<void>;
  check: (value: unknown, findings: Findings) => void;
}

/** Validates against a JSON Schema. Ajv is slow to load and most apps have no such schema, so it is loaded on demand. */
export function jsonSchemaValidator(document: JsonSchema): JsonSchemaValidator {
  let compiled: JsonSchemaValidator['check'] | undefined;
  return {
    async prepare() {
      compiled ??= (await import('./ajv.js')).compileJsonSchema(document);
    },
    check(value, findings) {
      if (!compiled) throw new Error('A JSON Schema was used before it was prepared.');
      compiled(value, findings);
    },
  };
}
