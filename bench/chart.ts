import type { Verdict } from './targets.js';

const [WIDTH, LABELS, ROW, TOP] = [860, 400, 24, 78];
const [INK, FAINT, MET, MISSED] = ['#1f2328', '#d0d7de', '#0969da', '#d1660f'];

const text = (x: number, y: number, words: string, anchor = 'start', more = '') =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}"${more}>${words.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
const box = (x: number, y: number, width: number, height: number, fill: string) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;

/** A bar for each ratio, with a mark at its target. */
export function chart(verdicts: Verdict[]): string {
  const bottom = TOP + verdicts.length * ROW;
  const halves = Math.ceil(2 * Math.max(1, ...verdicts.flatMap(({ value, atMost }) => [value, atMost])));
  const xOf = (ratio: number) => Math.round(LABELS + (ratio * 2 * (WIDTH - LABELS - 60)) / halves);

  const grid = Array.from({ length: halves + 1 }, (_, half) => [
    box(xOf(half / 2), TOP, 1, bottom - TOP, half === 2 ? '#6e7781' : FAINT),
    text(xOf(half / 2), bottom + 16, `${half / 2}×`, 'middle'),
  ]);
  const bars = verdicts.map(({ headline = '', platform, value, atMost, isMet }, at) => {
    const y = TOP + at * ROW;
    return [
      headline === verdicts[at - 1]?.headline ? '' : text(16, y + 16, headline),
      text(LABELS - 8, y + 16, platform === 'express' ? 'Express' : 'Fastify', 'end', ' fill="#59636e"'),
      box(LABELS, y + 5, xOf(value) - LABELS, ROW - 10, isMet ? MET : MISSED),
      box(xOf(atMost) - 1, y + 2, 2, ROW - 4, INK),
      text(WIDTH - 16, y + 16, value.toFixed(2), 'end', ' font-weight="600"'),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 28}" width="${WIDTH}" font-family="sans-serif" font-size="13" fill="${INK}">`,
    box(0, 0, WIDTH, bottom + 28, '#fff'),
    text(
      16,
      28,
      "A request's server CPU or memory, as a ratio. Shorter is better.",
      'start',
      ' font-size="16" font-weight="600"',
    ),
    box(16, 47, 12, 12, MET) + text(34, 58, 'target met'),
    box(120, 47, 12, 12, MISSED) + text(138, 58, 'target missed'),
    box(246, 44, 2, 18, INK) + text(256, 58, 'target'),
    ...[...grid, ...bars].map((parts) => parts.join('')),
    '</svg>\n',
  ].join('\n');
}
