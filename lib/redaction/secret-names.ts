import {
  IF_KNOWN_FORMAT,
  IF_ONE_TIME_CODE,
  IF_RANDOM,
  IF_SEED,
  type Secrecy,
  SECRET,
  SECRETS,
  TOKEN,
  TOKENS,
  UNLESS_SLUG,
} from './secrecy.js';
import { stemSearch } from './stem-search.js';

/** A regular expression's group of these words. `_` stands where a name may or may not break between words. */
const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ?')})`;
const endingIn = (pattern: string): RegExp => new RegExp(`(?:^| )${pattern}$`);

/** Words that say in what form a value is, and not what it is: `passwordHash` is a password. */
const FORM = new RegExp(
  `(?: ${anyOf(`hash hashes hashed digest sha md bcrypt enc encrypted decrypted encoded cipher_text cipher plain_text plain
    clear_text raw value string str text confirm confirmation confirmed repeat retype again new old current previous temp tmp
    base b hex pem jwk json blob header content v ct primary secondary override
    android ios web live test sandbox dev staging prod production`)})+$`,
);
/** `passwordForDb` is a password, and `costPerToken` a cost. */
const COMPLEMENT = / (?:for|of|per|by|with|without|to) .*/;
const FLAG_COUNT_OR_PREVIEW = new RegExp(
  `^${anyOf('is has have can should must needs? requires? allows? uses? enabled? show max min num total masked')} `,
);

const PASSWORD =
  anyOf(`pass?_(?:word|wd|wort|phrase|code) senha contrase[nñ]a kennwort wachtwoord mot_de_passe mat_khau
  密码 пароль`);
const SHORT_SECRETS = anyOf('pwd pw psw pswd pin [th]?otp jwt cvv cvc bearer psk xprv');
const KEY_KINDS =
  anyOf(`api secret private priv access signing sign signature encryption encrypt encrypted decryption
  decrypt cipher crypto master licen[sc]e ssh ssl tls rsa aes hmac jwt gpg pgp auth authentication authorization
  credentials? recovery reset activation otp totp mfa fa confirmation verify unsubscribe pass pre_shared`);
/** Before `Key`, these may as well say what the key is the name of. */
const KEY_OWNERS =
  anyOf(`token cookie root admin webhook session app application server service service_role account shared
  subscription consumer deploy write stream backup security factor merchant client integration developer ingest ingestion
  sdk enc unlock invite invitation share wallet stripe open_ai anthropic gemini sendgrid mailgun resend`);
/** Keys and codes that identify something, or are public, however random they look. */
const IDENTIFIERS =
  anyOf(`storage object file folder bucket blob asset media image img photo picture avatar logo icon
  thumb thumbnail cover video audio document doc attachment upload cache lock sort order partition shard range hash row
  column field primary foreign unique composite index lookup search group grouping dedupe? deduplication correlation
  routing message event job node parent source target item record resource entity external reference version
  translation site pub recipient sender owner validator bls byte bar qr tracking random rand`);
const TOKEN_KINDS =
  anyOf(`access refresh id auth oauth authentication authorization bearer session api jwt secret private
  reset password verification verify confirmation confirm activation invite invitation login csrf xsrf bot security`);
const CODE_KINDS =
  anyOf(`otp totp mfa fa factor auth authentication authenticator verification verify recovery backup password
  reset activation confirm security access secret pin pass one_time single_use login sms oauth authorization integration`);
const SENT_CODE_KINDS = anyOf(
  'e?mail phone mobile validation validate challenge magic sign_(?:in|up) pairing unlock device tx temp debug',
);
const PAGING =
  anyOf(`page paging pagination next prev previous continuation continue cursor sync delta resume scroll
  idempotency`);
const NAMED_SECRET = `(?:${KEY_KINDS} ?key|${TOKEN_KINDS} ?token|${CODE_KINDS} ?code)`;

/** Each pattern is tried on the words of a name, in this order. A noun's last word says what it is. */
const RULES: [RegExp, Secrecy | undefined][] = [
  [/token (?:hash|digest)$/, TOKENS],
  [endingIn(`(?:${PAGING} ?tokens?|(?:public|publishable|idempotency)(?: \\w+)? ?keys?)`), undefined],
  [new RegExp(`(?:${PASSWORD}(?:hash)?|secret|mnemonic)$`), SECRET],
  [/(?:pass ?(?:word|phrase)s|secrets|credentials?)$/, SECRETS],
  [endingIn(SHORT_SECRETS), SECRET],
  [endingIn(anyOf('(?:seed|recovery|backup|secret|mnemonic|security)_(?:phrase|words?|answer)')), SECRET],
  [/^(?:(?:x|proxy|http|set|auth|session|raw) )*(?:authori[sz]ation|cookie)$/, SECRET],
  [/(?:conn(?:ection)? ?str(?:ing)?|encrypted (?:value|data|text))$/, SECRET],
  [
    endingIn(
      `(?:${CODE_KINDS} (?:string|hash|qr ?code)|(?:code|pkce) verifier|hmac|oauth signature|(?:master|rt|refresh|intercom|subscriber) hash|hashed rt)`,
    ),
    SECRET,
  ],
  [endingIn(anyOf('cookies creds')), SECRETS],
  [endingIn(`(?<!${anyOf('boarding season day bus guest first second')} )pass`), SECRETS],
  [new RegExp(`(?:api ?key|(?:^| )${NAMED_SECRET})$`), SECRET],
  [endingIn(`${NAMED_SECRET}s`), SECRETS],
  [/token$/, TOKEN],
  [/(?:tokens|(?:^| )(?:auth|p?salt|cookie))$/, TOKENS],
  [endingIn(`${KEY_OWNERS} ?keys?`), UNLESS_SLUG],
  [endingIn(`${IDENTIFIERS} (?:key|code|seed)s?`), IF_KNOWN_FORMAT],
  [endingIn(`${SENT_CODE_KINDS} ?code`), IF_ONE_TIME_CODE],
  [endingIn('(?:seed|phrase)s?'), IF_SEED],
  [
    endingIn(
      anyOf(`\\w*keys? codes? key_store pat sk dek kek wif pepper pfx session ticket licen[sc]e (?:re|h)?captcha
        access refresh authorization private hashed encrypted verifier`),
    ),
    IF_RANDOM,
  ],
  [endingIn('(?:hash|hashed \\w+|pem|cert|certificate|webhook(?: ur[il])?)'), IF_KNOWN_FORMAT],
];

/** `apiKeyMistral`, `SECRET_KEY_BASE`: the last word is none that the rules know. */
const SECRET_BEFORE_END = new RegExp(`(?:^| )(?:${PASSWORD}|secret|token|credentials?|${KEY_KINDS} ?key) `);

/** A part of each name that a rule above hides anything under. It is far cheaper to look for than the rules are to try. */
export const mayNameSecret = stemSearch(
  `pass pasw pw psw psk pin pat pem pepper pfx otp jwt cvv cvc key token secret seed senha contrase session salt sk dek kek
  wif code conn cookie cred cert auth hash hmac bearer xprv mnemonic phrase word wort woord answer khau encrypted verifier
  string ticket licen captcha access refresh webhook private 密码 пароль`.split(/\s+/),
);

/** Fields that describe a secret's record, as those of each row of `apiKeys` do. */
const DESCRIPTIVE = endingIn(
  `(?<!session )${anyOf(`ids? uuid kid identifier name title label description type kind status state provider scopes?
    permissions? roles? prefix suffix preview hint last masked fingerprint symbol decimals address mint contract ur[il] host
    port region domain path user_name user owner email version count total length size ttl at on by in date time expires
    expiry expiration created updated used algorithm alg public_key`)}`,
);

export const isDescriptive = (words: string): boolean => DESCRIPTIVE.test(words);

/** One spelling for `apiKey`, `API_KEY` and `api-key`. */
export function foldName(name: string): string {
  return name.replace(/[^\p{L}\p{N}]+/gu, '').toLowerCase();
}

/** The words of a name in any style, in lower case: `x-API-key2` gives `x api key`. */
export function wordsOf(name: string): string {
  // Only the end of a name decides, and a key of a map may be of any length.
  return name
    .slice(-100)
    .replace(/S3|(?<![a-z])s3/g, ' bucket ')
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ')
    .replace(/\P{L}+/gu, ' ')
    .trim()
    .toLowerCase();
}

/** What the words of a field's name say of its value. */
export function secrecyOfWords(words: string): Secrecy | undefined {
  if (!mayNameSecret(words) || FLAG_COUNT_OR_PREVIEW.test(words)) return undefined;
  const noun = words.replace(COMPLEMENT, '');
  const bare = noun.replace(FORM, '');
  const rule = RULES.find(([pattern]) => pattern.test(bare) || pattern.test(noun));
  if (!rule) return SECRET_BEFORE_END.test(noun) && !isDescriptive(noun) ? IF_RANDOM : undefined;
  const [, secrecy] = rule;
  if (secrecy !== IF_RANDOM && secrecy !== IF_SEED) return secrecy;
  // Nobody hashes or encrypts a key that is no secret. The hash of code is a checksum.
  if (/\b(?:key|seed)\b/.test(noun) && /\b(?:hash|encr|enc\b)/.test(noun)) return TOKENS;
  return /\bcode (?:hash|digest|sha|md)/.test(noun) ? IF_KNOWN_FORMAT : secrecy;
}
