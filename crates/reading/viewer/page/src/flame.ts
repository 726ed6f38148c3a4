// The flame graph, with callers on top.

import type { Profile, Totals } from "./api";
import { colourOf, hashOf, inkOn, variable } from "./colours";
import { begin, button, explain, make, writeName } from "./dom";
import { go, sought, state } from "./state";
import { duration, percent } from "./units";

const ROW_PX = 19;
const MOST_ROWS = 200;

/** The root has the path 0. Callers come before their callees. */
export interface Flame { path: number; parent: number; name: string; size: number; colour: string; tip: () => string[] }
interface Tile { frame: Flame; x: number; width: number; depth: number }

export function flameOfProfile(profile: Profile, width: number): HTMLElement {
  const time = (totals: Totals) => (state.basis === "cpu" ? totals.total_cpu_ns : totals.total_ns);
  if (time(profile) === 0) return make("p", "empty", "No time of this kind was recorded in this range.");
  const frames = [{ ...profile, path: 0, parent: -1, function: -1, family: "other" }, ...profile.frames].map((frame): Flame => {
    const own = profile.functions[frame.function];
    const name = own?.name ?? `All: ${duration(time(profile))}`;
    const origin = own?.is_sampled ? ["Inferred from samples"] : [];
    const tip = () => [`${duration(time(frame))}, ${percent(time(frame) / time(profile))} of all`, ...origin];
    return { path: frame.path, parent: frame.parent, name, size: time(frame), colour: colourOf(frame.family, name), tip };
  });
  return flame(frames, width);
}

export function flame(frames: Flame[], width: number): HTMLElement {
  const byPath = new Map(frames.map((frame) => [frame.path, frame]));
  const root = byPath.get(0) as Flame;
  // A path's number differs from one server to the next, and its names do not.
  const hashes = new Map([[0, 0]]);
  for (const { path, parent, name } of frames.slice(1)) hashes.set(path, hashOf(`/${name}`, hashes.get(parent)));
  const focusOf = (frame: Flame) => (frame === root ? "" : (hashes.get(frame.path) ?? 0).toString(36));
  const top = frames.find((frame) => frame.size > 0 && focusOf(frame) === state.focus) ?? root;
  const callersOf = (frame: Flame): Flame[] => {
    const callers = [];
    for (let caller = byPath.get(frame.parent); caller; caller = byPath.get(caller.parent)) callers.push(caller);
    return callers.reverse();
  };
  const tiles = layOut(frames, top, callersOf(top), width);
  const found = new Set(frames.filter((frame) => sought() && frame.name.toLowerCase().includes(sought())));
  const leading = new Set([...found].flatMap(callersOf));

  const canvas = make("canvas");
  // A deep sliver would leave much of the picture empty.
  const deepest = tiles.reduce((most, tile) => (tile.width >= 4 || found.has(tile.frame) ? Math.max(most, tile.depth) : most), 0);
  const pen = begin(canvas, width, ROW_PX * (1 + deepest));
  pen.strokeStyle = variable("ink");
  pen.lineWidth = 1.5;
  for (const { frame, x, width, depth } of tiles) {
    const isFaded = sought() !== "" && !found.has(frame) && !leading.has(frame);
    pen.globalAlpha = isFaded ? 0.25 : 1;
    pen.fillStyle = frame.colour;
    pen.beginPath();
    pen.roundRect(x, depth * ROW_PX, Math.max(width - 1, 0.6), ROW_PX - 1, 2);
    pen.fill();
    pen.globalAlpha = 1;
    if (found.has(frame) || frame.name === state.function) pen.stroke();
    pen.fillStyle = isFaded ? variable("ink") : inkOn(frame.colour);
    if (width > 28) writeName(pen, frame.name, x + 4, (depth + 0.5) * ROW_PX, width - 9);
  }
  const frameAt = (x: number, y: number) =>
    tiles.find((tile) => tile.depth === Math.floor(y / ROW_PX) && tile.x <= x && x < tile.x + tile.width)?.frame;
  explain(canvas, (x, y) => [frameAt(x, y)].flatMap((frame) => (frame ? [frame.name, ...frame.tip()] : [])));
  canvas.onclick = (event) => {
    const frame = frameAt(event.offsetX, event.offsetY) ?? root;
    go({ focus: focusOf(frame), function: frame === root ? "" : frame.name });
  };
  if (top === root) return canvas;
  const note = `Only ${top.name} is shown, which is ${percent(top.size / root.size)} of all. `;
  return make("div", "", make("p", "focus", note, button("all", "", () => go({ focus: "" }), "Show all")), canvas);
}

function layOut(frames: Flame[], top: Flame, callers: Flame[], width: number): Tile[] {
  const children = new Map<number, Flame[]>();
  for (const frame of frames.toSorted((a, b) => b.size - a.size)) {
    if (!children.get(frame.parent)?.push(frame)) children.set(frame.parent, [frame]);
  }
  const tiles: Tile[] = callers.map((frame, depth) => ({ frame, x: 0, width, depth }));
  const place = (frame: Flame, x: number, depth: number): number => {
    const own = (width * frame.size) / top.size;
    if (own >= 1 && depth < callers.length + MOST_ROWS) {
      tiles.push({ frame, x, width: own, depth });
      children.get(frame.path)?.reduce((at, child) => place(child, at, depth + 1), x);
    }
    return x + own;
  };
  place(top, 0, callers.length);
  return tiles;
}
