import ts from 'typescript';
import type { TypeSchema } from '../schema/typescript/emitted.js';

const { TypeFlags } = ts;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** As in the compiler, a placeholder ends at the first match of the text after it. So matching takes linear time. */
function templateSchema({ texts, types }: ts.TemplateLiteralType): TypeSchema | undefined {
  let form = texts[0]!;
  let pattern = escapeRegExp(form);
  for (const [at, { flags }] of types.entries()) {
    const isNumber = flags & TypeFlags.Number;
    const isLast = at === types.length - 1;
    const next = escapeRegExp(texts[at + 1]!);
    if (!(flags & (TypeFlags.String | TypeFlags.Number)) || (!next && !isLast)) return undefined;
    form += `{${isNumber ? 'number' : 'text'}}${texts[at + 1]}`;
    pattern += (isNumber ? '-?\\d+(?:\\.\\d+)?' : isLast ? '[^]*' : `(?:(?!${next})[^])*`) + next;
  }
  return { type: 'string', $template: [form, `^${pattern}$`] };
}

/** Returns undefined for a type that is no scalar, or one that JSON cannot express. */
export function scalarSchema(checker: ts.TypeChecker, type: ts.Type): TypeSchema | undefined {
  const { flags } = type;
  if (type.isStringLiteral() || type.isNumberLiteral())
    return { type: typeof type.value, enum: [type.value] };
  if (flags & TypeFlags.BooleanLiteral)
    return { type: 'boolean', enum: [checker.typeToString(type) === 'true'] };
  if (flags & TypeFlags.String) return { type: 'string' };
  if (flags & TypeFlags.Number) return { type: 'number' };
  if (flags & TypeFlags.BigInt) return { $builtIn: 'BigInt' };
  if (flags & TypeFlags.Null) return { type: 'null' };
  if (flags & TypeFlags.TemplateLiteral) return templateSchema(type as ts.TemplateLiteralType);
  return undefined;
}

/** Joins the members of a union: literals of one type become an `enum`, and `null` becomes `nullable`. */
export function unionSchema(members: TypeSchema[]): TypeSchema {
  const literals = new Map<string | undefined, TypeSchema>();
  const anyOf: TypeSchema[] = [];
  for (const member of members.filter(({ type }) => type !== 'null')) {
    const known = member.enum && literals.get(member.type);
    if (known) known.enum = [...new Set([...known.enum!, ...member.enum!])];
    else anyOf.push(member);
    if (member.enum && !known) literals.set(member.type, member);
  }
  const flags = literals.get('boolean');
  if (flags?.enum?.length === 2) delete flags.enum;
  const schema = anyOf.length > 1 ? { anyOf } : anyOf[0];
  if (!schema) return { type: 'null' };
  return members.some(({ type }) => type === 'null') ? { ...schema, nullable: true } : schema;
}
