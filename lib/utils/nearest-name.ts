import { distance } from 'fastest-levenshtein';

const MAX_NAME_LENGTH = 64;

const fold = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');

/**
 * The known name that was probably meant, ignoring case and separators.
 *
 * @param tolerance The share of the name's letters that may differ. Two always may.
 */
export function nearestName(name: string, known: string[], tolerance = 1 / 3): string | undefined {
  if (name.length > MAX_NAME_LENGTH) return undefined;
  const folded = fold(name);
  let best: string | undefined;
  let least = Math.min(folded.length - 1, Math.max(2, Math.floor(folded.length * tolerance))) + 1;
  for (const candidate of known) {
    const edits = distance(folded, fold(candidate));
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}
