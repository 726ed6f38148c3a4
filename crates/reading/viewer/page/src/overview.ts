// All working threads against the whole run, with the range that is in view.

import type { Band } from "./api";
import { variable, WAIT } from "./colours";
import { begin, byId, explain, writeName } from "./dom";
import { Feed } from "./feed";
import { epoch, labelOf, run } from "./rows";
import { state } from "./state";
import { goTo } from "./timeline";
import { duration, moment, percent } from "./units";

/** The timeline itself shows fewer at a glance. */
const LEAST_THREADS = 5;
const HEIGHT_PX = 64;

const canvas = byId<HTMLCanvasElement>("overview");
const feed = new Feed<Band[] | null>("overview", () => {
  draw();
  return false;
});
/** The bars of the culprits are on the left, above the rows' names. */
let [left, width] = [0, 1];

export function renderOverview(): void {
  if (run.diagnosis) feed.want({}, epoch);
  draw();
}

function draw(): void {
  const bands = feed.answer ?? [];
  canvas.hidden = (bands.at(-1)?.rows.end ?? 0) < LEAST_THREADS;
  if (canvas.hidden) return;
  left = byId("names").offsetWidth;
  width = byId("scroller").clientWidth - left;
  const [pen, bandPx] = [begin(canvas, left + width, HEIGHT_PX), HEIGHT_PX / bands.length];
  const worst = bands.reduce((most, band) => (band.culprit[1] > most.culprit[1] ? band : most));
  const paint = (colour: string, sharesOf: (band: Band) => number[], height: number) => {
    pen.fillStyle = colour;
    bands.forEach((band, index) => sharesOf(band).forEach((share, column, all) => {
      const [x = 0, end = 0] = [column, column + 1].map((at) => Math.round(left + (at * width) / all.length));
      pen.globalAlpha = share;
      if (share > 0) pen.fillRect(x, Math.round((index + 0.5) * bandPx - height / 2), end - x, Math.round(height));
    }));
    pen.globalAlpha = 1;
  };
  paint(WAIT, (band) => band.waiting.map((share) => 0.6 * share), bandPx);
  paint(variable("ink"), (band) => band.critical.map(([, share]) => share), Math.min(bandPx, 3));
  pen.fillStyle = variable("chain");
  bands.forEach(({ culprit: [, caused_ns] }, index) => {
    const length = (0.3 * left * caused_ns) / (worst.culprit[1] || 1);
    pen.fillRect(left - 4 - length, index * bandPx, length, Math.max(bandPx - 1, 2));
  });
  pen.fillStyle = variable("faint");
  const texts = ["All threads", ...(worst.culprit[1] > 0 ? ["Worst cause:", labelOf(worst.culprit[0])] : [])];
  texts.forEach((text, index) => writeName(pen, text, 8, 14 + 18 * index, 0.7 * left - 14));
  const [from = 0, to = 0] = [state.from, state.to].map((ns) => left + (ns / (run.duration_ns + 1)) * width);
  pen.strokeStyle = variable("accent");
  pen.lineWidth = 2;
  pen.strokeRect(from + 1, 1, Math.max(to - from - 2, 1), HEIGHT_PX - 2);
}

function at(x: number, y: number): [Band | undefined, number, number] {
  const bands = feed.answer ?? [];
  const columns = bands[0]?.waiting.length ?? 1;
  return [bands[Math.floor((y / HEIGHT_PX) * bands.length)], Math.floor(((x - left) / width) * columns), run.duration_ns / columns];
}

explain(canvas, (x, y) => {
  const [band, column, column_ns] = at(x, y);
  if (!band) return [];
  const { rows: { start, end }, culprit: [culprit, caused_ns] } = band;
  const who = labelOf(start) + (end - start > 1 ? ` to ${labelOf(end - 1)}` : "");
  if (column < 0) return [who, `The work of ${labelOf(culprit)} makes others wait for ${duration(caused_ns)}`];
  const [row = 0, share = 0] = band.critical[column] ?? [];
  const waiting = `${percent(band.waiting[column] ?? 0)} waiting, at ${moment(column * column_ns, column_ns)}`;
  return [who, waiting, ...(share > 0 ? [`The critical path runs through ${labelOf(row)}`] : [])];
});

canvas.onclick = ({ offsetX, offsetY }) => {
  const [band, column, column_ns] = at(offsetX, offsetY);
  if (!band) return;
  const [critical = 0, share = 0] = band.critical[column] ?? [];
  const [from_ns, to_ns] = column < 0 ? [0, run.duration_ns] : [Math.max(column - 4, 0) * column_ns, (column + 5) * column_ns];
  goTo({ row: share > 0 ? critical : band.culprit[0], cause: null, from_ns: Math.round(from_ns), to_ns: Math.round(to_ns) });
};
