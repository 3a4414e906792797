import { parseUrl } from '../urls.js';

const MAX_LENGTH = 60;
/** White space, and the letters and symbols that are drawn as a blank. */
const BLANKS = /[\s\u115f\u1160\u2800\u3164\uffa0]+/g;
/** Joiners and the emoji selector are invisible too, but Persian, Indic scripts and emoji are spelt with them. */
const INVISIBLE = /(?!\u200c|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;
const VISIBLE = /[\p{L}\p{N}\p{P}\p{S}]/u;

/** A client's name as one short line, without the characters that hide or reorder the text around them. */
export function displayName(name: string | undefined, clientId: string): string {
  const cleaned = (name ?? '')
    .replace(BLANKS, ' ')
    .replace(INVISIBLE, '')
    .replace(/([\p{M}\p{Cf}]{4})[\p{M}\p{Cf}]+/gu, '$1')
    .replace(/ +/g, ' ')
    .trim();
  const characters = Array.from(cleaned);
  const shown = characters.slice(0, MAX_LENGTH).join('');
  if (!VISIBLE.test(shown)) return parseUrl(clientId)?.host.slice(-MAX_LENGTH) ?? 'An unnamed application';
  return characters.length > MAX_LENGTH ? `${shown}…` : shown;
}
