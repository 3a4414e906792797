/** Which values are hidden under one kind of field name. Booleans and `null` never are. */
export interface Secrecy {
  hidesText(text: string): boolean;
  hidesNumber(value: number | bigint): boolean;
  /** What applies to the items of a list, and to those fields of an object that do more than describe it. */
  readonly inside: Secrecy | undefined;
}

const ISO_TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?$/;
/** A ticker, a few short words, or the address of a contract. */
const NO_CREDENTIAL =
  /^(?![Bb](?:earer|asic) )(?:[A-Z\d]{0,5}|\$?\p{L}{1,10}(?:[ .]\p{L}{1,10}){0,3}|0x[\da-fA-F]{40})$/u;
/** A JWT, a bcrypt or Argon2 hash, a PEM private key, or the key of a well-known service. */
const CREDENTIAL_FORMAT =
  /^(?:eyJ[\w-]+\.[\w-]+\.|\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*)\$|-----BEGIN [A-Z ]*PRIVATE|(?:[sr]k[_-]|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza|SG\.)[\w.-]{16})/;

export const hasCredentialFormat = (text: string): boolean => CREDENTIAL_FORMAT.test(text);

const never = (): boolean => false;
const anyText = (text: string): boolean => text !== '' && !(text[10] === 'T' && ISO_TIMESTAMP.test(text));
const possibleCredential = (text: string): boolean => anyText(text) && !NO_CREDENTIAL.test(text);

function nesting(rules: Omit<Secrecy, 'inside'>): Secrecy {
  const secrecy = { ...rules, inside: undefined as Secrecy | undefined };
  return (secrecy.inside = secrecy);
}

/** `password`: any value. */
export const SECRET = nesting({ hidesText: anyText, hidesNumber: () => true });
/** `apiKeys`: a number is their count. */
const SECRETS: Secrecy = { hidesText: anyText, hidesNumber: never, inside: SECRET };
/** `tokens`: also currencies, words and their counts. */
const TOKENS = nesting({ hidesText: possibleCredential, hidesNumber: never });
/** `token`: the same, but six digits may be a one-time code. */
const TOKEN: Secrecy = {
  hidesText: possibleCredential,
  hidesNumber: (value) => value >= 1e5,
  inside: TOKENS,
};
/** `key`, `hash`: mostly identifiers and checksums. */
const KEY: Secrecy = { hidesText: hasCredentialFormat, hidesNumber: never, inside: undefined };
/** A name in `reveal`. Its text is not searched either. */
export const REVEALED: Secrecy = { hidesText: never, hidesNumber: never, inside: undefined };

/** A regular expression's group of these words. `_` stands where a name may or may not break between words. */
const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ?')})`;
const endingIn = (pattern: string): RegExp => new RegExp(`(?:^| )${pattern}$`);

/** Words that say in what form a value is, and not what it is: `passwordHash` is a password. */
const FORM = new RegExp(
  `(?: ${anyOf(`hash hashes hashed digest enc encrypted encoded cipher_text cipher plain_text plain raw value string str
    text confirm confirmation confirmed repeat again new old current base hex pem json header content v ct
    android ios web live test sandbox prod production`)})+$`,
);
/** `passwordForDb` is a password, and `costPerToken` a cost. */
const COMPLEMENT = / (?:for|of|per|by|with|without|to) .*/;
const FLAG_COUNT_OR_PREVIEW = new RegExp(
  `^${anyOf('is has have can should must needs? requires? allows? uses? enabled? show max min num total masked')} `,
);

const KEY_KINDS =
  anyOf(`api secret private priv access signing sign signature encryption encrypt decryption cipher crypto
  master root admin licen[sc]e ssh ssl tls rsa aes hmac jwt gpg pgp auth authentication authorization credentials? token
  webhook session cookie app application server service account shared subscription consumer deploy write stream
  recovery backup reset activation security otp totp mfa fa factor confirmation unsubscribe merchant pass stripe open_ai
  anthropic gemini sendgrid mailgun resend`);
const TOKEN_KINDS =
  anyOf(`access refresh id auth oauth authentication authorization bearer session api jwt secret private
  reset password verification verify confirmation confirm activation invite invitation login csrf xsrf bot security`);
const CODE_KINDS =
  anyOf(`otp totp mfa fa factor auth authentication authenticator verification verify recovery backup
  reset activation confirm security access secret pin pass one_time single_use login sms oauth authorization integration`);
const PAGING =
  anyOf(`page paging pagination next prev previous continuation continue cursor sync delta resume scroll
  idempotency`);

/** Each pattern is tried on the words of a name, in this order. A noun's last word says what it is. */
const RULES: [RegExp, Secrecy | undefined][] = [
  [endingIn(`(?:${PAGING} ?tokens?|(?:public|publishable)(?: \\w+)? ?keys?)`), undefined],
  [/(?:pass ?(?:word|wd|phrase|code)(?:hash)?|secret|mnemonic)$/, SECRET],
  [/(?:pass ?(?:word|phrase)s|secrets|credentials?)$/, SECRETS],
  [endingIn(anyOf('pwd pw psw pin t?otp jwt cvv cvc bearer (?:seed|recovery)_phrase')), SECRET],
  [/^(?:(?:x|proxy|http|set|auth|session|raw) )*(?:authori[sz]ation|cookie)$/, SECRET],
  [/(?:connection ?string|encrypted (?:value|data|text))$/, SECRET],
  [
    endingIn(
      `(?:${CODE_KINDS} (?:string|hash|qr ?code)|code verifier|hmac|oauth signature|(?:master|rt|intercom|subscriber) hash|hashed rt)`,
    ),
    SECRET,
  ],
  [endingIn(anyOf('cookies creds')), SECRETS],
  [endingIn(`(?<!${anyOf('boarding season day bus guest first second')} )pass`), SECRETS],
  [
    new RegExp(`(?:api ?key|(?:^| )(?:${KEY_KINDS} ?key|${TOKEN_KINDS} ?token|${CODE_KINDS} ?code))$`),
    SECRET,
  ],
  [endingIn(`(?:${KEY_KINDS} ?key|${TOKEN_KINDS} ?token|${CODE_KINDS} ?code)s`), SECRETS],
  [/token$/, TOKEN],
  [/(?:tokens|(?:^| )(?:auth|p?salt|cookie))$/, TOKENS],
  [endingIn('(?:keys?|hash|hashed \\w+)'), KEY],
];

/** Fields that describe a secret's record, as those of each row of `apiKeys` do. */
const DESCRIPTIVE = endingIn(
  `(?<!session )${anyOf(`ids? uuid name title label description type kind status state provider scopes? permissions? roles?
    prefix suffix preview hint last masked fingerprint symbol decimals address ur[il] host port region domain path
    user_name user owner email version count total length size ttl at on by in date time expires expiry expiration
    created updated used algorithm alg public_key`)}`,
);

/** The words of a name in any style, in lower case: `x-API-key2` gives `x api key`. */
export function wordsOf(name: string): string {
  // Only the end of a name decides, and a key of a map may be of any length.
  return name
    .slice(-100)
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ')
    .replace(/\P{L}+/gu, ' ')
    .trim()
    .toLowerCase();
}

/** What the words of a field's name say of its value. */
export function secrecyOfWords(words: string): Secrecy | undefined {
  if (FLAG_COUNT_OR_PREVIEW.test(words)) return undefined;
  const noun = words.replace(COMPLEMENT, '');
  const bare = noun.replace(FORM, '');
  const [, secrecy] = RULES.find(([pattern]) => pattern.test(bare) || pattern.test(noun)) ?? [];
  // Nobody hashes or encrypts a key that is no secret.
  return secrecy === KEY && /\bkey\b/.test(noun) && /\b(?:hash|enc)/.test(noun) ? TOKENS : secrecy;
}

export const isDescriptive = (words: string): boolean => DESCRIPTIVE.test(words);
