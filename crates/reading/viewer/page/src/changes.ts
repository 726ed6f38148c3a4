// What changed between two runs: a differential flame graph, and the functions and waits that differ.

import type { ComparedFrame, Comparison, Pair } from "./api";
import { colourOf } from "./colours";
import { grid, line, make, swatch } from "./dom";
import { flame, type Flame } from "./flame";
import { link } from "./table";
import { duration, percent } from "./units";

const MOST_ROWS = 50;
/** From the least change to the greatest. */
const SLOWER = ["#f6c9b0", "#ee9a6e", "#d95f27"];
const FASTER = ["#c3def3", "#86bbe3", "#337fbd"];

function change([before, after]: Pair): string {
  const size = Math.abs(after - before);
  const relative = before === 0 ? "new" : after === 0 ? "gone" : percent(size / before);
  return `${after < before ? "−" : "+"}${duration(size)} (${relative})`;
}

function describe(times_ns: Pair): string {
  return `${duration(times_ns[0])} → ${duration(times_ns[1])}, ${change(times_ns)}`;
}

function shade([before, after]: Pair): string {
  const shades = after > before ? SLOWER : FASTER;
  const part = Math.abs(after - before) / Math.max(before, after);
  return shades[Math.min(Math.floor(part * 4), shades.length - 1)] ?? "";
}

function graph(title: string, frames: ComparedFrame[], width: number): HTMLElement[] {
  if (frames.length === 0) return [];
  const outermost = frames.filter((frame) => frame.parent === 0);
  const all_ns = [0, 1].map((side) => outermost.reduce((sum, frame) => sum + (frame.times_ns[side] ?? 0), 0)) as Pair;
  const flames = frames.map(({ path, parent, name, times_ns, is_changed }): Flame => ({
    path,
    parent,
    name,
    // The sum shows a path that is gone as well as one that is new.
    size: times_ns[0] + times_ns[1],
    colour: is_changed ? shade(times_ns) : colourOf("other", "same"),
    tip: () => [describe(times_ns), ...(is_changed ? [] : ["That is within the noise"])],
  }));
  const root = { path: 0, parent: -1, name: `${title}: ${describe(all_ns)}`, size: all_ns[0] + all_ns[1], colour: colourOf("other"), tip: () => [] };
  return [flame([root, ...flames], width)];
}

export function changes({ elapsed_ns, cpu, timed, changes, gaps }: Comparison, width: number): HTMLElement {
  const key = [swatch(SLOWER[2] ?? ""), "Slower ", swatch(FASTER[2] ?? ""), "Faster ", swatch(colourOf("other", "same")), "Within the noise. "];
  const rows = changes.slice(0, MOST_ROWS).map(({ path, kind, times_ns }, index) => {
    const place = path.length > 1 ? `under ${path.at(-2) ?? ""}, ` : "";
    const name = make("span", "", link(path.at(-1) ?? "", String(index)), make("small", "", place + kind));
    name.title = path.join(" > ");
    return line(name, duration(times_ns[0]), duration(times_ns[1]), change(times_ns));
  });
  return make("div", "",
    make("p", "focus", make("strong", "", `The processes that did work took ${describe(elapsed_ns)}.`)),
    make("p", "focus", ...key, "A width is the time of both whole runs together."),
    ...gaps.map((gap) => make("p", "focus warn", gap)),
    ...graph("CPU time", cpu, width),
    ...graph("Time in recorded calls and sleeps", cpu.length === 0 || timed.some((frame) => frame.is_changed) ? timed : [], width),
    rows.length > 0
      ? grid("changes", ["What changed", "Before", "After", "Change"], rows)
      : make("p", "empty", "No function or wait is known to have changed by more than noise."));
}
