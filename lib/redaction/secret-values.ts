const ISO_TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?$/;
/** A ticker, a few short words, or the address of a contract. */
const NO_CREDENTIAL =
  /^(?![Bb](?:earer|asic) )(?:[A-Z\d]{0,5}|\$?\p{L}{1,10}(?:[ .]\p{L}{1,10}){0,3}|0x[\da-fA-F]{40})$/u;
/** `billing`, `google-sheets`, `checkout.newFlow`, `PRO_PLAN`. */
const SLUG =
  /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,12})(?:(?:[ _.:/-]|(?<=[a-z])(?=[A-Z]))(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,12})){0,5}$/;

const CREDENTIAL_FORMAT = new RegExp(
  `^(?:${[
    /eyJ[\w-]+\.[\w-]+\./,
    /\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*)\$/,
    /-----BEGIN [A-Z ]*PRIVATE/,
    /Bearer [\w.~+/-]{16}/,
    /(?:[sr]k[_-]|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza|SG\.)(?=[\w.-]*[\dA-Z])[\w.-]{16}/,
    // Whoever has the address of a chat's webhook can post to it.
    /https:\/\/(?:hooks\.slack\.com\/|discord(?:app)?\.com\/api\/webhooks\/|[\w-]+\.webhook\.office\.com\/)/,
  ]
    .map(({ source }) => source)
    .join('|')})`,
);

/** What is random and yet public: a publishable key, an account's address, or a file in a folder. */
const PUBLIC_FORMAT = /^(?:pk[_.-]|pub|phc_|age1|0x[\da-fA-F]{40}$|\/?[a-z_-]{3,}\/)/;
/** The lengths are past those of ids: an ObjectId, a cuid or a ULID in one case, and a Nano ID in both. */
const RANDOM_IN_ONE_CASE = /^(?:[A-Za-z]{1,12}[_.-]){0,3}(?:[a-z\d]{32,}|[A-Z\d]{32,})(?:-\w{1,5})?$/;
const BASE64 = /^(?:base64:)?[\w+/-]{24,}={0,2}$/;
const WORD_OR_NUMBER = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;
const MNEMONIC = /^[a-z]{3,8}(?: [a-z]{3,8}){11,23}$/;

export const isAnyText = (text: string): boolean =>
  text !== '' && !(text[10] === 'T' && ISO_TIMESTAMP.test(text));

export const mayBeCredential = (text: string): boolean => isAnyText(text) && !NO_CREDENTIAL.test(text);

export const isMoreThanSlug = (text: string): boolean =>
  text.length >= 8 && mayBeCredential(text) && !SLUG.test(text);

/** A JWT, a password's hash, a PEM private key, or the key of a well-known service. */
export const hasCredentialFormat = (text: string): boolean =>
  text.length >= 16 && CREDENTIAL_FORMAT.test(text);

function isRandom(text: string): boolean {
  if (!/\d/.test(text) || !/[a-z]/i.test(text)) return false;
  if (RANDOM_IN_ONE_CASE.test(text)) return true;
  if (!BASE64.test(text) || !/[a-z]/.test(text) || !/[A-Z]/.test(text)) return false;
  // Random text changes between cases and digits about every second character, and words do not.
  const ending = text.slice(-40).replace(/[\W_]/g, '');
  return ending.length < 3 * (ending.match(WORD_OR_NUMBER)?.length ?? 0);
}

export const looksLikeCredential = (text: string): boolean =>
  hasCredentialFormat(text) || (text.length >= 24 && !PUBLIC_FORMAT.test(text) && isRandom(text));

export const looksLikeSeed = (text: string): boolean => looksLikeCredential(text) || MNEMONIC.test(text);

export const looksLikeOneTimeCode = (text: string): boolean =>
  /^\d{5,8}$/.test(text) || looksLikeCredential(text);
