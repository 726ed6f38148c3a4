// The table of functions.

import type { FunctionRow, Profile } from "./api";
import { colourOf } from "./colours";
import { button, grid, line, make, swatch } from "./dom";
import { go, sought, state, update } from "./state";
import { count, duration } from "./units";

const MOST_ROWS = 200;
const COLUMNS = [
  ["name", "Function", "A click on a name shows the function"],
  ["calls", "Calls", "Only recorded calls are counted"],
  ["self_ns", "Self", "Elapsed time without callees; ≈ marks what is inferred from samples"],
  ["total_ns", "Total", "Elapsed time with callees"],
  ["self_cpu_ns", "Self CPU", "Sampled CPU time without callees"],
  ["total_cpu_ns", "Total CPU", "Sampled CPU time with callees"],
] as const;

export function functionTable(profile: Profile): HTMLElement {
  const sign = state.sort.startsWith("-") ? -1 : 1;
  const [key] = COLUMNS.find(([key]) => key === state.sort.replace("-", "")) ?? COLUMNS[2];
  const rows = profile.functions
    .filter((row) => row.name.toLowerCase().includes(sought()))
    .sort((a, b) => sign * (key === "name" ? a.name.localeCompare(b.name) : a[key] - b[key]));
  if (rows.length === 0) return make("p", "empty", "No such function ran in this range.");
  const heads = COLUMNS.map(([own, label, meaning]) => {
    const isDescending = own === key ? sign > 0 : own !== "name";
    const head = make("th", "", button(`sort ${own}`, "", () => update({ sort: (isDescending ? "-" : "") + own }), label));
    head.title = meaning;
    if (own === key) head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    return head;
  });
  const more = `${count(rows.length - MOST_ROWS)} more; sort or search to see them.`;
  const whole = grid("functions", heads, rows.slice(0, MOST_ROWS).map(lineOf));
  return make("div", "", whole, rows.length > MOST_ROWS ? make("p", "empty", more) : "");
}

/** A name that selects its function. `key` tells it from others of that name. */
export function link(name: string, key = name): HTMLElement {
  const element = button(key, "link", () => go({ function: name }), name);
  element.title = name;
  element.setAttribute("aria-current", String(name === state.function));
  return element;
}

function lineOf(row: FunctionRow): HTMLElement {
  const name = make("span", "", swatch(colourOf(row.family, row.name)), link(row.name), make("small", "", row.module ?? ""));
  const elapsed = [row.self_ns, row.total_ns].map((ns) => ns && (row.is_sampled ? "≈ " : "") + duration(ns));
  const cpu = [row.self_cpu_ns, row.total_cpu_ns].map((ns) => ns && duration(ns));
  return line(name, ...[row.calls && count(row.calls), ...elapsed, ...cpu].map((text) => text || "–"));
}
