import { preparePart, readPart, type ReadPart } from './argument-descriptors.js';
import { publish } from '../model/publish.js';
import { Repair } from './repair.js';
import { merge, sentences, type SchemaNode } from '../model/schema-node.js';
import { shapeOf, type Shape } from '../model/shape.js';
import type { ArgumentPart, ArgumentsOptions, ArgumentsPlan } from '../model/types.js';

/** Two parameters may take one argument, as in `@Param('id') id` twice. */
const mayShare = (one: ArgumentPart, other: ArgumentPart): boolean =>
  one.kind === 'value' && other.kind === 'value' && one.source === other.source;

const namesOf = ({ node }: ReadPart): string[] => Object.keys(node.properties ?? {});

/** Lays the parts' fields side by side, refusing what would make an argument's owner unclear. */
function fieldsSideBySide(parts: ReadPart[]): Record<string, SchemaNode> {
  const fields: Record<string, SchemaNode> = {};
  for (const {
    part,
    node: { properties = {} },
  } of parts) {
    for (const name of Object.keys(properties)) {
      if (name === '__proto__')
        throw new Error(`${part.label}: an argument cannot be named __proto__. Rename it.`);
      let field = properties[name] as SchemaNode;
      if (Object.hasOwn(fields, name)) {
        const owner = (parts.find((earlier) => namesOf(earlier).includes(name)) as ReadPart).part;
        if (!mayShare(owner, part)) {
          throw new Error(
            `The argument "${name}" is claimed by both ${owner.label} and ${part.label}. Rename it in one of them, or leave it out with OmitType().`,
          );
        }
        field = merge(field, fields[name] as SchemaNode);
      }
      fields[name] = field;
    }
  }
  return fields;
}

function combine(parts: ReadPart[]): SchemaNode {
  const properties = fieldsSideBySide(parts);
  const [open, alsoOpen] = parts.filter(({ node }) => node.additionalProperties);
  if (open && alsoOpen) {
    throw new Error(
      `Both ${open.part.label} and ${alsoOpen.part.label} take arguments of any name. Declare the fields of one of them.`,
    );
  }
  // Keywords about the whole object hold only while it is all of the arguments.
  const whole = parts.length === 1 ? parts[0]?.node : undefined;
  return Object.assign({}, whole, {
    description: sentences(whole?.description, ...parts.map(({ rules }) => rules)),
    $notes: {},
    type: 'object',
    properties,
    required: [...new Set(parts.flatMap(({ node }) => node.required ?? []))],
    additionalProperties: open?.node.additionalProperties,
  });
}

/** The arguments as repair sees them where a part is a union: a field of another variant is then unknown. */
function withVariants(parts: ReadPart[]): SchemaNode | undefined {
  const union = parts.find(({ variants }) => variants);
  const anyOf = union?.variants?.map((node) =>
    combine(parts.map((part) => (part === union ? { ...part, node } : part))),
  );
  return anyOf && { anyOf };
}

/**
 * The names of one part's arguments. Planning the same object later does not read it again.
 *
 * @example argumentNames({ kind: 'object', source: 'body', label: '@Body() CarDto', declared: CarDto }) // ['brand']
 */
export const argumentNames = (part: ArgumentPart): string[] => namesOf(readPart(part));

/**
 * Describes a method's parameters as one flat object of arguments, with the means to repair and validate them.
 * Throws, naming the part and the fix, on a mistake in the declarations.
 *
 * @example
 * planArguments([{ kind: 'object', source: 'body', label: '@Body() CarDto', declared: CarDto }], {
 *   unknownArguments: 'reject',
 * });
 */
export function planArguments(
  declared: ArgumentPart[],
  { unknownArguments }: ArgumentsOptions,
): ArgumentsPlan {
  const parts = declared.map(readPart);
  const root = combine(parts);
  const rejects = unknownArguments === 'reject';
  if (rejects) root.additionalProperties ??= false;
  let shape: Shape | undefined;

  return {
    schema: publish(root, rejects),
    parts: parts.map((part) => ({
      names: namesOf(part),
      open: Boolean(part.node.additionalProperties),
      validate: part.validate,
    })),
    warnings: parts.flatMap(({ part, warnings }) => warnings.map((warning) => `${part.label}: ${warning}`)),
    async prepare() {
      for (const part of parts) if (part.judges.length > 0) await preparePart(part);
    },
    repair(args) {
      const repair = new Repair(unknownArguments);
      repair.mend((shape ??= shapeOf(withVariants(parts) ?? root)), args);
      return { value: args, problems: repair.problems };
    },
  };
}
