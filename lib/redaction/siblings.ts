import { anyOf, containing, endingIn } from './name-patterns.js';
import {
  byValue,
  IF_CARD_NUMBER,
  IF_ONE_TIME_CODE,
  IF_OPAQUE,
  IF_RANDOM,
  IF_RANDOM_CODE,
  type Secrecy,
} from './secrecy.js';
import { PUBLIC_TOKEN_KINDS } from './secret-names.js';
import { isAnyText, looksLikeOneTimeCode, looksLikeSecretHash, mayBeCredential } from './secret-values.js';

// What a field's name says of the object that has it. The clues of an object are the union of these bits.
const LOGIN = 1;
const CREDENTIAL = 2;
const THING = 4;
const PLACE = 8;
const CARD = 16;
const UNKNOWN = 32;
const EXPIRY = 64;
/** Something was sent to a person, and is checked. */
const CHALLENGE = 128;
/** Access that can be taken back, as that of an API key. */
const GRANT = 256;
const REDEEMABLE = 512;
const POSTAL = 1024;
const SUBJECT = 2048;
/** The browser or the device that someone logged in from. */
const DEVICE = 4096;
/** A user, or a form to sign up. */
const ACCOUNT = 8192;
/** A phone that is linked to the app by scanning a picture, as for WhatsApp. */
const PAIRING = 16384;
/** A shop's cart, of which a guest has nothing to show but the session's id. */
const CART = 32768;
/** An order or an entry in a catalog, whose code is how it is looked up. */
const NAMED = 65536;
/** A block, a transaction or a webhook's event, whose hashes and signatures only prove what happened. */
const LEDGER = 131072;

const CLUES: [RegExp, number][] = [
  [containing(anyOf('secret salt otp_auth backup_codes recovery_codes manual_entry')), LOGIN | CREDENTIAL],
  [endingIn(`${PUBLIC_TOKEN_KINDS} ?token`), UNKNOWN],
  [endingIn('(?:token|api ?key|auth date)'), LOGIN | CREDENTIAL],
  [containing(anyOf('cvv cvc exp(?:iry|iration)?_month card_holder')), CARD | THING],
  [endingIn(anyOf('city district locality landmark')), PLACE | THING],
  [
    endingIn(
      anyOf(
        'e?mail(?:_address)? correo (?:phone|mobile)(?:_number)? tel[eé]fon[eo] account identifier (?:user|login)_name',
      ),
    ),
    LOGIN,
  ],
  [
    containing(
      anyOf(`password pass passwd pwd senha token otp expir\\w* attempts? used consumed verified purpose challenge verifier
      authenticator recovery redirect grant client_id`),
    ),
    LOGIN,
  ],
  [
    containing(
      anyOf(`name nombre nome title label description message msg error amount total price balance discount value
      quantity uses (?<!ip_)address`),
    ),
    THING,
  ],
  [
    /^(?:(?:\w+ )?user(?: id| uuid| key)?|(?:created|updated)(?: at)?|type|action|method|provider|state|codes?(?: hash)?|c[oó]digo|qr.*)$/,
    0,
  ],
];

const PERSON = anyOf('first last full user sender recipient customer');

/** A name gives the first of the clues above that fits, and all of these. */
const FURTHER_CLUES: [RegExp, number][] = [
  [containing(anyOf('expir\\w* valid_(?:until|till|to)')), EXPIRY],
  [containing(anyOf('otp attempts? tries verif\\w* consumed sent resend password')), CHALLENGE],
  [containing(anyOf('revoked last_used scopes rate_limit')), GRANT],
  [containing(anyOf('redeemed gift_cards? (?:initial|remaining)_balance max_uses')), REDEEMABLE],
  [containing(anyOf('zip(?:code)? postal(?:code)? post_code')), POSTAL],
  [/^identifier$/, SUBJECT],
  [containing(anyOf('ip user_agent browser device')), DEVICE],
  [containing('password'), ACCOUNT],
  [containing(anyOf('(?:dis)?connected pairing whats_app_(?:web|session|status)')), PAIRING],
  [/^(?:cart(?: id| items)?|items|quantity)$/, CART],
  [
    containing(`(?<!${PERSON} )${anyOf('name nombre nome title label description price discount total')}`),
    NAMED,
  ],
  [containing(anyOf('block slot chain txn? gas epoch event_(?:id|type) gateway')), LEDGER],
];

export const cluesOf = (words: string): number =>
  FURTHER_CLUES.reduce(
    (clues, [pattern, clue]) => (pattern.test(words) ? clues | clue : clues),
    CLUES.find(([pattern]) => pattern.test(words))?.[1] ?? UNKNOWN,
  );

/** For a name that means one thing or another by the fields beside it. */
export interface SiblingRule {
  name: RegExp;
  /** Limits the rule to the names that have this secrecy on their own, or with `undefined` to those that have none. */
  refines?: Secrecy | undefined;
  secrecyAmong(clues: number): Secrecy | undefined;
}

const POSTAL_CODE = /^[1-9]\d{5}$/;

const UNLESS_POSTAL_CODE: Secrecy = {
  ...byValue((text) => isAnyText(text) && !POSTAL_CODE.test(text)),
  hidesNumber: (value) => !POSTAL_CODE.test(String(value)),
};
const LOGIN_CODE: Secrecy = {
  ...byValue(looksLikeOneTimeCode),
  hidesNumber: (value) => value >= 1e3 && value < 1e8,
};
const SENT_CODE: Secrecy = { ...LOGIN_CODE, hidesText: IF_ONE_TIME_CODE.hidesText };
/** With nothing beside it, a shorter number is more often the code of an error or a status. */
const LONE_CODE: Secrecy = { ...SENT_CODE, hidesNumber: (value) => value >= 1e5 && value < 1e8 };
const IF_SENT_VALUE = byValue(
  (text) => looksLikeOneTimeCode(text) || (mayBeCredential(text) && !text.includes(' ')),
);
const IF_SHORT_CODE = byValue((text) => /^\d{6}$/.test(text) || IF_RANDOM_CODE.hidesText(text));
const IF_SECRET_HASH = byValue(looksLikeSecretHash);
const ANY_TEXT = byValue(isAnyText);
const IF_PICTURE = byValue((text) => text.startsWith('data:image/') || IF_OPAQUE.hidesText(text));

/** What a code or a number identifies, even in the record of a login. */
const IDENTIFIED =
  anyOf(`order invoice booking reservation payment transaction product item sku coupon promo\\w* discount voucher referr?al
  ref country area region state province city district ward zip postal post dial\\w* calling currency language lang
  locale error err status result response reason type template user member employee staff student customer client agent
  account company org\\w* tenant branch store shop bank tax role app hsn sac gl sic naics sort ifsc swift
  room join short class course shipping transfer sale`);

/** What is hashed to find or compare it, and not to keep it secret. */
const HASHED =
  anyOf(`content file body payload request response data document image avatar blur geo tx txn transaction block
  commit prev\\w* ip e?mail phone u?id identifier device agent fingerprint input output arguments options query filter text
  row chunk source src snapshot root state schema config definition revision manifest bundle artifact header integrity
  idempotency cache sha signature cert\\w* evidence payments? receipts? results?`);

/** A record that is there only to be checked, and describes nothing. */
const isCheck = (clues: number, signs: number): boolean => !(clues & THING) && (clues & signs) !== 0;

function secrecyOfCode(clues: number): Secrecy | undefined {
  if (clues === 0) return LONE_CODE;
  if (isCheck(clues, LOGIN | CHALLENGE)) return SENT_CODE;
  if (clues & REDEEMABLE) return IF_RANDOM_CODE;
  if (clues & ACCOUNT) return IF_SHORT_CODE;
  return clues & NAMED ? undefined : IF_RANDOM_CODE;
}

function secrecyOfOtherCode(clues: number): Secrecy | undefined {
  if (isCheck(clues, CHALLENGE)) return SENT_CODE;
  if (isCheck(clues, LOGIN | EXPIRY)) return IF_SHORT_CODE;
  return clues & NAMED && !(clues & ACCOUNT) ? IF_RANDOM_CODE : IF_SHORT_CODE;
}

/** The picture beside a TOTP secret or a token encodes it, that of a voucher spends it, and a login's pairs a device. */
function secrecyOfQrCode(clues: number): Secrecy | undefined {
  if (clues & (CREDENTIAL | REDEEMABLE | PAIRING)) return ANY_TEXT;
  return clues === 0 || isCheck(clues, LOGIN) ? IF_PICTURE : IF_OPAQUE;
}

/** That of a login may be its cookie, unless it is short or a UUID, as the id that revokes it is. */
const secrecyOfSessionId = (clues: number): Secrecy | undefined =>
  clues & (DEVICE | EXPIRY | ACCOUNT) || !(clues & THING) ? IF_RANDOM : undefined;

const secrecyOfKeptValue = (clues: number): Secrecy | undefined =>
  clues & (CREDENTIAL | GRANT) ? IF_RANDOM : undefined;

const RULES: SiblingRule[] = [
  // `{ email, code }` is a login, and `{ name, code }` a product or a region.
  { name: /^(?:codes?|c[oó]digo)$/, secrecyAmong: secrecyOfCode },
  {
    name: /^codes? hash$/,
    secrecyAmong: (clues) =>
      clues & (EXPIRY | CHALLENGE) ? LOGIN_CODE : clues & LEDGER ? undefined : secrecyOfCode(clues),
  },
  {
    name: /^(?:(?:whats ?app|wa|web|last|login|pairing|c[oó]digo) )*qr(?: ?code)?(?: data| payload| string| content| value)?(?: ur[il]| image| svg| base)?$/,
    secrecyAmong: secrecyOfQrCode,
  },
  { name: /^serial(?: number| no)?$/, secrecyAmong: (clues) => (clues & REDEEMABLE ? ANY_TEXT : undefined) },
  {
    name: /^(?:num(?:ber)?|n[uú]mero|nummer|pan)$/,
    secrecyAmong: (clues) => (clues & CARD ? IF_CARD_NUMBER : undefined),
  },
  // India's postal code, unless another field is that.
  {
    name: /^pin ?code$/,
    secrecyAmong: (clues) => (clues & PLACE && !(clues & POSTAL) ? UNLESS_POSTAL_CODE : undefined),
  },
  {
    name: new RegExp(`^(?!(?:.* )?${IDENTIFIED} ).* code$`),
    refines: IF_RANDOM,
    secrecyAmong: secrecyOfOtherCode,
  },
  {
    name: /. key$/,
    refines: IF_RANDOM,
    secrecyAmong: (clues) =>
      clues & (CREDENTIAL | GRANT | CHALLENGE | EXPIRY | ACCOUNT | DEVICE) ? IF_OPAQUE : undefined,
  },
  {
    name: endingIn('cert(?:ification|ify)? (?:num|number|no)'),
    secrecyAmong: (clues) => (isCheck(clues, LOGIN | CHALLENGE) ? IF_SHORT_CODE : undefined),
  },
  // A certificate that has a password is a PKCS #12 file, with the private key in it.
  {
    name: /^cert(?:ificate|ificado)?(?: base| data| file| content)?$/,
    secrecyAmong: (clues) => (clues & ACCOUNT ? IF_RANDOM : undefined),
  },
  {
    name: /^(?:hash|sid)$/,
    secrecyAmong: (clues) =>
      clues & (GRANT | CREDENTIAL) || isCheck(clues, LOGIN | EXPIRY | CHALLENGE) ? IF_SECRET_HASH : undefined,
  },
  {
    name: new RegExp(`^(?!(?:.* )?${HASHED} ).* hash$`),
    refines: undefined,
    secrecyAmong: (clues) => (clues & LEDGER ? undefined : IF_SECRET_HASH),
  },
  { name: /^session id$/, secrecyAmong: (clues) => (clues & CART ? IF_OPAQUE : secrecyOfSessionId(clues)) },
  { name: endingIn('session id'), refines: undefined, secrecyAmong: secrecyOfSessionId },
  {
    name: /^key$/,
    secrecyAmong: (clues) => (clues & GRANT || isCheck(clues, CHALLENGE) ? IF_OPAQUE : undefined),
  },
  // `{ identifier, value, expiresAt }` is how auth libraries store what they have sent.
  {
    name: /^value$/,
    secrecyAmong: (clues) => (clues & SUBJECT && clues & EXPIRY ? IF_SENT_VALUE : secrecyOfKeptValue(clues)),
  },
  // It logs a wallet in, or makes a key or a link work.
  {
    name: /^signature$/,
    secrecyAmong: (clues) => (clues & LEDGER && !(clues & CREDENTIAL) ? undefined : IF_RANDOM),
  },
  { name: /. value$/, refines: undefined, secrecyAmong: secrecyOfKeptValue },
];

export const siblingRuleOf = (words: string, own: Secrecy | undefined): SiblingRule | undefined =>
  RULES.find((rule) => (!('refines' in rule) || rule.refines === own) && rule.name.test(words));
