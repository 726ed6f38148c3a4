// The bottom-up table: each function's own time, which unfolds into the callers that it comes from.

import type { Frame, Profile, Times } from "./api";
import { button, grid, line, make } from "./dom";
import { sought, state } from "./state";
import { link } from "./table";
import { duration, percent } from "./units";

const MOST_ROWS = 200;

/** Some time, and the frame on its path that has been reached. */
type Part = [ns: number, frame: Frame];

const unfolded = new Set<string>();

export function bottomUp({ functions, frames }: Profile, redraw: () => void): HTMLElement {
  const own = (times: Times) => (state.basis === "cpu" ? times.self_cpu_ns : times.self_ns);
  const all_ns = functions.reduce((sum, row) => sum + own(row), 0);
  const byPath = new Map(frames.map((frame) => [frame.path, frame]));
  const sum = (parts: Part[]) => parts.reduce((all, [ns]) => all + ns, 0);
  const rows: HTMLElement[] = [];
  const addRow = (depth: number, ns: number, ...label: (string | Node)[]) => {
    const cell = make("span", "", ...label);
    cell.style.paddingLeft = `${14 * depth}px`;
    rows.push(line(cell, duration(ns), percent(ns / all_ns)));
  };
  const add = (name: string, key: string, depth: number, ns: number, parts: Part[]): void => {
    const callers = new Map<number, Part[]>();
    for (const [ns, { parent }] of parts) {
      const caller = byPath.get(parent);
      if (caller && !callers.get(caller.function)?.push([ns, caller])) callers.set(caller.function, [[ns, caller]]);
    }
    const fold = button(`fold ${key}`, "fold", () => {
      if (!unfolded.delete(key)) unfolded.add(key);
      redraw();
    });
    fold.disabled = callers.size === 0;
    fold.ariaLabel = `Callers of ${name}`;
    if (callers.size > 0) fold.setAttribute("aria-expanded", String(unfolded.has(key)));
    addRow(depth, ns, fold, link(name, key));
    if (!unfolded.has(key)) return;
    for (const [index, own] of [...callers].sort((a, b) => sum(b[1]) - sum(a[1]))) {
      const caller = functions[index]?.name ?? "";
      add(caller, `${key}\n${caller}`, depth + 1, sum(own), own);
    }
    if (ns - sum(parts) > ns / 200) addRow(depth + 2, ns - sum(parts), "Paths that are too small to list");
  };
  const wanted = [...functions.entries()].filter(([, row]) => own(row) > 0 && row.name.toLowerCase().includes(sought()));
  for (const [index, row] of wanted.sort((a, b) => own(b[1]) - own(a[1])).slice(0, MOST_ROWS)) {
    const parts = frames.filter((frame) => frame.function === index && own(frame) > 0).map((frame): Part => [own(frame), frame]);
    add(row.name, row.name, 0, own(row), parts);
  }
  if (rows.length === 0) return make("p", "empty", "No such function has time of this kind in this range.");
  return grid("", ["Function, and under it its callers", "Self", "Share"], rows);
}
