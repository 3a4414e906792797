import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shaped } from '../schema/plans.js';

// field-names.tsv has the names of string and number fields in the entities and DTOs of public Nest apps, each credited
// to its GitHub repository. They are those with a part such as "key", "token" or "code", and 4% of the others. The
// labels are model-labelled. The rules were fixed before the `report` names, from other apps, were collected: a rule
// that is changed to suit one of them makes it a `tune` name, and then needs a new `report` set.
const rows = readFileSync(join(process.cwd(), 'test/redaction/field-names.tsv'), 'utf8')
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => line.split('\t'));

/** Secrets and other fields get the same random text, so that the name has to decide. */
const RANDOM = 'q7Zk2Lw9Xv4Tn8Rb5Hc3Jm6Pd1Fs0Ya';
const VALUES: Record<string, unknown> = {
  text: RANDOM,
  list: [RANDOM],
  number: 482913,
  address: '0x6B175474E89094C44Da98b954EedeAC495271d0F',
  jwt: `eyJhbGci.eyJzdWIi.${RANDOM}`,
  otpauth: `otpauth://totp/a?secret=${RANDOM}`,
};

it.each([
  ['tune', 'secret', 164, 3],
  ['tune', 'other', 408, 2],
  ['report', 'secret', 37, 4],
  ['report', 'other', 296, 2],
])('of the %s names labelled %s, %i in all, at most %i are treated wrongly', (set, label, total, most) => {
  const labelled = rows.filter((row) => row[0] === set && row[3] === label);
  const wrong = labelled.filter(([, name, kind]) => {
    const isHidden = JSON.stringify(shaped(undefined, { [name]: VALUES[kind] })).includes('[redacted]');
    return isHidden !== (label === 'secret');
  });
  expect(labelled).toHaveLength(total);
  expect(wrong.length).toBeLessThanOrEqual(most);
});
