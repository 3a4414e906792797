import { type PairRole, secrecyOfValue } from './pairs.js';
import { REDACTED, type Redactor } from './redactor.js';
import { type Secrecy, stricter } from './secrecy.js';

const unquoted = (cell: string): string =>
  cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell;

/** Redacts the columns of a CSV or TSV text by the names in its header, and a `value` by an earlier `key` in its row. */
export function redactCsv(text: string, redactor: Redactor): string {
  const separator = /[,;\t]/.exec(text)?.[0] ?? ',';
  const cells = new RegExp(`("[^"]*(?:""[^"]*)*"|[^${separator}\\r\\n]*)(${separator}|\\r\\n?|\\n|)`, 'y');
  const columns: (Secrecy | undefined)[] = [];
  const roles: (PairRole | undefined)[] = [];
  let isHeader = true;
  let filled = 0;
  let column = 0;
  let given: Secrecy | undefined;
  let redacted = '';
  let copiedTo = 0;
  while (cells.lastIndex < text.length) {
    const { 1: cell = '', 2: ending, index } = cells.exec(text)!;
    const value = unquoted(cell);
    if (isHeader) {
      columns.push(redactor.secrecyOf(value));
      roles.push(redactor.infoOf(value).pairRole);
      if (value !== '') filled++;
    }
    if (!/^(?:true|false|null)$/i.test(value)) {
      if (!isHeader) given = stricter(given, redactor.secrecyGivenBy(roles[column], value));
      const own = isHeader ? undefined : columns[column];
      const secrecy = roles[column] === 'value' ? secrecyOfValue(own, given) : own;
      const isNumber = /^\d+$/.test(value);
      const shown = isNumber && !secrecy?.hidesNumber(Number(value)) ? value : redactor.text(value, secrecy);
      if (shown !== value) {
        redacted +=
          text.slice(copiedTo, index) + (shown === REDACTED ? shown : `"${shown.replaceAll('"', '""')}"`);
        copiedTo = index + cell.length;
      }
    }
    if (ending === separator) column++;
    else if (ending !== '') {
      // A title or an empty line may stand above the header.
      isHeader &&= filled < 2 && !columns[0]?.inside;
      if (isHeader) columns.length = roles.length = filled = 0;
      [column, given] = [0, undefined];
    }
  }
  return redacted + text.slice(copiedTo);
}
