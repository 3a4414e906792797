import { stem } from 'porter2';

/** Grammar and courtesy, which say nothing about what a tool does. */
const STOP_WORDS = new Set(
  `a about able actually after again also am an and another any anything are as assist assistance at be because been
  before being both but by can could d did do does doing don during each either else for from going good great had has
  have having he hello help her here hey hi him his how i if in interested into is it its just kindly know let like ll
  m may maybe me might much must my myself need no not now of ok okay on onto or other our particular particularly
  planning please prefer preferably re really s shall she should so some something specifically such sure t than thank
  thanks that the their them then there these they think this those through to too tool try trying us ve very via want
  wanna was we well were what when where whether which while who whom why will wish with would yes you your`.split(
    /\s+/,
  ),
);

/** Scripts that put no space between a word and the next, or its ending. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]+/gu;
/** Splits `getHTTPProxy2` into get, HTTP and Proxy, and keeps `IDs` whole. */
const WORD = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|[\p{Lo}\p{M}]+/gu;
const ACCENTS = /[\u0300-\u036f]/g;

/** The words of a text or an identifier, in their own case, without accents. */
export function wordsOf(text: string): string[] {
  if (!/[^ -~\s]/.test(text)) return text.match(WORD) ?? [];
  const pairs: string[] = [];
  const spaced = text.normalize('NFKC').replace(UNSPACED, (run) => {
    for (let at = 0; at < Math.max(1, run.length - 1); at++) pairs.push(run.slice(at, at + 2));
    return ' ';
  });
  return [...(spaced.normalize('NFD').replace(ACCENTS, '').match(WORD) ?? []), ...pairs];
}

/** What a word is indexed under, or nothing for a stop word. */
export function termOf(word: string): string | undefined {
  const lower = word.toLowerCase();
  if (STOP_WORDS.has(lower)) return undefined;
  return lower === 'ids' ? 'id' : stem(lower);
}

export const termsOf = (text: string): string[] => wordsOf(text).flatMap((word) => termOf(word) ?? []);
