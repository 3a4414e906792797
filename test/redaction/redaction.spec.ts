import fc from 'fast-check';
import { z } from 'zod';
import { redactCsv } from '../../lib/redaction/csv.js';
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
    { script: 'API_KEY=$1\nSECRET=""\nRESET_PASSWORD=true\npassword=input()' },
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
    [{ env: ['DB_PASSWORD=a;b', 'DB_HOST=db'] }, { env: [`DB_PASSWORD=${MARK}`, 'DB_HOST=db'] }],
    [{ file: 'A=1\r\nexport API_KEY="x y"\r\nB=2' }, { file: `A=1\r\nexport API_KEY="${MARK}"\r\nB=2` }],
    [{ dsn: 'Server=db;Password={a;b};Encrypt=yes' }, { dsn: `Server=db;Password=${MARK};Encrypt=yes` }],
    [{ file: '\ufeff{"pin":"x"}' }, { file: `\ufeff{"pin":"${MARK}"}` }],
    [{ db: 'postgres://app:p@ss@db/cars' }, { db: `postgres://app:${MARK}@db/cars` }],
    [{ note: 'Use redis://:x@cache now' }, { note: `Use redis://:${MARK}@cache now` }],
    [
      { url: `https://a.example/?a=1&api_key=${RANDOM}#b` },
      { url: `https://a.example/?a=1&api_key=${MARK}#b` },
    ],
    [
      { url: `https://a.example/?zak=eyJhbGci.eyJzdWIi.${RANDOM}&cursor=eyJhbGci.eyJzdWIi.${RANDOM}` },
      { url: `https://a.example/?zak=${MARK}&cursor=eyJhbGci.eyJzdWIi.${RANDOM}` },
    ],
    [
      { link: `https://a.example/s/eyJhbGci.eyJzdWIi.${RANDOM}/2` },
      { link: `https://a.example/s/${MARK}/2` },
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

describe('a field whose name may as well mean an id', () => {
  const LONG = 'q7Zk2Lw9Xv4Tn8Rb5Hc3Jm6Pd1Fs0Ya';
  const HEX = '8f3a1c9e7b2d4e60a5c7d9b1f2e3a4c6';

  it.each([
    ['key', `ak_live_${HEX}`],
    ['roomKey', LONG],
    ['appKey', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['code', LONG],
    ['phoneCode', '482913'],
    ['seed', 'orbit canvas lemon tunnel pride velvet acid mango river solar tiger wheat'],
    ['SECRET_KEY_BASE', HEX],
    ['senhaUsuario', 'Tr0ub4dor&3'],
    ['tokenRecuperacion', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['codigoVerificacion', '482913'],
    ['ibanEncrypted', `${HEX}:${HEX}`],
    ['resetLink', `https://a.example/reset/${HEX}`],
    ['validationNumber', '482913'],
    ['giftCardCode', 'K7Q2-M9XA'],
    ['chatWebhook', HEX],
    ['licenseKey', 'QZKL-WXVT-NRBH-CJMP'],
    ['identityKey', LONG],
    ['secretFile', LONG],
    ['tokenRef', LONG],
    ['fcmId', LONG],
    ['pushChannel', `dQw4w9WgXcQ:APA91b${LONG}`],
    ['registrationId', `dQw4w9WgXcQ:APA91b${LONG}`],
    ['email_code_step', '482913'],
    ['replacedByToken', HEX],
    ['is_subscribed_token', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['key', `ak_pro_${HEX.slice(16)}`],
    ['authData', LONG],
    ['inviteLink', `https://a.example/join/${HEX}`],
    ['sessionUrl', `https://a.example/verify/${HEX}`],
    ['inviteUrl', 'https://a.example/join/k7Qz2Lw9'],
    ['guestSessionId', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['vaultKey', `v1.tBHItJI5svbpez7K.Zm9v7Qk2Lw9Xv4Tn8Rb5Hg==.${LONG}=`],
    ['cardNumber', '4242 4242 4242 4242'],
    ['emailCode', 'a3f91c'],
    ['emailCode', 'QZKLWX'],
    ['twoFactor', '482-913'],
    ['keyValue', 'BVPPUZEDSSUZJOMHRPHZXGAMOPPFWDBHVIJYKDJJ'],
    ['editKey', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['resetPasswordId', '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c'],
    ['_csrf', LONG],
    ['SAMLResponse', LONG],
    ['rt', LONG],
    ['inviteCode', '3c4a48a2'],
    ['pairingCode', 'K7PM-3XQD'],
    ['giftCertificateCode', 'GC-9HWR-B3NE'],
    ['cipherValue', `enc:${LONG}=`],
    ['signed_request', `${LONG}.eyJhbGci`],
    ['snmpCommunityRo', 'n3tRo'],
    ['chatWebhookUrl', `https://a.example/hooks/4820/${LONG}`],
    ['pssword', 'hunter'],
    ['token_verificacion', '604718'],
    ['hookUrl', `https://a.example/hooks/4820/${LONG}`],
    ['target', 'https://hooks.zapier.com/hooks/catch/1/b2/'],
    ['qrTokenId', LONG],
    ['webhookUrl', 'https://hooks.slack.com/services/T0/B0/x'],
  ])('is hidden where %s is %s', (name, value) => {
    expect(redacted({ [name]: value, a: { [name]: [value] } })).toEqual({
      [name]: MARK,
      a: { [name]: [MARK] },
    });
  });

  it.each<object>([
    { key: 'getUserByIdAndOrganisationV2Handler', sortKey: HEX, storageKey: LONG, appKey: 'google-sheets' },
    { key: `uploads/${LONG}`, pageKey: '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c', parentsKey: HEX.slice(8) },
    { secretFile: '/run/secrets/db2', tokenRef: '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c', appKey: 'PRO-PLAN' },
    { key: 'sk-learn-for-complete-beginners', stripeKey: 'billing', clientKeyId: LONG, publicKey: LONG },
    {
      code: 'const a1 = B2 + c3 * D4 / e5 - F6;',
      zipCode: '94107',
      phoneCode: '+49',
      codeHash: HEX,
      blockNumber: 7,
      hash: HEX,
    },
    {
      passwordAlgo: 'argon2id',
      passwordResetUrl: 'https://a.example/reset/step2',
      tokenFamily: HEX,
      lockToken: LONG,
    },
    {
      twoFactor: 'enabled',
      verification: 'pending',
      deviceCode: 'DEV001',
      key: 'notificationpreferencesdescription',
    },
    { viewKey: 'notificationSettings.emailPreferences2', chatSessionId: 'abc' },
    { loginUrl: 'https://a.example/oauth2Login', setupLink: 'https://a.example/docs/20260304' },
    { seed: 482913, phrase: 'Good morning', tokenAddress: LONG, webhookUrl: 'https://a.example/hook' },
  ])('passes: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });
});

describe('a pair', () => {
  it.each<[object, object]>([
    [{ key: 'SMTP_PASSWORD', value: 'x' }, { value: MARK }],
    [{ value: 'Basic eDp5', name: 'Authorization' }, { value: MARK }],
    [{ Key: 'admin.pin', Value: 1234 }, { Value: MARK }],
    [{ setting_key: 'mailgunApiKey', values: ['x'] }, { values: [MARK] }],
    [{ op: 'replace', path: '/user/password', value: 'x' }, { value: MARK }],
    [
      { oldValue: 'x', field: 'password', newValue: 'y' },
      { oldValue: MARK, newValue: MARK },
    ],
    [{ name: 'PIN', value: 1234, isSecret: true }, { value: MARK }],
    [{ name: 'FOO', value: 'x', isSecret: true }, { value: MARK }],
    [{ key: 'credentials', value: { user: 'u', pass: 'x' } }, { value: { user: 'u', pass: MARK } }],
  ])('has the value hidden that it names as a secret: %j', (pair, hidden) => {
    const other = { key: 'SMTP_HOST', value: 'mail.example' };
    expect(redacted({ rows: [pair, other, pair] })).toEqual({
      rows: [{ ...pair, ...hidden }, other, { ...pair, ...hidden }],
    });
  });

  it.each<object>([
    { label: 'API key', value: 'api_key' },
    { name: 'password', value: 4200 },
    { key: 'token', value: 'ETH' },
    { key: 'PASSWORD_MIN_LENGTH', value: '12', isSecret: false },
    { name: 'password', rules: { value: 'strong' } },
  ])('that has no secret passes: %j', (pair) => {
    expect(redacted(pair)).toEqual(pair);
  });

  it('fits a declared output, and is hidden even where that drops its name', () => {
    const output = z.object({ rows: z.array(z.object({ value: z.string(), maxValue: z.number() })) });
    expect(shaped(output, { rows: [{ key: 'password', value: 'x', maxValue: 9 }] })).toEqual({
      rows: [{ value: MARK, maxValue: 9 }],
    });
  });

  it('follows redact and reveal', () => {
    const rows = ['customer_SSN', 'API-KEY'].map((key) => ({ key, value: 'x' }));
    expect(redactorFor(['ssn'], ['apiKey']).json(rows)).toMatchObject([{ value: MARK }, { value: 'x' }]);
  });

  it('is hidden in a CSV file', () => {
    expect(redactCsv('key,value\nDB_PASSWORD,x\nDB_HOST,y', redactor)).toBe(
      `key,value\nDB_PASSWORD,${MARK}\nDB_HOST,y`,
    );
  });

  it('is hidden in a CSV file whose value comes before its key or flag', () => {
    expect(
      redactCsv('value;key;secret\r\n"a;b";DB_PASSWORD;false\r\ny;DB_HOST;false\r\nz;FOO;true', redactor),
    ).toBe(`value;key;secret\r\n${MARK};DB_PASSWORD;false\r\ny;DB_HOST;false\r\n${MARK};FOO;true`);
  });
});

describe('a tuple', () => {
  it('has the value hidden that it names as a secret', () => {
    const entries = [
      ['Set-Cookie', 'a=b'],
      ['Host', 'a.example'],
      ['pin', 1234],
      ['credentials', { pass: 'x' }],
    ];
    expect(redacted({ entries, one: ['DB_PASSWORD', 'hunter2!'] })).toEqual({
      entries: [
        ['Set-Cookie', MARK],
        ['Host', 'a.example'],
        ['pin', MARK],
        ['credentials', { pass: MARK }],
      ],
      one: ['DB_PASSWORD', MARK],
    });
  });

  it('is hidden among the entries of a Map whose keys are not all names', () => {
    const map = new Map<unknown, string>([
      [1, 'a'],
      ['apiKey', 'b'],
    ]);
    expect(shaped(undefined, { map })).toEqual({
      map: [
        [1, 'a'],
        ['apiKey', MARK],
      ],
    });
  });

  it('fits a declared output', () => {
    const counts = [['password', 42]];
    expect(shaped(z.object({ counts: z.array(z.tuple([z.string(), z.number()])) }), { counts })).toEqual({
      counts,
    });
  });

  it.each<object>([
    { required: ['password', 'email'], missing: ['SECRET_KEY', 'S3_BUCKET'] },
    { rows: [['password', 'email', 'name']] },
  ])('is not any list of names: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });
});

describe('a flat list of names and values', () => {
  const headers = (...[basic, cookie, key]: string[]) => [
    'Authorization',
    basic,
    'Host',
    'a.example',
    'cookie',
    cookie,
    'X-Api-Key',
    key,
    'Accept',
    '*/*',
  ];
  const hidden = headers(MARK, MARK, MARK);

  it('has any value of a secret header hidden under rawHeaders', () => {
    const value = { rawHeaders: headers('Bearer x', 'a=b', '1234'), raw_trailers: ['X-Token', 'a1b2c3'] };
    expect(redacted(value)).toEqual({ rawHeaders: hidden, raw_trailers: ['X-Token', MARK] });
  });

  it('has what looks like a credential hidden under any name', () => {
    const sent = headers('Basic eDp5', 'sid=a; theme=dark', RANDOM + RANDOM);
    expect(redacted({ sent, all: [sent], one: sent.slice(0, 2) })).toEqual({
      sent: hidden,
      all: [hidden],
      one: hidden.slice(0, 2),
    });
  });

  it('is hidden in JSON text that was cut off', () => {
    expect(redactor.text('{"rawHeaders":["Host","a","Cookie","a=b","Acc')).toBe(
      `{"rawHeaders":["Host","a","Cookie","${MARK}","Acc`,
    );
  });

  it.each<object>([
    { allowedHeaders: ['Authorization', 'Content-Type', 'X-Api-Key', 'X-Request-Id'] },
    { rawHeaders: ['Vary', 'Authorization', 'Host', 'a.example'] },
    { tags: ['jwt', 'nestjs11', 'password', 'Basic security for all'] },
  ])('passes: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });
});

describe('a field that its siblings explain', () => {
  const UUID = '3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c';

  it.each<[object, object]>([
    [{ devCode: '482913', sent: true }, { devCode: MARK }],
    [{ code: 'K7Q2M9', attempts: 0 }, { code: MARK }],
    [{ code: 'GC-K7Q2M9XA', balance: 5, redeemedAt: null }, { code: MARK }],
    [{ sid: RANDOM, expire: 1 }, { sid: MARK }],
    [{ hash: RANDOM, password: null }, { hash: MARK }],
    [{ paypalKey: RANDOM, avatarKey: RANDOM, secret: null }, { paypalKey: MARK }],
    [{ name: 'ci', key: UUID, revokedAt: null }, { key: MARK }],
    [{ value: '482913', identifier: 'a@b.example', expiresAt: 1 }, { value: MARK }],
    [{ pinCode: '560001', city: 'Pune', zip: '411001' }, { pinCode: MARK }],
    [{ code: '482913', email: 'a@b.example' }, { code: MARK }],
    [{ userId: 7, code: 482913 }, { code: MARK }],
    [{ codeHash: '8f3a1c9e7b2d4e60a5c7d9b1f2e3a4c6', attempts: 1 }, { codeHash: MARK }],
    [
      { qrCode: 'data:image/png;base64,iVBO', secret: 'x' },
      { qrCode: MARK, secret: MARK },
    ],
    [{ number: '4242424242424242', exp_month: 3 }, { number: MARK }],
    [{ pinCode: '560001', role: 'cashier' }, { pinCode: MARK }],
    [{ pinCode: '4821', city: 'Pune' }, { pinCode: MARK }],
    [{ code: '482913', name: 'Ann', password: null }, { code: MARK }],
    [{ homeCode: '482913', employeeCode: '100234', name: 'Ann', password: null }, { homeCode: MARK }],
    [{ loginStepCode: 'K7Q2M9', expiresAt: 1 }, { loginStepCode: MARK }],
    [{ codes: 'K7Q2-M9XA' }, { codes: MARK }],
    [{ code: 4829, phone: '1' }, { code: MARK }],
    [{ code: 'Q7ZK2LW9', email: 'a@b.example' }, { code: MARK }],
    [{ currentCode: 'K7Q2M9', roomCode: 'K7Q2M9', id: 7 }, { currentCode: MARK }],
    [{ kycHash: RANDOM, emailHash: RANDOM, password: null }, { kycHash: MARK }],
    [{ oldValue: RANDOM + RANDOM, newValue: 'active', apiKey: null }, { oldValue: MARK }],
    [{ qrCode: 'data:image/png;base64,iVBO', phone: '1' }, { qrCode: MARK }],
    [{ serial: 'VC-482913', amount: 5, redeemedAt: null }, { serial: MARK }],
    [{ sessionId: RANDOM + RANDOM, userAgent: 'curl' }, { sessionId: MARK }],
    [{ hash: RANDOM, name: 'Ann', salt: null }, { hash: MARK }],
    [{ signature: RANDOM + RANDOM, timestamp: 1, apiKey: null }, { signature: MARK }],
    [{ qrCode: 'data:image/png;base64,iVBO', name: 'Shop', lastConnectedAt: null }, { qrCode: MARK }],
    [{ hash: RANDOM, first_name: 'Ann', auth_date: 1 }, { hash: MARK }],
    [{ code: '482913', chatUserKey: 'ann' }, { code: MARK }],
    [{ enteredCode: '731904', errorMessage: null }, { enteredCode: MARK }],
    [{ code: 'GC-7KQM-X4TP', amount: 5, senderName: 'Ann' }, { code: MARK }],
    [{ accessCapabilityHash: RANDOM, snapshotHash: RANDOM, title: 'A chat' }, { accessCapabilityHash: MARK }],
    [{ numero: '4242424242424242', cvv: null }, { numero: MARK }],
    [{ code: 'AC-7E21-B94D', label: 'Staff', maxUses: 3 }, { code: MARK }],
    [{ certBase64: RANDOM + RANDOM, certPassword: null }, { certBase64: MARK }],
    [{ qrPayload: UUID, seat: 'A1' }, { qrPayload: MARK }],
    [{ code: 'a3f91c', userId: 7, expiresAt: 1 }, { code: MARK }],
    [{ telegramCode: UUID, price: 5 }, { telegramCode: MARK }],
    [{ sessionId: UUID, userId: null, items: [] }, { sessionId: MARK }],
    [{ signature: `0x${'8f3a1c9e'.repeat(16)}1b`, message: 'Sign in' }, { signature: MARK }],
  ])('is hidden: %j', (record, hidden) => {
    const other = { name: 'Dongcheng', code: '110101' };
    expect(redacted({ rows: [record, other] })).toEqual({ rows: [{ ...record, ...hidden }, other] });
  });

  it.each<object>([
    { code: '100234', email: 'a@b.example', total: 12 },
    { code: '000000', data: {} },
    { id: 7, code: '100234' },
    { orderCode: '100234', productCode: '100234', errorCode: '100234', countryCode: '100234', sent: true },
    { warehouseCode: '100234', name: 'North', verified: true },
    { hash: '8f3a1c9e7b2d4e60a5c7d9b1f2e3a4c68f3a1c9e', verified: true },
    { sid: 'SM8f3a1c9e7b2d4e60a5c7d9b1f2e3a4c6', dateSent: 1 },
    { key: UUID, expiresAt: 1 },
    { code: 'SAVE20', discount: 20, redeemed: 3 },
    { number: '4242424242424242', total: 12 },
    { code: 'SAVE20', expiresAt: '2026-03-04' },
    { qrCode: 'data:image/png;base64,iVBO', seat: 'A1' },
    { pincode: '560001', city: 'Bengaluru' },
    { sessionId: UUID, userAgent: 'curl' },
    { code: 'X5R7K2', name: 'Resistor' },
    { code: 'SAVE20', maxUses: 3, title: 'Spring' },
    { certificate: RANDOM + RANDOM, issuer: 'A' },
    { signature: RANDOM + RANDOM, parentHash: RANDOM, slot: 7 },
    { inviteCode: 'WELCOME10', referralCode: 'K7Q2M9' },
    { tableSessionId: UUID, items: [] },
    { sessionId: RANDOM + RANDOM, title: 'A chat' },
    { sessionId: `cs_test_${RANDOM}${RANDOM}`, expiresAt: 1 },
    { serial: 'SN-482913', model: 'X1' },
    { code: 2001, type: 'warning' },
    { code: 40001 },
    { signature: RANDOM + RANDOM, eventType: 'paid' },
    { signature: 'Best regards, Ann', accessToken: null },
    { identifier: 'promo', value: 'Summer sale', expiresAt: 1 },
    { value: RANDOM + RANDOM, nextPageToken: 'b' },
  ])('passes: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });

  it('follows redact, reveal and its parent', () => {
    const value = { code: '482913', email: 'a', address: { pincode: '560001', city: 'Pune' } };
    expect(redactorFor(['pincode'], ['code']).json(value)).toEqual({
      ...value,
      address: { pincode: MARK, city: 'Pune' },
    });
    expect(redacted({ secret: value.address })).toEqual({ secret: { pincode: MARK, city: MARK } });
  });
});

describe('a credential of a known format', () => {
  const JWT = `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${RANDOM}`;

  it.each([
    JWT,
    `$2b$10$${RANDOM}`,
    `sk_live_${RANDOM}`,
    `xoxa-2-${RANDOM}`,
    `Bearer ${RANDOM}`,
    `https://hooks.slack.com/services/T0/B0/${RANDOM}`,
    '-----BEGIN EC PRIVATE KEY-----\nMH',
  ])('is hidden under any name: %s', (text) => {
    for (const name of ['key', 'slackKey', 'lockToken', 'leaseToken', 'versionToken'])
      expect(redacted({ [name]: text })).toEqual({ [name]: MARK });
    expect(redacted({ rt: text, lines: [`${text}\n`] })).toEqual({ rt: MARK, lines: [MARK] });
  });

  it.each<object>([
    { nextPageToken: JWT, endCursor: JWT, apiKeyPrefix: `sk_live_${RANDOM}` },
    {
      slug: 'sk-learn-for-beginners-2026',
      title: 'Bearer instrumentalities',
      body: `$2b$10$${RANDOM} is a hash`,
    },
    { cert: '-----BEGIN CERTIFICATE-----\nMH', page: 'eyJpZCI6MTAwLCJkaXIiOiJuZXh0In0' },
  ])('is not a cursor, a preview or prose: %j', (value) => {
    expect(redacted(value)).toEqual(value);
  });
});

it.each(['Users\n\n', 'Password report,\r\n,\r\n'])('finds the header of a CSV file below %j', (title) => {
  expect(redactCsv(`${title}name,password\nAnna,x`, redactor)).toBe(`${title}name,password\nAnna,${MARK}`);
});

it.each([
  'name,note,password\n"Bob" Smith,x,',
  '"name" ,note,"password" \nBob,x,',
  'key,note,value\n"DB_PASSWORD" ,x,',
])('keeps the columns of a CSV file that has text after a closing quote: %j', (start) => {
  expect(redactCsv(`${start}hunter2`, redactor)).toBe(start + MARK);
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
      'isSecret',
      'code',
      'email',
      'rawHeaders',
      'identifier',
      'expiresAt',
      '__proto__',
    );
    const values = [
      fc.string(),
      fc.integer(),
      fc.boolean(),
      fc.constantFrom(
        null,
        RANDOM,
        '482913',
        'API_KEY',
        'token',
        'hash',
        'Basic eDp5',
        'a://b:c@d',
        '{"pin":1}',
      ),
    ];
    fc.assert(
      fc.property(fc.object({ key, values, maxDepth: 4 }), (value) => void redacted(value)),
      { seed: 1, numRuns: 1000 },
    );
  });

  it.each([
    '{"',
    '{"value":0,"name":"pin","a":',
    '[',
    '["pin",',
    '{"code":0}',
    '"\\',
    '://a:',
    '?a',
    '://',
    'a://?key=',
    '\nAB="',
    ';pwd',
    ' ',
  ])('made of %s is searched in linear time', (unit) => {
    for (const opening of ['{"a":', 'a://@='])
      expect(redactor.text(opening + unit.repeat(200_000))).not.toContain(MARK);
  });
});
