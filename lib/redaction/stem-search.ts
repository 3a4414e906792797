/** The last three characters as one number, which is the same for either case of a letter. */
const shifted = (hash: number, code: number): number => ((hash << 5) | (code & 31)) & 0x7fff;

/**
 * Makes a test for whether a text has one of these stems, in any case. A table of their first three letters rules most
 * texts out, several times faster than the regular expression does.
 */
export function stemSearch(stems: string[]): (text: string) => boolean {
  const pattern = new RegExp(stems.join('|'), 'i');
  const openings = new Uint8Array(0x8000);
  for (const stem of stems) {
    const length = Math.min(stem.length, 3);
    let hash = 0;
    for (let at = 0; at < length; at++) hash = shifted(hash, stem.charCodeAt(at));
    // Any character may come before a shorter stem.
    for (; hash < openings.length; hash += 32 ** length) openings[hash] = 1;
  }
  return (text) => {
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = shifted(hash, text.charCodeAt(at));
      if (openings[hash]) return pattern.test(text);
    }
    return false;
  };
}
