import ts from 'typescript';
import { isNodeResolution, typeStatements } from './emit.js';
import { Project } from './project.js';

function statementsOf(program: ts.Program, file: ts.SourceFile): Map<number, string> {
  const options = program.getCompilerOptions();
  const isEsm = isNodeResolution(options)
    ? file.impliedNodeFormat === ts.ModuleKind.ESNext
    : (options.module ?? ts.ModuleKind.CommonJS) >= ts.ModuleKind.ES2015;
  return typeStatements(program, file, isEsm ? 'import' : 'require');
}

/** Whether the file was built before, with other types than it has now. */
function isOutdated(program: ts.Program, file: ts.SourceFile): boolean {
  const options = program.getCompilerOptions();
  // Not in the compiler's typings. Without it, each call below would work the folder out from every file.
  const rootDir = (program as unknown as { getCommonSourceDirectory(): string }).getCommonSourceDirectory();
  const commandLine = { options: { ...options, rootDir }, fileNames: [file.fileName], errors: [] };
  const [output] = ts.getOutputFileNames(commandLine, file.fileName, false);
  const built = output && ts.sys.readFile(output);
  return Boolean(built) && [...statementsOf(program, file).values()].some((code) => !built!.includes(code));
}

/**
 * Watch mode and `incremental` emit only the files that changed, so a controller would keep the old form of an
 * interface from another file. Only a call of `emit` has the other plugins' transformers, which that file needs too.
 */
function emitOutdatedFiles(program: ts.Program): void {
  const emit = program.emit.bind(program);
  program.emit = (target, write, cancellation, onlyDeclarations, transformers, ...rest) => {
    const result = emit(target, write, cancellation, onlyDeclarations, transformers, ...rest);
    if (!target || onlyDeclarations) return result;
    program.emit = emit;
    for (const file of program.getSourceFiles()) {
      const isSource = !file.isDeclarationFile && !program.isSourceFileFromExternalLibrary(file);
      if (file !== target && isSource && isOutdated(program, file))
        emit(file, undefined, cancellation, false, transformers);
    }
    return result;
  };
}

function withStatements(
  root: ts.SourceFile,
  statements: Map<number, string>,
  context: ts.TransformationContext,
): ts.SourceFile {
  const { factory } = context;
  const visit = (node: ts.Node): ts.VisitResult<ts.Node> => {
    if (statements.size === 0) return node;
    if (!ts.isClassDeclaration(node)) return ts.visitEachChild(node, visit, context);
    // An earlier plugin may have replaced the node.
    const { end } = ts.getOriginalNode(node);
    const code = statements.get(end);
    statements.delete(end);
    // An identifier is printed as it is, which is much quicker than nodes that every later transformer would visit.
    return code ? [node, factory.createExpressionStatement(factory.createIdentifier(code))] : node;
  };
  return ts.visitEachChild(root, visit, context);
}

/**
 * The hook that the Nest CLI calls when it builds with tsc or webpack.
 *
 * @example
 * { "compilerOptions": { "plugins": ["nestjs-mcp-tools"] } }
 */
export function before(_options: unknown, first: ts.Program): ts.TransformerFactory<ts.SourceFile> {
  // In watch mode, ts-loader goes on using this transformer with later programs, and never hands them over.
  const project = new Project(first.getCompilerOptions(), first.getRootFileNames(), first);
  emitOutdatedFiles(first);
  return (context) => (root) => {
    const { program, file } = project.open(root.fileName, root.text);
    return file ? withStatements(root, statementsOf(program, file), context) : root;
  };
}
