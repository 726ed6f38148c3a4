// The timeline: its data, its row names, and the mouse.

import type { Arrow, Place, Row, Timeline } from "./api";
import { colourOf, variable, WAIT } from "./colours";
import { begin, byId, explain, make, swatch } from "./dom";
import { distance, drawArrows, drawRuler, drawStrips, type Line, xOf } from "./draw";
import { Feed } from "./feed";
import { type Fold, foldOf, isHeading, reveal, shownFolds, toggle } from "./folding";
import { describe, describeArrow, layOut, type Picture, type Strip } from "./subtracks";
import { pan, show, state, update, zoom } from "./state";
import { duration, moment } from "./units";

const RULER_PX = 24;
const FAMILY_NAMES = {
  compute: "Compute", mpi: "MPI", sync: "Synchronisation", kernel: "Kernel", gpu: "GPU", copy: "Copy",
  other: "Asleep or other", wait: "Waiting", critical: "Critical path",
};

const canvas = byId<HTMLCanvasElement>("tracks");
let rows: Row[] = [];
let picture: Picture | null = null;
let strips: Strip[] = [];
let arrows: [Line, Arrow][] = [];
let width = 1;
let frame = 0;
let isRefining = false;
let indexing = "";
let namesShown = "";
/** In pixels, while the mouse selects a range. */
let selection: [number, number] | null = null;
/** The worst case that was last asked for, which is framed. */
let marked: Place | null = null;
let rowToScrollTo: number | null = null;

const feed = new Feed<Timeline>("timeline", (answer, query, isFine) => {
  const ids = String(query["rows"]).replaceAll("n", "").split(",");
  const tracks = new Map(answer.tracks.map((track, index) => [ids[index] ?? "", track]));
  picture = { from_ns: Number(query["from"]), to_ns: Number(query["to"]), tracks, arrows: answer.arrows };
  isRefining = !isFine && answer.tracks.some((track) => track.is_coarse);
  draw();
  canvas.dataset["shows"] = `${picture.from_ns}-${picture.to_ns}`;
  return isRefining;
});

export function renderTimeline(allRows: Row[], epoch: number, progress: string): void {
  [rows, indexing] = [allRows, progress];
  width = Math.max(byId("scroller").clientWidth - byId("names").offsetWidth, 50);
  const wanted = shownFolds(rows).filter((fold) => !isHeading(fold));
  const list = wanted.map((fold) => fold.id + (fold.isOpen ? "n" : "")).join(",");
  feed.want({ from: state.from, to: state.to, width, rows: list, find: state.find }, epoch);
  // The request leaves first, and the old picture is moved into place while it is answered.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

export function goTo(place: Place): void {
  if (place.cause !== null) reveal(rows, place.cause, true);
  reveal(rows, place.row, true);
  [marked, rowToScrollTo] = [place, place.row];
  const margin_ns = (place.to_ns - place.from_ns) * 0.75;
  show(place.from_ns - margin_ns, place.to_ns + margin_ns);
}

function draw(): void {
  cancelAnimationFrame(frame);
  const folds = shownFolds(rows);
  strips = layOut(folds, picture);
  const stripOf = (row: number) => strips[folds.indexOf(foldOf(folds, row) as Fold)];
  const height = strips.reduce((sum, strip) => sum + strip.height, 1);
  const pen = begin(canvas, width, height);
  drawRuler(begin(byId("ruler"), width, RULER_PX), width, RULER_PX);
  drawStrips(pen, width, strips, picture);
  arrows = (picture?.arrows ?? []).flatMap((arrow): [Line, Arrow][] => {
    const [from, to] = [arrow.from, arrow.to].map((row) => stripOf(row)?.subtracks[1]);
    if (!from || !to || from === to) return [];
    const [y0, y1] = from.y < to.y ? [from.y + from.height - 4, to.y + 4] : [from.y + 4, to.y + to.height - 4];
    return [[[xOf(arrow.from_ns, width), y0, xOf(arrow.to_ns, width), y1], arrow]];
  });
  drawArrows(pen, arrows.map(([line]) => line));
  pen.strokeStyle = pen.fillStyle = variable("ink");
  const strip = marked && stripOf(marked.row);
  if (marked && strip) {
    const [left = 0, right = 0] = [marked.from_ns, marked.to_ns].map((ns) => Math.min(Math.max(xOf(ns, width), -9), width + 9));
    pen.lineWidth = 1.5;
    pen.setLineDash([5, 3]);
    pen.strokeRect(left, strip.y + 2, right - left, strip.height - 3);
  }
  if (selection) {
    pen.globalAlpha = 0.2;
    pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
  }
  showNames();
  showBar();
  if (rowToScrollTo !== null) byId("scroller").scrollTop = (stripOf(rowToScrollTo)?.y ?? 0) - 120;
  rowToScrollTo = null;
}

function showNames(): void {
  const version = JSON.stringify(strips.map(({ fold, height }) => [fold.id, fold.isOpen, height]));
  if (version === namesShown) return;
  namesShown = version;
  const focused = document.activeElement?.id;
  byId("names").replaceChildren(...strips.map(({ fold, height }) => {
    const button = make("button", "", make("span", "", fold.label));
    button.id = `fold-${fold.id}`;
    button.title = fold.end - fold.start > 1 ? fold.label : `${fold.label}\n${fold.row.detail}`;
    button.style.height = `${height}px`;
    button.style.paddingLeft = `${8 + 8 * fold.level}px`;
    if (fold.isOpen !== null) {
      button.setAttribute("aria-expanded", String(fold.isOpen));
      button.onclick = () => toggle(rows, fold.id);
    }
    return button;
  }));
  if (focused?.startsWith("fold-")) document.getElementById(focused)?.focus({ preventScroll: true });
}

function showBar(): void {
  const length_ns = state.to - state.from;
  const [from = "", to = ""] = [state.from, state.to].map((ns) => moment(ns, length_ns / 100, state.to));
  byId("range").textContent = `${from} to ${to} (${duration(length_ns)})`;
  const hint = picture?.arrows === null ? "Zoom in to see messages" : "";
  byId("status").textContent = indexing || (isRefining ? "Refining…" : hint);
  const tracks = [...(picture?.tracks.values() ?? [])];
  const present = new Set(tracks.flatMap((track) => track.labels.map((label) => label.family)));
  if (!tracks.some((track) => track.critical.length > 0)) present.delete("critical");
  const special: Record<string, string> = {
    wait: `repeating-linear-gradient(135deg, ${WAIT} 0 3px, #ffd9cc 3px 4px)`,
    critical: `linear-gradient(transparent 35%, ${variable("ink")} 35% 65%, transparent 65%)`,
  };
  const families = Object.entries(FAMILY_NAMES).filter(([family]) => present.has(family));
  byId("legend").replaceChildren(
    ...families.map(([family, name]) => make("span", "", swatch(special[family] ?? colourOf(family)), name)),
  );
}

function timeAt(x: number): number {
  return state.from + (x / width) * (state.to - state.from);
}

explain(canvas, (x, y) => {
  const near = arrows.find(([line]) => distance(line, x, y) < 3);
  if (near) return describeArrow(near[1], (row) => rows[row]?.label ?? "");
  const strip = strips.find((strip) => y < strip.y + strip.height);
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
  const { from, to } = state;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const moved = move.clientX - down.clientX;
    if (down.shiftKey) {
      selection = [down.offsetX + Math.min(moved, 0), down.offsetX + Math.max(moved, 0)];
      update();
    } else show(from - (moved / width) * (to - from), to - (moved / width) * (to - from));
  };
  canvas.onlostpointercapture = () => {
    if (selection && selection[1] - selection[0] > 2) show(timeAt(selection[0]), timeAt(selection[1]));
    canvas.onpointermove = selection = null;
    update();
  };
};
