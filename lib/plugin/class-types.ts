import ts from 'typescript';
import type { ClassTypes, MethodTypes, TypedValue, TypeSchema } from '../schema/typescript/emitted.js';
import type { ClassReferences } from './class-references.js';
import {
  decoratorNames,
  decoratorsOf,
  defaultOf,
  docComment,
  hasDecorator,
  isDto,
  isFromPackage,
  isOnPrototype,
  isOptional,
  isPublic,
  membersOf,
  placeOf,
} from './declarations.js';
import { TypeWalker } from './type-walker.js';

const OURS = /^Mcp(Tool|Resource|Prompt)$/;
const ROUTES = /^(Get|Post|Put|Patch|Delete|Head|Options|Search|All)$/;
const ARGUMENTS = /^(Body|Query|Param|McpArg)$/;
const PROVIDERS = /^(Injectable|Controller|Module|Catch|Resolver|WebSocketGateway)$/;
/** Results that are sent as content, and so have no schema. Streams are too. */
const NOT_DATA = /^(McpResult|StreamableFile|Buffer|Uint8Array)$/;

const MAX_REPORTS = 3;

const typeNameOf = (type: ts.Type): string => type.getSymbol()?.name ?? '';

/** Reads the types and doc comments of one class: of the methods that may be served, and of a DTO's fields. */
class ClassReader {
  readonly problems: string[] = [];
  private readonly checker: ts.TypeChecker;
  private readonly definitions: TypeSchema[] = [];
  private readonly inputs: TypeWalker;
  private readonly outputs: TypeWalker;

  constructor(
    program: ts.Program,
    private readonly owner: ts.ClassDeclaration,
    references: ClassReferences,
  ) {
    const checker = (this.checker = program.getTypeChecker());
    const referTo = references.add.bind(references);
    const context = { program, checker, definitions: this.definitions, referTo };
    this.inputs = new TypeWalker(context, 'input');
    this.outputs = new TypeWalker(context, 'output');
  }

  /** Inherited members are read too: only here does a base class's `T` have its value. */
  read(): ClassTypes | undefined {
    const { checker, owner, definitions } = this;
    const type = checker.getTypeAtLocation(owner);
    const members = type.getProperties();
    const hasFields = isDto(checker, type) && !hasDecorator(checker, owner, PROVIDERS);
    const methods = members.flatMap((member) => {
      const method = this.method(member);
      return method ? [[member.name, method] as const] : [];
    });
    const fields = (hasFields ? members : [])
      .filter((member) => isPublic(member) && !isOnPrototype(member))
      .map((member) => [member.name, this.field(member)] as const);
    if (methods.length + fields.length === 0) return undefined;
    return { methods: Object.fromEntries(methods), fields: Object.fromEntries(fields), definitions };
  }

  /** One of Prisma's input types may have dozens of such types in it. */
  private report({ problems }: TypeWalker, declaration: ts.Node): void {
    const distinct = [...new Set(problems)];
    this.problems.push(...distinct.slice(0, MAX_REPORTS));
    const more = distinct.length - MAX_REPORTS;
    if (more > 0)
      this.problems.push(`${placeOf(declaration)}: ${more} more types inside this one cannot be expressed`);
  }

  private field(member: ts.Symbol): TypedValue {
    const type = this.checker.getTypeOfSymbol(member);
    return {
      schema: this.inputs.schemaOf(type, member.declarations?.[0] ?? this.owner),
      description: docComment(this.checker, member),
    };
  }

  private method(member: ts.Symbol): MethodTypes | undefined {
    const { checker, owner } = this;
    const declarations = member.declarations?.filter(ts.isFunctionLike) ?? [];
    const declaration = declarations.find((it) => decoratorsOf(it).length > 0) ?? declarations[0];
    if (!declaration || !(member.flags & ts.SymbolFlags.Method)) return undefined;
    const decorators = decoratorNames(checker, declaration);
    const isOurs = decorators.some(({ name }) => OURS.test(name));
    const isRoute = decorators.some(({ name }) => ROUTES.test(name));
    // A base controller from a package, or one behind an interface, shows no decorators.
    const isOpaque =
      (isFromPackage(declaration) || ts.isMethodSignature(declaration)) &&
      hasDecorator(checker, owner, /^Controller$/);
    // A decorator of the app's own may apply one of the others.
    const isWrapped = decorators.some(({ home }) => home && !home.isDeclarationFile);
    if (!isOurs && !isRoute && !isOpaque && !isWrapped) return undefined;

    const written = checker.getSignatureFromDeclaration(declaration);
    const signature =
      declaration.parent === owner ? written : checker.getTypeOfSymbol(member).getCallSignatures().at(-1);
    if (!signature) return undefined;
    const isReported = (isOurs || isRoute) && !owner.typeParameters && ts.isSourceFile(owner.parent);
    const parameters = signature.parameters.map((parameter, at) => {
      const node = parameter.valueDeclaration as ts.ParameterDeclaration;
      const isInput = isOpaque
        ? checker.getTypeOfSymbol(parameter) !== checker.getTypeOfSymbol(written?.parameters[at] ?? parameter)
        : hasDecorator(checker, node, ARGUMENTS) || (!isRoute && decoratorsOf(node).length === 0);
      const value = this.parameter(parameter, node, isInput);
      if (isReported && value.schema) this.report(this.inputs, node);
      return value;
    });
    const returns = this.returned(signature.getReturnType(), declaration);
    if (isReported && isOurs && returns) this.report(this.outputs, declaration);
    return { description: docComment(checker, member), parameters, returns };
  }

  private parameter(parameter: ts.Symbol, node: ts.ParameterDeclaration, isInput: boolean): TypedValue {
    const { checker } = this;
    const type = checker.getTypeOfSymbol(parameter);
    const hasSchema =
      isInput && !node.dotDotDotToken && typeNameOf(checker.getNonNullableType(type)) !== 'McpContext';
    return {
      schema: hasSchema ? this.inputs.schemaOf(type, node) : undefined,
      description: docComment(checker, parameter),
      optional: isOptional(checker, parameter) || undefined,
      default: defaultOf(checker, node),
    };
  }

  /** Only an object or a list is structured content. */
  private returned(declared: ts.Type, declaration: ts.Node): TypeSchema | undefined {
    const { checker } = this;
    let type = checker.getAwaitedType(declared) ?? declared;
    if (typeNameOf(type) === 'Observable')
      type = checker.getTypeArguments(type as ts.TypeReference)[0] ?? type;
    type = checker.getNonNullableType(type);
    const isData = (member: ts.Type): boolean =>
      Boolean(member.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) &&
      !NOT_DATA.test(typeNameOf(member)) &&
      !member.getProperties().some(({ name }) => /^(pipe|__@asyncIterator@\d+)$/.test(name));
    return membersOf(type).every(isData) ? this.outputs.schemaOf(type, declaration) : undefined;
  }
}

/** Returns undefined for a class with nothing that could be served. `problems` are the types to report. */
export function readClass(
  program: ts.Program,
  owner: ts.ClassDeclaration,
  references: ClassReferences,
): { types: ClassTypes | undefined; problems: string[] } {
  const reader = new ClassReader(program, owner, references);
  return { types: reader.read(), problems: reader.problems };
}
