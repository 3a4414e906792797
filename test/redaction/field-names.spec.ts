import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shaped } from '../schema/plans.js';

// field-names.tsv has the names of string and number fields in the entities and DTOs of public Nest apps, each credited
// to its GitHub repository. They are those with a part such as "key", "token" or "code", and 1 to 4% of the others. The
// labels are model-labelled, and the values model-made. The rules were fixed before the `report` names, all new and from
// other apps, were collected: a rule that is changed to suit one of them makes them `tune` names, and needs a new set.
const rows = readFileSync(join(process.cwd(), 'test/redaction/field-names.tsv'), 'utf8')
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => line.split('\t'));

const RANDOM = 'q7Zk2Lw9Xv4Tn8Rb5Hc3Jm6Pd1Fs0Ya';
const HEX = '8f3a1c9e7b2d4e60a5c7d9b1f2e3a4c6';
const pem = (kind: string) => `-----BEGIN ${kind}-----\n${RANDOM}\n-----END ${kind}-----`;

/** A row's value is JSON, or one of these, with `[]` for a list of it. */
const VALUES: Record<string, unknown> = {
  text: RANDOM,
  list: [RANDOM],
  number: 482913,
  password: 'Tr0ub4dor&3',
  hex32: HEX,
  hex64: HEX + HEX,
  base64: `${RANDOM}+u/Gi5Ne7Ox2=`,
  uuid: '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c',
  address: '0x6B175474E89094C44Da98b954EedeAC495271d0F',
  jwt: `eyJhbGci.eyJzdWIi.${RANDOM}`,
  bcrypt: `$2b$10$${RANDOM}`,
  otpauth: `otpauth://totp/a?secret=${RANDOM}`,
  privatePem: pem('PRIVATE KEY'),
  certificate: pem('CERTIFICATE'),
};
const valueOf = (cell: string): unknown =>
  cell.endsWith('[]') ? [valueOf(cell.slice(0, -2))] : (VALUES[cell] ?? JSON.parse(cell));

it.each([
  ['tune', 'secret', 305, 10],
  ['tune', 'other', 1056, 11],
  ['report', 'secret', 80, 9],
  ['report', 'other', 437, 11],
])('of the %s names labelled %s, %i in all, at most %i are treated wrongly', (set, label, total, most) => {
  const labelled = rows.filter((row) => row[0] === set && row[3] === label);
  const wrong = labelled.filter(([, name, value]) => {
    const isHidden = JSON.stringify(shaped(undefined, { [name]: valueOf(value) })).includes('[redacted]');
    return isHidden !== (label === 'secret');
  });
  expect(labelled).toHaveLength(total);
  expect(wrong.map(([, name]) => name).slice(most)).toEqual([]);
});
