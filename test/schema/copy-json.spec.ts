import { copyJson } from '../../lib/utils/values.js';

it.each([3, 5000])('copies an object of %i fields whole and deep, with `__proto__` as a field', (width) => {
  const fields = Array.from({ length: width }, (_, at) => `"n${at}":{"list":[${at}]}`);
  const json = `{${fields.join()},"__proto__":{"isAdmin":true}}`;
  const original = JSON.parse(json);
  const copy: any = copyJson(original);
  original.n1.list.push('changed');
  expect(JSON.stringify(copy)).toBe(json);
  expect(copy.isAdmin).toBeUndefined();
});
