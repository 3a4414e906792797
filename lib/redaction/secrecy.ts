import {
  isAnyText,
  looksLikeCardNumber,
  looksLikePassword,
  looksRandom,
  isMoreThanSlug,
  looksLikeCredential,
  looksLikeOneTimeCode,
  looksLikeOneTimeLink,
  looksLikeSecretHook,
  looksLikeSeed,
  looksLikeTypedCode,
  mayBeCredential,
} from './secret-values.js';

/** Which values are hidden under one kind of field name. Booleans and `null` never are. */
export interface Secrecy {
  hidesText(this: void, text: string): boolean;
  hidesNumber(this: void, value: number | bigint): boolean;
  /** The secrecy of the fields of an object under this name, other than descriptive ones such as `id` or `createdAt`. */
  readonly inside: Secrecy | undefined;
}

export const never = (): boolean => false;

/** The same text is hidden at any depth. */
export function nested(
  hidesText: Secrecy['hidesText'],
  hidesNumber: Secrecy['hidesNumber'] = never,
): Secrecy {
  const secrecy = { hidesText, hidesNumber, inside: undefined as Secrecy | undefined };
  return (secrecy.inside = secrecy);
}

export const byValue = (hidesText: Secrecy['hidesText']): Secrecy => ({
  hidesText,
  hidesNumber: never,
  inside: undefined,
});

/** `password`: any value. */
export const SECRET = nested(isAnyText, () => true);
/** `pinCode`: the same, unless the fields beside it are an address. */
export const PIN_CODE = nested(isAnyText, () => true);
/** `apiKeys`: a number is their count. */
export const SECRETS: Secrecy = { hidesText: isAnyText, hidesNumber: never, inside: SECRET };
/** `tokens`: also currencies, words and their counts. */
export const TOKENS = nested(mayBeCredential);
/** `token`: the same, but six digits may be a one-time code. */
export const TOKEN: Secrecy = {
  hidesText: mayBeCredential,
  hidesNumber: (value) => value >= 1e5,
  inside: TOKENS,
};
/** `appKey`: a secret, or the name of an app. */
export const UNLESS_SLUG = nested(isMoreThanSlug);
/** `walletKey`, `code`: as often a name or an id. */
export const IF_RANDOM = byValue(looksLikeCredential);
/** `seed`, `phrase`. */
export const IF_SEED = byValue(looksLikeSeed);
/** `phoneCode`: sent to a phone, or dialled before its number. */
export const IF_ONE_TIME_CODE = byValue((text) => looksLikeOneTimeCode(text) || looksLikeTypedCode(text));
/** `resetLink`: a page that anyone may open, or one with a token in its path. */
export const IF_ONE_TIME_LINK = byValue(looksLikeOneTimeLink);
/** `webhookUrl`. */
export const IF_SECRET_HOOK = byValue(looksLikeSecretHook);
/** `tokenRecuperacion`, `ibanEncrypted`: the name all but says so, and a UUID or a shorter random text is enough. */
export const IF_OPAQUE = byValue(looksRandom);
/** `passwordAdmin`: a password, or something about one. */
export const IF_PASSWORD = byValue(looksLikePassword);
export const IF_CARD_NUMBER = byValue(looksLikeCardNumber);
/** `giftCardCode`, `inviteCode`: whoever has it can use it, unless it is a word that everyone is given. */
export const IF_RANDOM_CODE = byValue((text) => looksLikeTypedCode(text) || looksRandom(text));
/** `rawHeaders`: no secret itself, but names and values in turn. */
export const RAW_HEADERS = byValue(never);
/** `nextPageToken`, `cursor`: shown even where it is a JWT. */
export const PUBLIC = byValue(never);
/** A name in `reveal`. Its text is not searched either. */
export const REVEALED = byValue(never);

export const secrecyOfItems = (list: Secrecy | undefined): Secrecy | undefined => list?.inside ?? list;

const strictness = (secrecy: Secrecy): number =>
  Number(Boolean(secrecy.inside)) + Number(secrecy.hidesNumber(Infinity));

/** The one that hides more kinds of value, unless the first is revealed. */
export const stricter = (first: Secrecy | undefined, second: Secrecy | undefined): Secrecy | undefined =>
  !first || (second && first !== REVEALED && strictness(second) > strictness(first)) ? second : first;
