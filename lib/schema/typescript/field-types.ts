import { isRecord } from '../../utils/values.js';
import { isKnown } from '../dto/type-node.js';
import { flatten, merge, type SchemaNode } from '../model/schema-node.js';

/** Adds what a field's TypeScript type says to what its decorators say. Where they disagree, the decorators win. */
export function withWrittenType(decorated: SchemaNode, written: SchemaNode): SchemaNode {
  const isGuessed = decorated.$notes?.lenient === true && decorated.type !== 'array';
  if (isGuessed || !isKnown(decorated)) {
    const { type: _guess, $notes: _notes, ...keywords } = decorated;
    return isKnown(written) ? merge(written, keywords) : decorated;
  }
  if (decorated.$link || decorated.anyOf || decorated.properties || decorated.additionalProperties)
    return decorated;
  const { type } = flatten(written);
  if (type !== (decorated.type === 'integer' ? 'number' : decorated.type) || written.$notes?.date)
    return decorated;
  const node = merge(written, decorated);
  if (written.$link) delete node.type;
  if (isRecord(decorated.items) && isRecord(written.items))
    node.items = withWrittenType(decorated.items, written.items);
  return node;
}
