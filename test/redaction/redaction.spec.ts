import fc from 'fast-check';
import { redactorFor } from '../../lib/redaction/redactor.js';
import { shaped } from '../schema/plans.js';

const MARK = '[redacted]';
const redactor = redactorFor();
const RANDOM = 'q7Zk2Lw9Xv4Tn8Rb';

/** A result, an audit event's arguments and JSON text are redacted by three walks, which must agree. */
function redacted(value: object) {
  const result = shaped(undefined, value);
  expect(redactor.json(value)).toEqual(result);
  expect(JSON.parse(redactor.text(JSON.stringify(value, null, 1)))).toEqual(result);
  return result;
}

describe('a field', () => {
  it.each(
    `password PASSWORD passwordHash passwordhash hashedPassword oldPassword newpassword password2 password_confirmation
    passwordForDb smtpPass secret secretKey stripeSecretKey twoFactorSecret authToken resetPasswordToken resetToken token
    x-api-key API_KEY apikey privateKey set-cookie Cookie authorization proxy-authorization otp backupCodes`.split(
      /\s+/,
    ),
  )('named %s is a secret', (name) => {
    expect(redacted({ rows: [{ [name]: RANDOM }] })).toEqual({ rows: [{ [name]: MARK }] });
  });

  it.each(
    `nextPageToken page_token continuationToken secretPreview maskedApiKey apiKeyPrefix apiKeyId tokenType secretName
    passwordChangedAt passwordPolicy publicKey idempotencyKey key hash author secretary compass boardingPass
    countryCode costPerToken cookieConsent priorAuthorization`.split(/\s+/),
  )('named %s is none', (name) => {
    expect(redacted({ [name]: RANDOM })).toEqual({ [name]: RANDOM });
  });

  it.each<object>([
    { token: 'ETH', fromToken: 'USDC.e', tokens: ['wstETH', '1INCH'] },
    { token: { symbol: 'DAI', address: '0x6B175474E89094C44Da98b954EedeAC495271d0F', decimals: 18 } },
    { totalTokens: 1_500_000, maxToken: 128_000, apiKeys: 2, hasPassword: 1, tokens: { input: 500_000 } },
    { password: null, secret: true, apiKey: '', resetPassword: '2026-03-04T10:00:00.000Z' },
    { url: 'https://a.example:8080?to=a@b.example&pageToken=q7Zk2Lw9', ssh: 'ssh://git@a.example/b' },
    { link: 'https://a.example/f?X-Amz-Security-Token=q7Zk2Lw9&X-Amz-Signature=q7' },
  ])('that is a flag, a count, a date or a currency passes: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });

  it.each<[object, object]>([
    [
      { password: 1234, token: 482913 },
      { password: MARK, token: MARK },
    ],
    [{ 'refresh-token': ['b', ['c']] }, { 'refresh-token': [MARK, [MARK]] }],
    [{ privateKey: { d: 'x', alg: 'ES256' } }, { privateKey: { d: MARK, alg: 'ES256' } }],
    [{ apiKeys: [{ id: 7, name: 'ci', key: 'x' }] }, { apiKeys: [{ id: 7, name: 'ci', key: MARK }] }],
    [
      { tokens: { access: RANDOM }, cookies: { sessionId: 'x' } },
      { tokens: { access: MARK }, cookies: { sessionId: MARK } },
    ],
    [
      { hash: `$2b$10$${RANDOM}`, key: `sk_test_${RANDOM}` },
      { hash: MARK, key: MARK },
    ],
    [{ db: 'postgres://app:p@ss@db/cars' }, { db: `postgres://app:${MARK}@db/cars` }],
    [{ note: 'Use redis://:x@cache now' }, { note: `Use redis://:${MARK}@cache now` }],
    [
      { url: `https://a.example/?a=1&api_key=${RANDOM}#b` },
      { url: `https://a.example/?a=1&api_key=${MARK}#b` },
    ],
    [{ config: '{"a":"{\\"pin\\":12}"}' }, { config: `{"a":"{\\"pin\\":\\"${MARK}\\"}"}` }],
  ])('has its secret hidden, whatever the type: %j', (value, expected) => {
    expect(redacted(value)).toEqual(expected);
  });

  it('has bytes and a bigint hidden by one mark', () => {
    const value = { privateKey: Buffer.from('x'), secret: new Uint8Array(2), pin: 1n };
    expect(shaped(undefined, value)).toEqual({ privateKey: MARK, secret: MARK, pin: MARK });
  });

  it('can be added by its last words, and revealed by its whole name', () => {
    const value = { customer_SSN: 1, apiKey: 'a', stripeApiKey: 'b', dbUrl: 'pg://a:b@c' };
    expect(redactorFor(['ssn'], ['API_KEY', 'dbUrl']).json(value)).toEqual({
      ...value,
      customer_SSN: MARK,
      stripeApiKey: MARK,
    });
  });
});

describe('JSON text', () => {
  it.each([
    [
      '{ "id": 1234567890123456789,\n "password" : "a\\"b", "n": 1.50 }',
      `{ "id": 1234567890123456789,\n "password" : "${MARK}", "n": 1.50 }`,
    ],
    ['{"pass\\u0077ord":"a"}\n{"pin":-1.5e3}', `{"pass\\u0077ord":"${MARK}"}\n{"pin":"${MARK}"}`],
    ['[{"secret":"cut o', `[{"secret":"${MARK}"`],
  ])('changes only in its secrets: %s', (text, expected) => {
    expect(redactor.text(text)).toBe(expected);
  });

  it('is redacted as the same data would be', () => {
    const key = fc.constantFrom(
      'password',
      'token',
      'tokens',
      'apiKeys',
      'key',
      'id',
      'name',
      'value',
      '__proto__',
    );
    const values = [
      fc.string(),
      fc.integer(),
      fc.boolean(),
      fc.constantFrom(null, RANDOM, 'a://b:c@d', '{"pin":1}'),
    ];
    fc.assert(
      fc.property(fc.object({ key, values, maxDepth: 4 }), (value) => void redacted(value)),
      { seed: 1, numRuns: 300 },
    );
  });

  it.each(['{"', '[', '"\\', '://a:', '?a', '://', 'a://?key=', ' '])(
    'made of %s is searched in linear time',
    (unit) => {
      for (const opening of ['{"a":', 'a://@='])
        expect(redactor.text(opening + unit.repeat(200_000))).not.toContain(MARK);
    },
  );
});
