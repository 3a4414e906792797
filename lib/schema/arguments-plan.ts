import { preparePart, readPart, type ReadPart } from './parts.js';
import { publish } from './publish.js';
import { Repair } from './repair.js';
import { merge, sentences, type SchemaNode } from './schema-node.js';
import { shapeOf, type Shape } from './shape.js';
import type { ArgumentPart, ArgumentsOptions, ArgumentsPlan } from './types.js';

type Part = ArgumentPart & ReadPart;

/** Lays the parts' fields side by side, refusing what would make an argument's owner unclear. */
function combine(parts: Part[]): SchemaNode {
  const owners = new Map<string, Part>();
  const fields = new Map<string, SchemaNode>();
  for (const part of parts) {
    for (const [name, field] of Object.entries(part.node.properties ?? {})) {
      const owner = owners.get(name);
      if (owner && !(owner.kind === 'value' && part.kind === 'value' && owner.source === part.source)) {
        throw new Error(
          `The argument "${name}" is claimed by both ${owner.label} and ${part.label}. Rename it in one of them, or leave it out with OmitType().`,
        );
      }
      if (name === '__proto__')
        throw new Error(`${part.label}: an argument cannot be named __proto__. Rename it.`);
      owners.set(name, part);
      const earlier = fields.get(name);
      fields.set(name, earlier ? merge(field, earlier) : field);
    }
  }
  const [open, alsoOpen] = parts.filter(({ node }) => node.additionalProperties);
  if (open && alsoOpen) {
    throw new Error(
      `Both ${open.label} and ${alsoOpen.label} take arguments of any name. Declare the fields of one of them.`,
    );
  }
  const [only, second] = parts;
  return {
    // Keywords about the whole object hold only while it is all of the arguments.
    ...(!second && only?.node),
    description: sentences(!second && only?.node.description, ...parts.map(({ rules }) => rules)),
    $notes: {},
    type: 'object',
    properties: Object.fromEntries(fields),
    required: [...new Set(parts.flatMap(({ node }) => node.required ?? []))],
    additionalProperties: open?.node.additionalProperties,
  };
}

/** The arguments as repair sees them where a part is a union: a field of another variant is then unknown. */
function withVariants(parts: Part[]): SchemaNode | undefined {
  const union = parts.find(({ variants }) => variants);
  const anyOf = union?.variants?.map((node) =>
    combine(parts.map((part) => (part === union ? { ...part, node } : part))),
  );
  return anyOf && { anyOf };
}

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
  const parts = declared.map((part): Part => ({ ...part, ...readPart(part) }));
  const root = combine(parts);
  const rejects = unknownArguments === 'reject';
  if (rejects) root.additionalProperties ??= false;
  let shape: Shape | undefined;

  return {
    schema: publish(root, rejects),
    parts: parts.map(({ node, validate }) => ({
      names: Object.keys(node.properties ?? {}),
      open: Boolean(node.additionalProperties),
      validate,
    })),
    warnings: parts
      .filter(({ dropped }) => dropped.length > 0)
      .map(
        ({ label, dropped }) =>
          `${label}: no caller can set ${dropped.join(', ')}, for want of a decorator. Add a class-validator one, such as @IsString() or @Allow(), or @Exclude() if that is meant.`,
      ),
    async prepare() {
      for (const part of parts) await preparePart(part);
    },
    repair(args) {
      const repair = new Repair(unknownArguments);
      repair.mend((shape ??= shapeOf(withVariants(parts) ?? root)), args);
      return { value: args, problems: repair.problems };
    },
  };
}
