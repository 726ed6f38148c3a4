// The table of functions.

import type { FunctionRow, Profile } from "./api";
import { colourOf } from "./colours";
import { make, swatch } from "./dom";
import { state, update } from "./state";
import { count, duration } from "./units";

const MOST_ROWS = 200;
const COLUMNS = [
  ["name", "Function", "A click on a row finds the function"],
  ["calls", "Calls", "Only recorded calls are counted"],
  ["self_ns", "Self", "Elapsed time without callees"],
  ["total_ns", "Total", "Elapsed time with callees"],
  ["self_cpu_ns", "Self CPU", "Sampled CPU time without callees"],
  ["total_cpu_ns", "Total CPU", "Sampled CPU time with callees"],
] as const;

export function table(profile: Profile): HTMLElement {
  const sign = state.sort.startsWith("-") ? -1 : 1;
  const [key] = COLUMNS.find(([key]) => key === state.sort.replace("-", "")) ?? COLUMNS[2];
  const rows = profile.functions
    .filter((row) => row.name.toLowerCase().includes(state.find.toLowerCase()))
    .sort((a, b) => sign * (key === "name" ? a.name.localeCompare(b.name) : a[key] - b[key]));
  if (rows.length === 0) return make("p", "empty", "No such function ran in this range.");
  const heads = COLUMNS.map(([own, label, meaning]) => {
    const button = make("button", "", label);
    const isDescending = own === key ? sign > 0 : own !== "name";
    button.title = meaning;
    button.onclick = () => update({ sort: (isDescending ? "-" : "") + own });
    const head = make("th", "", button);
    if (own === key) head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    return head;
  });
  const body = make("tbody", "", ...rows.slice(0, MOST_ROWS).map(line));
  const more = `${count(rows.length - MOST_ROWS)} more; sort or search to see them.`;
  const whole = make("table", "", make("thead", "", make("tr", "", ...heads)), body);
  return make("div", "", whole, rows.length > MOST_ROWS ? make("p", "empty", more) : "");
}

function line(row: FunctionRow): HTMLElement {
  const name = make("td", "", swatch(colourOf(row.family, row.name)), make("span", "", row.name), make("small", "", row.module ?? ""));
  name.title = row.name;
  const times = [row.self_ns, row.total_ns, row.self_cpu_ns, row.total_cpu_ns].map((ns) => ns && duration(ns));
  const cells = [row.calls && count(row.calls), ...times].map((text) => make("td", "", text || "–"));
  const element = make("tr", "", name, ...cells);
  element.onclick = () => update({ find: state.find === row.name ? "" : row.name });
  return element;
}
