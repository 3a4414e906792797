import ts from 'typescript';
import { callsOf, findAll } from './source-edits.js';

/** The command that connects a client, with the port and the global prefix as far as the entry file shows them. */
export function connectLine(
  name: string,
  main: ts.SourceFile | undefined,
  token: string | undefined,
): string {
  const argumentOf = (callee: RegExp): ts.Node | undefined => main && callsOf(main, callee)[0]?.arguments[0];
  const listened = argumentOf(/\.listen$/);
  const variable =
    main &&
    findAll(main, ts.isVariableDeclaration).find(
      (declaration) => declaration.name.getText() === listened?.getText(),
    );
  const port = /\b\d{2,5}\b/.exec((variable ?? listened)?.getText() ?? '')?.[0] ?? '3000';
  const prefix = argumentOf(/\.setGlobalPrefix$/);
  const path = prefix && (ts.isStringLiteralLike(prefix) ? prefix.text : '<global prefix>');
  const url = [`http://localhost:${port}`, ...(path?.split('/').filter(Boolean) ?? []), 'mcp'].join('/');
  const header = token ? ` --header "Authorization: Bearer ${token}"` : '';
  return `claude mcp add --transport http ${name.replace(/^@.*\//, '').replace(/[^\w-]/g, '-')} ${url}${header}`;
}
