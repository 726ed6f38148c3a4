// The timeline: its data, what is drawn over its rows, and the mouse.

import type { Arrow, Place, Timeline } from "./api";
import { variable } from "./colours";
import { begin, byId, explain, renewTip } from "./dom";
import { distance, drawArrows, drawRuler, drawStrips, type Line, xOf } from "./draw";
import { Feed } from "./feed";
import { type Fold, foldOf, isHeading, reveal, shownFolds } from "./folding";
import { showLegend, showNames, showScroll } from "./names";
import { epoch, labelOf, positionOf, run } from "./rows";
import { describe, describeArrow, functionAt, layOut, type Picture, type Strip } from "./subtracks";
import { go, pan, show, sought, state, step, update, zoom } from "./state";
import { duration, moment } from "./units";

const RULER_PX = 24;
/** A mouse that moves less between down and up has clicked. */
const CLICK_PX = 3;
/** An answer that takes less needs no notice. */
const LATE_MS = 300;

const canvas = byId<HTMLCanvasElement>("tracks");
/** With the order of the rows that it has. */
let newest: [Picture, string] | null = null;
let picture: Picture | null = null;
let strips: Strip[] = [];
/** Each with its tip. */
let lines: [Line, () => string[]][] = [];
let width = 1;
let [frame, lateness] = [0, 0];
let isRefining = false;
let indexing = "";
/** In pixels, while the mouse selects a range. */
let selection: [number, number] | null = null;
/** The first of them must come into view, and as many others as fit. */
let rowsToShow: number[] = [];

const feed = new Feed<Timeline>("timeline", (answer, query, isFine) => {
  const ids = String(query["rows"]).replaceAll("n", "").split(",");
  const tracks = new Map(answer.tracks.map((track, index) => [ids[index] ?? "", track]));
  const [from_ns, to_ns] = [Number(query["from"]), Number(query["to"])];
  newest = [{ from_ns, to_ns, tracks, arrows: answer.arrows }, String(query["order"])];
  isRefining = !isFine && answer.tracks.some((track) => track.is_coarse);
  draw();
  canvas.dataset["shows"] = `${from_ns}-${to_ns}`;
  return isRefining;
});

export function renderTimeline(progress: string): void {
  indexing = progress;
  width = Math.max(byId("scroller").clientWidth - byId("names").offsetWidth, 50);
  const wanted = shownFolds().filter((fold) => !isHeading(fold));
  const rows = wanted.map((fold) => fold.id + (fold.isOpen ? "n" : "")).join(",");
  feed.want({ from: state.from, to: state.to, width, rows, order: state.order, find: sought() }, epoch);
  // The request leaves first, and the old picture is moved into place while it is answered.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

/** Frames a place, with the waits that follow from it, as a new step. */
export function goTo(place: Place, chain: Place[] = []): void {
  go({ toggled: "", finding: 0, mark: [place.row, place.from_ns, place.to_ns].join("_") });
  rowsToShow = [place.row, ...chain.map((link) => link.row)];
  for (const row of rowsToShow.toReversed()) reveal(positionOf(row), row === place.row);
  const times_ns = [place, ...chain].flatMap((span) => [span.from_ns, span.to_ns]);
  const [from_ns, to_ns] = [Math.min(...times_ns), Math.max(...times_ns)];
  const margin_ns = (to_ns - from_ns) * (chain.length > 0 ? 0.25 : 0.75);
  show(from_ns - margin_ns, to_ns + margin_ns);
}

function stripOf(row: number): Strip | undefined {
  const folds = strips.map((strip) => strip.fold);
  return strips[folds.indexOf(foldOf(folds, positionOf(row)) as Fold)];
}

/** From the band of one row to that of another. */
function between(rows: [number, number], times_ns: [number, number]): Line | null {
  const [from, to] = rows.map((row) => stripOf(row)?.subtracks[1]);
  if (!from || !to || from === to) return null;
  const [y0, y1] = from.y < to.y ? [from.y + from.height - 4, to.y + 4] : [from.y + 4, to.y + to.height - 4];
  return [xOf(times_ns[0], width), y0, xOf(times_ns[1], width), y1];
}

function messageLines(arrows: Arrow[]): typeof lines {
  return arrows.flatMap((arrow): typeof lines => {
    const line = between([arrow.from, arrow.to], [arrow.from_ns, arrow.to_ns]);
    return line ? [[line, () => describeArrow(arrow, labelOf)]] : [];
  });
}

/** Each leads from a cause to the wait for it. They fan out, so that none hides another. */
function chainLines(): typeof lines {
  const chain = run.diagnosis?.findings[state.finding - 1]?.chain ?? [];
  return chain.flatMap(({ row, cause, from_ns, to_ns }, index): typeof lines => {
    const at = (share: number) => from_ns + (to_ns - from_ns) * (0.2 + (0.7 * (index + share)) / chain.length);
    const line = cause === null ? null : between([cause, row], [at(0), at(0.5)]);
    return line ? [[line, () => [`${labelOf(row)} waits for ${labelOf(cause ?? 0)}`, duration(to_ns - from_ns)]]] : [];
  });
}

function draw(): void {
  cancelAnimationFrame(frame);
  picture = newest?.[1] === state.order ? newest[0] : null;
  const roomPx = parseFloat(getComputedStyle(byId("scroller")).maxHeight);
  strips = layOut(shownFolds(), picture, roomPx);
  const height = strips.reduce((sum, strip) => sum + strip.height, 1);
  const pen = begin(canvas, width, height);
  drawRuler(begin(byId("ruler"), width, RULER_PX), width, RULER_PX);
  drawStrips(pen, width, strips, picture);
  const [messages, chain] = [messageLines(picture?.arrows ?? []), chainLines()];
  drawArrows(pen, messages.map(([line]) => line), false);
  drawArrows(pen, chain.map(([line]) => line), true);
  lines = [...chain, ...messages];
  pen.strokeStyle = pen.fillStyle = variable("ink");
  const [row = -1, ...span_ns] = state.mark ? state.mark.split("_").map(Number) : [];
  const marked = stripOf(row);
  if (marked) {
    const [left = 0, right = 0] = span_ns.map((ns) => Math.min(Math.max(xOf(ns, width), -9), width + 9));
    pen.lineWidth = 1.5;
    pen.setLineDash([5, 3]);
    pen.strokeRect(left, marked.y + 2, right - left, marked.height - 3);
  }
  if (selection) {
    pen.globalAlpha = 0.2;
    pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
  }
  showNames(strips);
  scrollToWanted(roomPx);
  showScroll();
  showLegend(picture);
  showBar();
  renewTip();
}

/** The rows' heights are settled only once their picture has come. */
function scrollToWanted(roomPx: number): void {
  const [first, ...others] = rowsToShow.flatMap((row) => stripOf(row) ?? []);
  if (!first) return;
  const top = Math.min(first.y, ...others.map((strip) => strip.y));
  const scroll = Math.round(Math.max(0, Math.min(Math.max(top - 30, first.y + first.height - roomPx), first.y)));
  if (!feed.isStale) rowsToShow = [];
  if (scroll !== state.scroll) update({ scroll });
}

function showBar(): void {
  const length_ns = state.to - state.from;
  const [from = "", to = ""] = [state.from, state.to].map((ns) => moment(ns, length_ns / 100, state.to));
  byId("range").textContent = `${from} to ${to} (${duration(length_ns)})`;
  byId("unmark").hidden = !state.mark;
  const hint = picture?.arrows === null ? "Zoom in to see messages" : "";
  clearTimeout(lateness);
  if (feed.isStale) lateness = setTimeout(() => (byId("status").textContent = "Waiting for the server…"), LATE_MS);
  else byId("status").textContent = indexing || (isRefining ? "Refining…" : hint);
}

function stripAt(y: number): Strip | undefined {
  return strips.find((strip) => y < strip.y + strip.height);
}

function timeAt(x: number): number {
  return state.from + (x / width) * (state.to - state.from);
}

explain(canvas, (x, y) => {
  const near = lines.find(([line]) => distance(line, x, y) < 3);
  if (near) return near[1]();
  const strip = stripAt(y);
  return strip && picture ? describe(strip, picture, timeAt(x), y, timeAt(1) - timeAt(0)) : [];
});

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const [dx = 0, dy = 0] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
  if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / width);
  else zoom(Math.exp(dy / 300), event.offsetX / width);
}, { passive: false });

canvas.onpointerdown = (down) => {
  if (down.button !== 0) return;
  const [{ from, to }, { offsetX: x, offsetY: y }] = [state, down];
  let isDrag = false;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const moved = move.clientX - down.clientX;
    if (!isDrag && Math.abs(moved) < CLICK_PX) return;
    if (!isDrag && !down.shiftKey) step();
    isDrag = true;
    if (down.shiftKey) {
      selection = [x + Math.min(moved, 0), x + Math.max(moved, 0)];
      update();
    } else show(from - (moved / width) * (to - from), to - (moved / width) * (to - from));
  };
  canvas.onpointerup = canvas.onpointercancel = (up) => {
    const strip = !isDrag && up.type === "pointerup" ? stripAt(y) : undefined;
    const name = strip && picture && functionAt(strip, picture, timeAt(x), y);
    if (name) go({ function: name });
    if (selection) {
      step();
      show(timeAt(selection[0]), timeAt(selection[1]));
    }
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = selection = null;
  };
};
