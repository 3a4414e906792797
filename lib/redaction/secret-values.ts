import { codeAt } from './code-at.js';

const ISO_TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?$/;
/** A ticker, a few short words, or the address of a contract. */
const NO_CREDENTIAL =
  /^(?![Bb](?:earer|asic) )(?:[A-Z\d]{0,5}|\$?\p{L}{1,10}(?:[ .]\p{L}{1,10}){0,3}|0x[\da-fA-F]{40})$/u;
/** `billing`, `google-sheets`, `checkout.newFlow`, `PRO_PLAN`. */
const SLUG =
  /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,12})(?:(?:[ _.:/-]|(?<=[a-z])(?=[A-Z]))(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,12})){0,5}$/;
/** `QZKL-WXVT-NRBH`, which would pass as a slug. */
const LICENSE_KEY = /^(?:[A-Z]{4}(?:-[A-Z]{4}){2,}|[A-Z]{5}(?:-[A-Z]{5}){2,})$/;
const FILE_IN_FOLDER = /^[\w/-]+\/[\w.-]+\.[a-z]\w{1,3}$/;
/** Prose, a number or a date, a URL or a path, an e-mail address, a constant, or words and a short number: `sha-256`. */
const NO_PASSWORD =
  /\s|^[\d\W]*$|^\.{0,2}\/|:\/\/|@[\w-]+\.\w|^[A-Z\d]+_[A-Z\d_]+$|^(?:[a-z]+[_.:/-])+[a-z]*\d{0,3}$/;

/** The part of a service's key after its prefix. Sixteen characters in a row rule out a slug such as `sk-learn-2`. */
const KEY_BODY = /(?=[\w.-]*[\dA-Z])(?=[\w.-]{0,80}[A-Za-z\d]{16})[\w.=-]+\s*$/;
/** How each kind of credential opens, and what must follow. One that was read from a file may end in a line break. */
const CREDENTIAL_FORMATS: [openings: string, rest: RegExp][] = [
  ['eyJ', /[\w-]+(?:\.[\w-]*){2,4}\s*$/],
  ['$2a$,$2b$,$2y$,$argon2,$scrypt$,$pbkdf2,pbkdf2_sha,$6$', /\S{12,}\s*$/],
  ['-----BEGIN ', /[A-Z ]*PRIVATE/],
  ['Bearer ', /(?![a-z]*\s*$)[\w.~+/|-]{16,}=*\s*$/],
  [
    'sk-,sk_,rk_live_,rk_test_,whsec_,ghp_,gho_,ghu_,ghs_,ghr_,github_pat_,xoxa-,xoxb-,xoxp-,xapp-,shpat_,npm_,gsk_,xkeysib-',
    KEY_BODY,
  ],
  ['glpat-,AIza,GOCSPX-,ya29.,SG.,xprv', /[\w.-]{20,}\s*$/],
  // Whoever has the address of a chat's webhook can post to it.
  [
    'https://',
    /(?:hooks\.(?:slack|zapier)\.com|discord(?:app)?\.com\/api\/webhooks|[\w-]+\.webhook\.office\.com)\/\S+\s*$/,
  ],
];
const OPENINGS = CREDENTIAL_FORMATS.flatMap(([openings]) => openings.split(','));
const CREDENTIAL_FORMAT = new RegExp(
  CREDENTIAL_FORMATS.map(
    ([openings, rest]) => `^(?:${openings.replace(/[$.]/g, '\\$&').replaceAll(',', '|')})${rest.source}`,
  ).join('|'),
);
const MIN_CREDENTIAL_LENGTH = 20;
export const MIN_PASSWORD_LENGTH = 8;

const openingAt = (text: string, at: number): number =>
  ((codeAt(text, at) & 127) << 7) | (codeAt(text, at + 1) & 127);
const isOpening = new Uint8Array(1 << 14);
for (const opening of OPENINGS) isOpening[openingAt(opening, 0)] = 1;

/** Rules most texts out by two characters, since every string of a result is tested. */
export const mayOpenCredential = (text: string, at = 0): boolean => isOpening[openingAt(text, at)] === 1;

/** A JWT, a password's hash, a PEM private key, or the key or webhook of a well-known service. */
export const hasCredentialFormat = (text: string): boolean =>
  text.length >= MIN_CREDENTIAL_LENGTH && mayOpenCredential(text) && CREDENTIAL_FORMAT.test(text);

/** What is random and yet public: a publishable key, an object's id, an account's address, or a file in a folder. */
const PUBLIC_FORMAT =
  /^(?:pk[_.-]|pub|phc_|age1|cs_(?:live|test)_|(?:pm|cus|promo|price)_[^_]+$|0x[\da-fA-F]{40}$|\/?[a-z_-]{3,}\/)/;
/** The lengths are past those of ids: an ObjectId, a cuid or a ULID in one case, and a Nano ID in both. */
const RANDOM_IN_ONE_CASE = /^(?:[A-Za-z]{1,12}[_.-]){0,3}(?:[a-z\d]{32,}|[A-Z\d]{32,})(?:-\w{1,5})?$/;
/** No language has so long a word with six consonants in a row. */
const RANDOM_LETTERS = /^(?=[A-Za-z]*?[^aeiouyAEIOUY]{6})(?:[a-z]{32,}|[A-Z]{32,})$/;
/** `ak_pro_…`: an id has one prefix at most. */
const PREFIXED = /^(?:[a-z]{2,12}_){2,3}(?=[A-Za-z]*\d)[A-Za-z\d]{16,}$/;
/** How apps store what they encrypt: a vector, perhaps a tag, and the bytes. */
const CIPHERTEXT = /^[\da-f]{24,}(?::[\da-f]{16,}){1,3}$/;
const BASE64_CIPHERTEXT = /^(?:(?:enc|v\d)[.:]){0,2}[\w+/=-]{16,24}(?:[.:][\w+/-]{16,}={0,2}){1,2}$/;
/** A payload and its signature, in either order. */
const SIGNED_PAYLOAD = /^(?:[\w-]{20,}\.eyJ[\w-]+|eyJ[\w-]+\.[\w-]{20,})$/;
/** What Firebase gives a device to be sent messages by. */
const PUSH_TOKEN = /^[\w-]+:APA91[\w-]+$/;
const BASE64 = /^(?:(?:base64|enc):)?[\w+/-]{24,}={0,2}$/;
const WORD_OR_NUMBER = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const MNEMONIC = /^[a-z]{3,8}(?: [a-z]{3,8}){11,23}$/;

export const isAnyText = (text: string): boolean =>
  text !== '' && !(text[10] === 'T' && ISO_TIMESTAMP.test(text));

export const mayBeCredential = (text: string): boolean => isAnyText(text) && !NO_CREDENTIAL.test(text);

export const isMoreThanSlug = (text: string): boolean =>
  text.length >= MIN_PASSWORD_LENGTH &&
  mayBeCredential(text) &&
  (!SLUG.test(text) || LICENSE_KEY.test(text)) &&
  !FILE_IN_FOLDER.test(text);

export const looksLikePassword = (text: string): boolean =>
  looksLikeCredential(text) || (text.length <= 200 && isMoreThanSlug(text) && !NO_PASSWORD.test(text));

/** Random text changes between cases and digits about every second character, and words do not. */
function changesOften(text: string): boolean {
  const ending = text.slice(-40).replace(/[\W_]/g, '');
  return ending.length < 3 * (ending.match(WORD_OR_NUMBER)?.length ?? 0);
}

function isRandom(text: string): boolean {
  if (RANDOM_LETTERS.test(text)) return true;
  if (!/\d/.test(text) || !/[a-z]/i.test(text)) return false;
  if (RANDOM_IN_ONE_CASE.test(text) || CIPHERTEXT.test(text) || PUSH_TOKEN.test(text)) return true;
  if (SIGNED_PAYLOAD.test(text)) return true;
  if (PREFIXED.test(text)) return changesOften(text.slice(text.lastIndexOf('_')));
  const isBase64 = BASE64.test(text) || BASE64_CIPHERTEXT.test(text);
  return isBase64 && /[a-z]/.test(text) && /[A-Z]/.test(text) && changesOften(text);
}

export const looksLikeCredential = (text: string): boolean =>
  hasCredentialFormat(text) ||
  (text.length >= MIN_CREDENTIAL_LENGTH && !PUBLIC_FORMAT.test(text) && isRandom(text));

/** Also what is as likely an id: a UUID, an ObjectId or a Nano ID, after any short prefix. */
export function looksRandom(text: string): boolean {
  if (text.length < 16 || PUBLIC_FORMAT.test(text)) return false;
  if (looksLikeCredential(text) || UUID.test(text)) return true;
  if (/^(?:[a-z]{1,12}[_-])?(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16,}$/i.test(text)) return true;
  return /^[\w+/|.:=-]+$/.test(text) && /[a-z]/.test(text) && changesOften(text);
}

export const looksLikeSeed = (text: string): boolean => looksLikeCredential(text) || MNEMONIC.test(text);

/** `482913`, `482-913`, `a3f91c` and `QZKLWX`, but no word, and no word before a number, such as `SAVE20`. */
export const looksLikeOneTimeCode = (text: string): boolean =>
  /^(?:\d{4,8}|\d{3}[ -]\d{3})$/.test(text) ||
  (/^[a-z\d]{6,15}$/i.test(text) && /\d[a-z]|^[^aeiouy\d]+$/i.test(text)) ||
  looksRandom(text);

/** `K7Q2M9` and `GC-K7Q2-M9XA`, but not `SAVE20`, `B2B2026` or `ORD-2026-001`. */
export const looksLikeTypedCode = (text: string): boolean =>
  /^(?:[A-Z\d-]{6,40}|[a-z\d]{6,15})$/.test(text) && /\d[a-z].*\d[a-z]|[a-z]\d.*[a-z]\d.*[a-z]\d/i.test(text);

/** `https://…/webhooks/4820/Lm9Rz4Vb…`, whose path is all that protects it. */
export const looksLikeSecretHook = (text: string): boolean =>
  looksLikeCredential(text) || (text.includes('://') && looksRandom(text.slice(text.lastIndexOf('/') + 1)));

/** Random, and neither the hash of a commit or a transaction nor an id of Twilio's. */
export const looksLikeSecretHash = (text: string): boolean =>
  looksRandom(text) && !/^(?:[\da-f]{40}|0x[\da-f]+|[A-Z]{2}[\da-f]{32})$/.test(text);

/** What follows `Authorization`, `Cookie` or `X-Api-Key`, and would not follow a tag. */
export const looksLikeSecretHeader = (text: string): boolean =>
  text.length >= MIN_PASSWORD_LENGTH &&
  (/^(?:(?:Bearer|Basic|Token|Negotiate|NTLM) \S+$|(?:\S+ )?[\w.-]+=\S)/i.test(text) ||
    looksLikeCredential(text));

/** The name has said what the link is for, so a short code at its end is enough: `/join/k7Qz2Lw9`. */
export function looksLikeOneTimeLink(text: string): boolean {
  const ending = text.slice(text.lastIndexOf('/') + 1);
  return looksRandom(ending) || (/^[A-Za-z\d]{8,15}$/.test(ending) && changesOften(ending));
}

export const looksLikeCardNumber = (text: string): boolean => /^[2-6]\d{3}(?:[ -]?\d){11,12}$/.test(text);
