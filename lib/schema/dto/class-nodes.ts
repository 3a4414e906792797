import { cached, setOwn } from '../../utils/values.js';
import type { SchemaNode } from '../model/schema-node.js';
import type { Class } from '../model/types.js';
import { isDecorated } from './fields.js';
import type { ClassReader, Tag } from './type-node.js';

interface NamedField {
  name: string;
  required: boolean;
  /** Called once the class has a node, which the field may then link back to. */
  node(): SchemaNode;
}

const objectNode = (owner: Class): SchemaNode => ({ type: 'object', $notes: { name: owner.name, owner } });

/** Makes a reader that builds one node per class (and per tag of it), however often the class is met. */
export function classReader(fieldsOf: (target: Class) => NamedField[]): ClassReader {
  let untagged = new WeakMap<Class, SchemaNode | null>();
  let tagged = new WeakMap<Class, Map<string, SchemaNode>>();

  const fill = (node: SchemaNode, fields: NamedField[]): SchemaNode => {
    const properties: Record<string, SchemaNode> = {};
    const required: string[] = [];
    try {
      for (const field of fields) {
        setOwn(properties, field.name, field.node());
        if (field.required) required.push(field.name);
      }
    } catch (error) {
      // Other classes may link to this node already, and it will never have its fields.
      untagged = new WeakMap();
      tagged = new WeakMap();
      throw error;
    }
    node.properties = properties;
    if (required.length > 0) node.required = required;
    return node;
  };

  const readVariant = (target: Class, tag: Tag): SchemaNode => {
    const variants = cached(tagged, target, () => new Map<string, SchemaNode>());
    const key = JSON.stringify(tag);
    const known = variants.get(key);
    if (known) return known;
    const node = objectNode(target);
    variants.set(key, node);
    const tagField = {
      name: tag.property,
      required: true,
      node: () => ({ type: typeof tag.name, enum: [tag.name] }),
    };
    return fill(node, [tagField, ...fieldsOf(target).filter(({ name }) => name !== tag.property)]);
  };

  return (target, tag) => {
    if (tag) return readVariant(target, tag);
    const known = untagged.get(target);
    if (known !== undefined) return known ?? undefined;
    const fields = fieldsOf(target);
    const node = fields.length > 0 || isDecorated(target) ? objectNode(target) : null;
    untagged.set(target, node);
    return node ? fill(node, fields) : undefined;
  };
}
