import { anyOf, containing, endingIn } from './name-patterns.js';
import {
  IF_CARD_NUMBER,
  IF_ONE_TIME_CODE,
  IF_ONE_TIME_LINK,
  IF_OPAQUE,
  IF_PASSWORD,
  IF_RANDOM,
  IF_RANDOM_CODE,
  IF_SECRET_HOOK,
  IF_SEED,
  PIN_CODE,
  PUBLIC,
  RAW_HEADERS,
  type Secrecy,
  SECRET,
  SECRETS,
  TOKEN,
  TOKENS,
  UNLESS_SLUG,
} from './secrecy.js';
import { stemSearch } from './stem-search.js';

/** Words that say in what form a value is, and not what it is: `passwordHash` is a password. */
const FORM = new RegExp(
  `(?: ${anyOf(`hash hashes hashed digest sha md bcrypt enc encrypted decrypted encoded decoded cipher_text cipher plain_text
    plain clear_text raw value string str text confirm confirmation confirmed repeat retype again new old current previous
    temp tmp base b hex pem jwk json blob material header content v ct primary secondary override
    android ios web live test sandbox dev staging prod production actual atual nuev[ao] nov[ao]`)})+$`,
);
/** `passwordForDb` is a password, and `costPerToken` a cost. */
const COMPLEMENT = / (?:for|of|per|by|with|without|to) .*/;
const FLAG_OR_COUNT = new RegExp(
  `^${anyOf('is has have can should must needs? requires? allows? uses? enabled? show includes? auto_accept max min num total')} `,
);
const PREVIEW_OR_CURSOR = /^masked |(?:secret|key|token) (?:masked|preview|prefix)$|(?:^| )cursor$/;

const PASSWORD =
  anyOf(`pass?_(?:word|wd|wrd|owrd|wrod|wort|phrase|code) passord passw pss?wo?rd senha contrase(?:[nñ]|n[iy])a kennwort
  wachtwoord (?:mot|mot_de|palavra)_passe l[oö]senord salasana jelsz[oó] adgangskode mat_khau kata_sandi
  [sş]ifre has[lł]o heslo lozinka 密码 пароль 비밀번호 パスワード`);
const SHORT_SECRETS = anyOf(
  '\\w*pwd (?:new|old)?pw psw pss?wd repass mdp [mt]?pin [th]?otp jwt cvv cvc bearer psk xprv',
);
const KEY_KINDS = anyOf(`api secret private priv access signing sign encryption encrypt encrypted decryption
  decrypt cipher crypto master ssh ssl tls rsa aes hmac jwt gpg pgp auth authentication
  credentials? recovery reset activation otp totp mfa fa confirmation verify unsubscribe pass pre_shared wi_fi wpa`);
/** Before `Key`, these may as well say what the key is the name of. */
const KEY_OWNERS =
  anyOf(`token cookie root admin webhook session app application server service service_role account shared
  subscription consumer deploy write stream backup security factor merchant client integration developer ingest ingestion
  sdk enc unlock invite invitation share wallet licen[sc]e signature authorization refresh salt checksum setup manual
  manual_entry purchase download login edit manage(?:ment)? guest bot
  stripe open_ai anthropic gemini send_grid mailgun resend`);
/** Keys and codes that identify something, or are public, however random they look. */
const IDENTIFIERS =
  anyOf(`storage object file folder bucket blob asset media image img photo picture avatar logo icon
  thumb thumbnail cover video audio document doc attachment upload cache lock sort order partition shard range leader row
  column field primary foreign unique composite index lookup search group grouping dedupe? deduplication correlation
  routing message event job node parent source target item record resource entity external reference version
  request operation entry scope translation site pub recipient sender owner validator bls byte bar qr tracking
  random rand`);
const TOKEN_KINDS =
  anyOf(`access refresh id auth oauth authentication authorization bearer session api jwt secret private
  reset password verification verify confirmation confirm activation invite invitation login csrf xsrf bot security`);
/** Tokens that mark a place in a list. */
export const PUBLIC_TOKEN_KINDS = anyOf(
  `page paging pagination next prev previous continuation continue cursor sync delta resume scroll`,
);
/** Tokens that say whose turn it is to write. */
const LOCK_TOKEN_KINDS = anyOf('idempotency lock lease fenc(?:e|ing) concurrency version correlation');
const CODE_KINDS =
  anyOf(`otp totp mfa fa tfa factor auth authentication authenticator verification verify recovery backup password
  reset activation confirm security access secret pin pass one_time single_use login sms oauth authorization integration
  (?<!dock_)door intercom digi alarm lock_box`);
/** Codes that are sent to a person, or else name a country, a booking or a model. */
const SENT_CODE_KINDS =
  anyOf(`e?mail phone mobile verif\\w* valid\\w* activ\\w* recover restore check confirmation challenge magic sign_(?:in|up)
  register forg[eo]t change pairing unlock device tx temp debug pending plain captcha delivery pickup handover
  withdraw(?:al)? social exchange`);
/** What a link does for whoever opens it. */
const LINK_KINDS = anyOf(
  'reset recovery magic activation verification verify confirm(?:ation)? login session sign_in invit\\w+ unsubscribe setup claim',
);
/** Sessions whose holder has nothing to show but their id. */
const SESSION_KINDS = anyOf('guest pending temp mfa fa factor otp reset');
const NAMED_SECRET = `(?:${KEY_KINDS} ?key|${TOKEN_KINDS} ?token|${CODE_KINDS} ?code)`;

/** Each pattern is tried on the words of a name, in this order. A noun's last word says what it is. */
const RULES: [RegExp, Secrecy | undefined][] = [
  [/token (?:hash|digest)$/, TOKENS],
  [endingIn(`${PUBLIC_TOKEN_KINDS} ?tokens?`), PUBLIC],
  [endingIn(`${LOCK_TOKEN_KINDS} ?tokens?`), undefined],
  [endingIn('(?:public|publishable|idempotency)(?: (?!secret|private)\\w+)? ?keys?'), undefined],
  [new RegExp(`(?:${PASSWORD}(?:hash)?|secrec?t|mnemonic)$`), SECRET],
  [/(?:pass ?(?:word|phrase)s|secrets|credentials?)$/, SECRETS],
  [endingIn(`${SHORT_SECRETS}(?: number)?`), SECRET],
  [endingIn(anyOf('(?:seed|recovery|backup|secret|mnemonic|security)_(?:phrase|words?|answers?)')), SECRET],
  [/^(?:(?:x|proxy|http|set|auth|session|raw) )*(?:authori[sz]ation|cookie)$/, SECRET],
  [/(?:conn(?:ection)? ?str(?:ing)?|encrypted (?:value|data|text))$/, SECRET],
  [
    endingIn(
      `(?:${CODE_KINDS} (?:string|hash|qr ?code)|(?:code|pkce) verifier|hmac|oauth signature|(?:master|rt|refresh|session|api|confirmation|invit\\w+|answer|intercom|subscriber|magic|unsubscribe|remember) hash|hashed rt)`,
    ),
    SECRET,
  ],
  [endingIn(anyOf('cookies creds')), SECRETS],
  [endingIn(`(?<!${anyOf('boarding season day bus guest gate visitor first second')} )pass`), SECRETS],
  [/^pin ?code$/, PIN_CODE],
  [new RegExp(`(?:api ?key|(?:^| )${NAMED_SECRET})$`), SECRET],
  [endingIn(`${NAMED_SECRET}s`), SECRETS],
  [endingIn(`${anyOf('input output prompt completion used remaining')} token`), TOKENS],
  [/toc?ken$/, TOKEN],
  [/(?:tokens|(?:^| )(?:auth|p?salt|cookie))$/, TOKENS],
  [endingIn(`${KEY_OWNERS} ?keys?`), UNLESS_SLUG],
  [endingIn(`${IDENTIFIERS} (?:key|code|seed)s?`), undefined],
  [
    endingIn(
      `(?:${SENT_CODE_KINDS} ?code|(?:verif\\w*|valid\\w*|auth|authentication|activation|reset) (?:num|number|no|digits)|two factor|[mt]?fa|authenticator|verification|activation)`,
    ),
    IF_ONE_TIME_CODE,
  ],
  [
    endingIn(
      `${anyOf('gift gift_(?:card|certificate) redeem redemption recharge top_up invite invitation claim')} (?:code|key)s?`,
    ),
    IF_RANDOM_CODE,
  ],
  [
    endingIn(
      `(?:(?:reset|recovery|activation|confirm\\w*|verif\\w+|token)(?: password)? (?:[ug]uid|nonce)|qr token id|reset password id|(?:auth|login) session|${SESSION_KINDS} session(?: id)?)`,
    ),
    IF_OPAQUE,
  ],
  [endingIn(`${LINK_KINDS}(?: password| e?mail)? (?:link|ur[il])`), IF_ONE_TIME_LINK],
  [endingIn('(?:seed|phrase)s?'), IF_SEED],
  [
    endingIn(
      anyOf(`\\w*keys? codes? key_store (?:key|session)_data pat sk \\w+\\b_pk dek kek wif pepper pfx session ticket licen[sc]e
        (?:re|h)?captcha access refresh authorization priv private hashed verifier rt [cx]srf remember(?:_me)?
        saml_response (?:client|id)_assertion key_(?:share|file)`),
    ),
    IF_RANDOM,
  ],
  [endingIn('(?:web ?)?hook(?: ur[il])?'), IF_SECRET_HOOK],
  [
    endingIn(
      '(?:(?:[fg]cm|registration|push) (?:ids?|channel|handle)|signed (?:request|payload|data|message))',
    ),
    IF_RANDOM,
  ],
  [containing('(?:snmp community|community string)'), SECRETS],
  [endingIn('(?<!id )(?:card|cc) ?(?:number|num|no|pan)'), IF_CARD_NUMBER],
];

/** Where the last word is none that the rules know, as in `apiKeyMistral` and `senhaUsuario`, any word may decide. */
const INNER_RULES: [RegExp, Secrecy][] = [
  [
    containing(`(?:${PASSWORD}|pwd|parola?|secret[ao]?|segredo|clave(?! acceso)|${KEY_KINDS} ?key)`),
    IF_PASSWORD,
  ],
  [
    containing(
      `(?:[th]?otp|(?<!map )pin|code ${CODE_KINDS}|(?:e?mail|sms|${CODE_KINDS}) code|(?:c[oó]digo|kode?|token) (?:de )?(?:verif|recup|confirm|a[ct]+iv|segur|acc?es)\\S*)`,
    ),
    IF_ONE_TIME_CODE,
  ],
  [containing('(?:token|jeton|credentials?)'), IF_OPAQUE],
  [containing(anyOf('auth cookie privad[ao] [mt]?fa')), IF_RANDOM],
];
const CIPHERTEXT = /(?:^| )(?:encrypted|cipher(?: ?text)?)(?: |$)| enc$/;

/** A part of each name that a rule above hides anything under. It is far cheaper to look for than the rules are to try. */
export const mayNameSecret = stemSearch(
  `pass pasw pwd wpw dpw pswd mpin tpin pepper otp jwt key token tocken secre segredo seed senha contrase session salt code codigo
  código conn cookie cred auth hash hmac bearer xprv mnemonic phrase word wort woord wrd answer khau encrypt cipher verif confirm
  reset recovery magic activation login signin invit unsubscribe setup claim jeton kod parol heslo lozinka
  string ticket licen captcha access refresh hook fcm gcm registration push valid priv card ccn ccpan clave sandi ifre haslo hasło
  senord salasana jelsz psswd factor srf remember saml assertion signed communit
  密码 пароль 비밀번호 パスワード`.split(/\s+/),
  'pw psw psk pin pat pk sk mdp pfx cvv cvc cc dek kek wif enc rt fa mfa tfa'.split(' '),
);

/** Fields that describe a secret's record, as those of each row of `apiKeys` do. */
const DESCRIPTIVE = endingIn(
  `(?<!session )${anyOf(`ids? uuid kid identifier name title label description type kind status state provider scopes?
    permissions? roles? prefix suffix preview hint last masked fingerprint symbol decimals address mint contract ur[il] host
    port region domain path user_name user owner email version count total length size ttl at on by in date time expires
    expiry expiration created updated used algorithm algo? public_key`)}`,
);

/** After a secret's name, these too say that the field is about the secret: `passwordPolicy`, `tokenFamily`. */
const ABOUT_SECRET = endingIn(
  anyOf(`policy rules? regex pattern format strength message error placeholder question field param arn
    method mode source endpoint template family jti number no timeout interval limit amount price out attempts
    tx transaction root schema definition issuer subject audience nonce`),
);

/** `secretFile`, `tokenRef`: where a secret is, or now and then the secret itself. */
const PLACE_OF_SECRET = endingIn(anyOf('file env ref reference'));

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
  if (PREVIEW_OR_CURSOR.test(words)) return PUBLIC;
  if (/(?:^| )raw ?(?:headers|trailers)$/.test(words)) return RAW_HEADERS;
  if (!mayNameSecret(words)) return undefined;
  const noun = FLAG_OR_COUNT.test(words) ? '' : words.replace(COMPLEMENT, '');
  const secrecy = secrecyOfNoun(noun);
  if (secrecy || noun === words || words.includes(' per ')) return secrecy;
  // `replacedByToken` and `isSubscribedToken` are not named as tokens are, so the value decides.
  const ofEnding = secrecyOfNoun(words);
  return ofEnding?.inside ? IF_OPAQUE : ofEnding && IF_RANDOM;
}

function secrecyOfNoun(noun: string): Secrecy | undefined {
  const bare = noun.replace(FORM, '');
  const rule = RULES.find(([pattern]) => pattern.test(bare) || pattern.test(noun));
  const secrecy = rule?.[1];
  if (secrecy?.inside) return secrecy;
  // Nobody hashes or encrypts a key that is no secret.
  if (secrecy === IF_RANDOM && /\bkey\b/.test(noun) && /\b(?:hash|encr|enc\b)/.test(noun)) return TOKENS;
  if (CIPHERTEXT.test(noun) && !noun.endsWith(' id')) return IF_OPAQUE;
  // The hash of code is a checksum.
  if (rule) return /^code (?:hash|digest|sha|md)/.test(noun) ? undefined : secrecy;
  if (isDescriptive(bare) || ABOUT_SECRET.test(bare)) return undefined;
  const inner = INNER_RULES.find(([pattern]) => pattern.test(noun))?.[1];
  return inner && PLACE_OF_SECRET.test(bare) ? IF_RANDOM : inner;
}
