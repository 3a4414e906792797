import { cached } from '../json.js';
import type { SchemaNode } from '../schema-node.js';
import type { Class } from '../types.js';
import type { ClassReader } from './type-node.js';
import { isDecorated } from './fields.js';

export interface NamedField {
  name: string;
  required: boolean;
  /** Called once the class has a node, which the field may then link back to. */
  node(): SchemaNode;
}

/** Makes a reader that builds one node per class (and per tag of it), however often the class is met. */
export function classReader(fieldsOf: (target: Class) => NamedField[]): ClassReader {
  let nodes = new WeakMap<Class, Map<string, SchemaNode | null>>();
  return (target, tag) => {
    const variants = cached(nodes, target, () => new Map<string, SchemaNode | null>());
    const key = tag ? JSON.stringify(tag) : '';
    if (variants.has(key)) return variants.get(key) ?? undefined;

    const fields = fieldsOf(target).filter(({ name }) => name !== tag?.property);
    if (tag)
      fields.unshift({
        name: tag.property,
        required: true,
        node: () => ({ type: typeof tag.name, enum: [tag.name] }),
      });
    const required = fields.filter((field) => field.required).map(({ name }) => name);
    const node: SchemaNode = { type: 'object', $notes: { name: target.name, owner: target } };
    variants.set(key, fields.length > 0 || isDecorated(target) ? node : null);
    try {
      node.properties = Object.fromEntries(fields.map((field) => [field.name, field.node()]));
    } catch (error) {
      // Other classes may link to this node already, and it will never have its fields.
      nodes = new WeakMap();
      throw error;
    }
    if (required.length > 0) node.required = required;
    return variants.get(key) ?? undefined;
  };
}
