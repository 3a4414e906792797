import { copyJson } from '../../utils/values.js';
import type { Path } from '../model/problems.js';
import type { SchemaNode } from '../model/schema-node.js';
import { shapeOf } from '../model/shape.js';
import type { Checked } from '../model/types.js';
import { Repair } from './repair.js';

/**
 * A schema that tells a model what to send to a route that validates its own input, such as one from Swagger.
 * Types and required fields are checked. Limits are left to the route, as they are for a REST client.
 */
export class DocumentedSchema {
  constructor(
    readonly node: SchemaNode,
    readonly warnings: string[] = [],
  ) {}

  check(value: unknown, path: Path): Checked {
    const repair = new Repair('keep', false, [...path]);
    repair.objectsUntilCounting = 0;
    return repair.verdict(repair.coerce(shapeOf(this.node), copyJson(value)));
  }
}
