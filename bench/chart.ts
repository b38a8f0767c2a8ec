import type { Row } from './comparisons.js';

const WIDTH = 860;
const LEFT = 400;
const RIGHT = 790;
const TOP = 64;
const ROW = 22;
// The axis is logarithmic, so that twice as fast and twice as slow look alike.
const EDGE = 4;
const TICKS = [-4, -2, 0, 2, 4].map((power) => 2 ** power);

function x(ratio: number): number {
  const power = Math.max(-EDGE, Math.min(EDGE, Math.log2(ratio)));
  return Math.round(LEFT + ((RIGHT - LEFT) * (power + EDGE)) / (2 * EDGE));
}

function bar({ work, against, measured }: Row, index: number): string {
  const y = TOP + index * ROW;
  const label = `<text x="${LEFT - 12}" y="${y + 15}" text-anchor="end">${work}, against ${against}</text>`;
  if (!measured) return `${label}<text x="${x(1) + 6}" y="${y + 15}" fill="#777">not measured</text>`;
  const { ratio, limit, met } = measured;
  const [from, to] = [Math.min(x(1), x(ratio)), Math.max(x(1), x(ratio))];
  return [
    label,
    `<rect x="${from - 1}" y="${y + 4}" width="${to - from + 2}" height="14" fill="${met ? '#2a7ab0' : '#d9730d'}"/>`,
    `<path d="M${x(limit)} ${y + 1}v20" stroke="#111" stroke-width="2"/>`,
    `<text x="${WIDTH - 16}" y="${y + 15}" text-anchor="end">${ratio.toFixed(2)}</text>`,
  ].join('');
}

/** One bar for each row, from 1 to its ratio, with a mark at its target. */
export function chart(rows: Row[]): string {
  const height = TOP + rows.length * ROW + 16;
  const ticks = TICKS.map(
    (ratio) =>
      `<path d="M${x(ratio)} ${TOP}v${rows.length * ROW}" stroke="${ratio === 1 ? '#777' : '#e3e3e3'}"/>` +
      `<text x="${x(ratio)}" y="${TOP - 8}" text-anchor="middle">${ratio < 1 ? `1/${1 / ratio}` : ratio}</text>`,
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12">`,
    '<title>The ratios of the table</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="16" y="24" font-size="14">overkube's figure divided by the other's. Left is better; the black mark is the target.</text>`,
    ...ticks,
    ...rows.map(bar),
    '</svg>\n',
  ].join('\n');
}
