import { serve } from './support.js';

// Of what the library imports, this is what Nest 10 lacks.
jest.mock('@nestjs/common', () => {
  const { IntrinsicException: _, ...rest } = jest.requireActual('@nestjs/common');
  return rest;
});

test('a release of Nest that is too old is named as such', async () => {
  await expect(serve({})).rejects.toThrow('needs Nest 11 or 12');
});
