import { publish } from '../model/publish.js';
import { allowedValues, alternatives, flatten, type SchemaNode, sentences } from '../model/schema-node.js';

const CONDITIONS = ['if', 'then', 'else', 'not', 'dependentRequired', 'dependentSchemas', 'dependencies'];

/** The node, its `$ref` target and its `allOf` members, all of which must match. */
function conjuncts(node: SchemaNode): SchemaNode[] {
  return [node, ...[...(node.$link ? [node.$link] : []), ...(node.allOf ?? [])].flatMap(conjuncts)];
}

function conditionOf(node: SchemaNode): string | undefined {
  const keywords = CONDITIONS.filter((keyword) => node[keyword] !== undefined);
  if (keywords.length === 0) return undefined;
  const condition = Object.fromEntries(keywords.map((keyword) => [keyword, node[keyword]]));
  return `The arguments must also fit ${JSON.stringify(publish(condition, false))}`;
}

/** `{kind: "card", number, note?}` */
function formOf({ properties = {}, required = [] }: SchemaNode): string {
  const fields = [...new Set([...Object.keys(properties), ...required])].map((name) => {
    const [only, ...more] = allowedValues(flatten(properties[name] ?? {})) ?? [];
    const value = only !== undefined && more.length === 0 ? `: ${JSON.stringify(only)}` : '';
    return `${name}${required.includes(name) ? '' : '?'}${value}`;
  });
  return `{${fields.join(', ')}}`;
}

/** Describes in words the unions and conditions at a schema's root, where clients refuse or remove such keywords. */
export function wholeObjectRules(root: SchemaNode): string | undefined {
  const all = conjuncts(root);
  const unions = all.map((node) => {
    const { anyOf, oneOf, properties, required } = node;
    const variants = alternatives({ anyOf, oneOf, properties, required }).filter(
      ({ type }) => type !== 'null',
    );
    const forms = [...new Set(variants.map(formOf))];
    const count = oneOf ? 'exactly one' : 'one';
    return forms.length > 1 && `The arguments must fit ${count} of these forms: ${forms.join(' or ')}`;
  });
  return sentences(...unions, ...all.map(conditionOf));
}
