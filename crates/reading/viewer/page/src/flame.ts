// The flame graph, with callers on top.

import type { Frame, Profile, Totals } from "./api";
import { colourOf, inkOn } from "./colours";
import { begin, explain, make, writeName } from "./dom";
import { state } from "./state";
import { duration, percent } from "./units";

const ROW_PX = 19;
const MOST_ROWS = 200;

interface Tile { frame: Frame; x: number; width: number; depth: number }

/** The path that fills the width. */
let focus = 0;

export function flame(profile: Profile, width: number, redraw: () => void): HTMLElement {
  const time = (totals: Totals) => (state.basis === "cpu" ? totals.total_cpu_ns : totals.total_ns);
  if (time(profile) === 0) return make("p", "empty", "No time of this kind was recorded in this range.");
  const root: Frame = { ...profile, path: 0, parent: -1, function: -1, family: "other" };
  const nameOf = (frame: Frame) => profile.functions[frame.function]?.name ?? `All: ${duration(time(root))}`;
  const byPath = new Map([root, ...profile.frames].map((frame) => [frame.path, frame]));
  const children = new Map<number, Frame[]>();
  for (const frame of profile.frames.toSorted((a, b) => time(b) - time(a))) {
    if (!children.get(frame.parent)?.push(frame)) children.set(frame.parent, [frame]);
  }
  const top = [byPath.get(focus)].find((frame) => frame && time(frame) > 0) ?? root;
  const callers: Frame[] = [];
  for (let frame = byPath.get(top.parent); frame; frame = byPath.get(frame.parent)) callers.unshift(frame);
  const tiles: Tile[] = callers.map((frame, depth) => ({ frame, x: 0, width, depth }));
  const place = (frame: Frame, x: number, depth: number): number => {
    const own = (width * time(frame)) / time(top);
    if (own >= 1 && depth < callers.length + MOST_ROWS) {
      tiles.push({ frame, x, width: own, depth });
      children.get(frame.path)?.reduce((at, child) => place(child, at, depth + 1), x);
    }
    return x + own;
  };
  place(top, 0, callers.length);

  const canvas = make("canvas");
  const pen = begin(canvas, width, ROW_PX * (1 + tiles.reduce((most, tile) => Math.max(most, tile.depth), 0)));
  for (const tile of tiles) {
    const name = nameOf(tile.frame);
    const colour = colourOf(tile.frame.family, name);
    pen.globalAlpha = name.toLowerCase().includes(state.find.toLowerCase()) ? 1 : 0.25;
    pen.fillStyle = colour;
    pen.beginPath();
    pen.roundRect(tile.x, tile.depth * ROW_PX, Math.max(tile.width - 1, 0.6), ROW_PX - 1, 2);
    pen.fill();
    pen.fillStyle = inkOn(colour);
    if (tile.width > 28) writeName(pen, name, tile.x + 4, (tile.depth + 0.5) * ROW_PX, tile.width - 9);
  }
  const frameAt = (x: number, y: number) =>
    tiles.find((tile) => tile.depth === Math.floor(y / ROW_PX) && tile.x <= x && x < tile.x + tile.width)?.frame;
  explain(canvas, (x, y) => {
    const frame = frameAt(x, y);
    return frame ? [nameOf(frame), `${duration(time(frame))}, ${percent(time(frame) / time(root))} of all`] : [];
  });
  canvas.onclick = (event) => {
    focus = frameAt(event.offsetX, event.offsetY)?.path ?? 0;
    redraw();
  };
  return canvas;
}
