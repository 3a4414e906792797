import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { foldName } from '../../lib/redaction/secret-names.js';
import { shaped } from '../schema/plans.js';

// docs/reference/redaction.md says how the names were collected and labelled.
// Its figures stay as first measured: a rule that is changed to suit a measured name needs a new set to count.
const rowsOf = (file: string): string[][] =>
  readFileSync(join(process.cwd(), 'test/redaction', file), 'utf8')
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
  argon2: `$argon2id$v=19$m=19456,t=2,p=1$c29tZXNhbHQ$${RANDOM}`,
  databaseUrl: `postgres://app:${RANDOM}@db:5432/app`,
  otpauth: `otpauth://totp/a?secret=${RANDOM}`,
  privatePem: pem('PRIVATE KEY'),
  certificate: pem('CERTIFICATE'),
};
const valueOf = (cell: string): unknown =>
  cell.endsWith('[]') ? [valueOf(cell.slice(0, -2))] : (VALUES[cell] ?? JSON.parse(cell));

interface Field {
  name: string;
  value: string;
  label: string;
  siblings: string[];
}

function isTreatedWrongly({ name, value, label, siblings }: Field): boolean {
  const record = {
    ...Object.fromEntries(siblings.map((sibling) => [sibling, null])),
    [name]: valueOf(value),
  };
  const shown = JSON.stringify(shaped(undefined, record)[name]);
  return label === 'secret' ? !shown.includes('[redacted]') : shown !== JSON.stringify(record[name]);
}

const SUSPECT =
  /key|token|code|secret|pass|pwd|hash|salt|auth|cred|otp|pin|sign|session|seed|cookie|cipher|crypt|jwt|private|cert/i;

function hardOnes(fields: Field[]): Field[] {
  const distinct = new Map<string, Field>();
  for (const field of fields)
    if (!distinct.has(field.label + field.name)) distinct.set(field.label + field.name, field);
  let ordinary = 0;
  return [...distinct.values()].filter(
    ({ name, label }) => label === 'secret' || SUSPECT.test(name) || ordinary++ % 50 === 0,
  );
}

const fieldsIn = (file: string): Field[] =>
  rowsOf(file).flatMap(([label, value, names, siblings]) =>
    names.split(' ').map((name) => ({ name, value, label, siblings: siblings.match(/\S+/g) ?? [] })),
  );

const tuning = fieldsIn('tuning-names.tsv');
const all = fieldsIn('measured-names.tsv');
const tuned = new Set(tuning.map(({ name }) => foldName(name)));
const unseen = all.filter(({ name }) => !tuned.has(foldName(name)));
const SETS = { tuning, all, new: unseen, hard: hardOnes(unseen) };

it.each([
  ['tuning', 'secret', 2425, 27],
  ['tuning', 'other', 64_433, 349],
  ['all', 'secret', 272, 3],
  ['all', 'other', 10_047, 51],
  ['new', 'secret', 41, 1],
  ['new', 'other', 4098, 23],
  ['hard', 'secret', 41, 1],
  ['hard', 'other', 328, 17],
] as const)(
  'of the %s names labelled %s, %i in all, at most %i are treated wrongly',
  (set, label, total, most) => {
    const labelled = SETS[set].filter((field) => field.label === label);
    const wrong = labelled.filter(isTreatedWrongly).map(({ name }) => name);
    expect(labelled.length).toBe(total);
    expect(wrong.slice(most)).toEqual([]);
  },
);
