// The selected function: its callers, callees and threads in the range, and for the whole run its
// source and what changing it would gain.

import type { FunctionTimes, SourceFile, WhatIf } from "./api";
import { isDark, variable } from "./colours";
import { ask } from "./connection";
import { DELAY_MS } from "./details";
import { begin, button, byId, explain, fill, grid, line, make, markStale } from "./dom";
import { Feed } from "./feed";
import { epoch, labelOf } from "./rows";
import { go, state } from "./state";
import { link } from "./table";
import { counted, duration, percent } from "./units";

const MOST_NEIGHBOURS = 8;
const SPREAD_PX = 40;

const times = new Feed<FunctionTimes | null>("function", (answer) => {
  drawTimes();
  return answer?.is_coarse ?? false;
}, DELAY_MS);
const sources = new Feed<SourceFile[]>("source", (files) => {
  markStale(byId("source"), sources.isStale);
  const none = make("p", "empty", "No source line is known for it, or for its callers. Your own code has lines if it is built with -g.");
  fill(byId("source"), ...(files.length > 0 ? files.flatMap(listing) : [none]));
  return false;
});
let [nameShown, lookShown] = ["", ""];

export function renderFunction(): void {
  const name = state.function;
  byId("function").hidden = name === "";
  if (name !== nameShown) {
    nameShown = byId("name").textContent = byId("name").title = name;
    fill(byId("what-if"), button("predict", "", () => void predict(name), "Predict the gain of changing it"));
  }
  if (name === "") return;
  times.want({ from: state.from, to: state.to, name, rows: state.scope, order: state.scope && state.order }, epoch);
  sources.want({ name }, 0);
  markStale(byId("times"), times.isStale);
  markStale(byId("source"), sources.isStale);
  const look = JSON.stringify([isDark(), byId("times").clientWidth]);
  if (look !== lookShown) drawTimes();
  lookShown = look;
}

function drawTimes(): void {
  const { answer } = times;
  markStale(byId("times"), times.isStale);
  if (!answer || (answer.total_ns === 0 && answer.calls === 0)) {
    return fill(byId("times"), make("p", "empty", answer ? "None of these threads runs it in this range." : "Reading the run…"));
  }
  const { total_ns, self_ns, calls, is_coarse, is_sampled, is_cpu } = answer;
  const origin = is_sampled ? ", as inferred from samples" : calls > 0 ? `, with ${counted(calls, "call")}` : "";
  const summed = answer.spread.length > 1 ? ", summed over threads" : "";
  const total = `It takes ${is_coarse || is_sampled ? "about " : ""}${duration(total_ns)}${is_cpu ? " of CPU time" : ""} in this range${summed}${origin}. Of that, ${duration(self_ns)} is its own.`;
  const neighbours = (title: string, all: Record<string, number>) => {
    const sorted = Object.entries(all).sort((a, b) => b[1] - a[1]);
    const rows = sorted.slice(0, MOST_NEIGHBOURS).map(([name, ns]) => line(link(name, title + name), duration(ns), percent(ns / total_ns)));
    if (sorted.length > rows.length) rows.push(line(`and ${sorted.length - rows.length} smaller ones`, "", ""));
    return rows.length > 0 ? grid("neighbours", [title, "Time", "Share"], rows) : "";
  };
  fill(byId("times"), make("p", "", total), ...spread(answer.spread), neighbours("Callers", answer.callers), neighbours("Callees", answer.callees));
}

/** A bar shows the greatest of the threads that share it, so that one outlier stays in sight. */
function spread(all: FunctionTimes["spread"]): HTMLElement[] {
  if (all.length < 2) return [];
  const greatest = (some: typeof all) => some.reduce((most, own) => (own[1] > most[1] ? own : most));
  const [[row, most_ns], width] = [greatest(all), byId("times").clientWidth - 20];
  const size = Math.ceil(all.length / Math.max(width / 3, 1));
  const bars = Array.from({ length: Math.ceil(all.length / size) }, (_, index) => greatest(all.slice(index * size, (index + 1) * size)));
  const [canvas, barPx] = [make("canvas"), Math.min(width / bars.length, 40)];
  const pen = begin(canvas, width, SPREAD_PX);
  pen.fillStyle = variable("accent");
  bars.forEach(([, ns], index) => {
    const height = 1 + ((SPREAD_PX - 1) * ns) / (most_ns || 1);
    pen.fillRect(index * barPx, SPREAD_PX - height, barPx - 1, height);
  });
  explain(canvas, (x) => [bars[Math.floor(x / barPx)]].flatMap((bar) => (bar ? [labelOf(bar[0]), duration(bar[1])] : [])));
  const least_ns = all.reduce((least, [, ns]) => Math.min(least, ns), Infinity);
  const mean_ns = all.reduce((sum, [, ns]) => sum + ns, 0) / all.length;
  const text = `Over ${counted(all.length, "thread")}, the least is ${duration(least_ns)}, the mean ${duration(mean_ns)}, and the most ${duration(most_ns)}, in ${labelOf(row)}.`;
  return [make("p", "", text), canvas];
}

function listing({ function: owner, path, warning, lines }: SourceFile): HTMLElement[] {
  const most_ns = lines.reduce((most, { margin }) => Math.max(most, margin?.total_cpu_ns ?? 0, margin?.wait_ns ?? 0), 1);
  const figures = lines.map(({ margin }) => {
    const [loop_ns, bits = null] = margin?.in_loop ?? [];
    const loop = loop_ns ? `${duration(loop_ns)}${bits === null ? "" : bits === 0 ? ", scalar" : `, ${bits} bits`}` : "";
    return [...[margin?.self_cpu_ns, margin?.total_cpu_ns, margin?.wait_ns].map((ns) => (ns ? duration(ns) : "")), loop];
  });
  const isUsed = (_: string, column: number) => figures.some((texts) => texts[column]);
  const rows = lines.map(({ number, text, margin }, index) => {
    const row = line(...(figures[index] ?? []).filter(isUsed), String(number), make("code", "", text));
    row.classList.toggle("after-gap", number > (lines[index - 1]?.number ?? number) + 1);
    row.style.setProperty("--heat", `${(30 * Math.max(margin?.total_cpu_ns ?? 0, margin?.wait_ns ?? 0)) / most_ns}%`);
    return row;
  });
  const table = grid("listing", [...["CPU self", "CPU total", "Waiting", "Loop"].filter(isUsed), "Line", ""], rows);
  return [make("p", "path", owner === state.function ? path : `It is called from ${owner}, in ${path}`), ...(warning ? [make("p", "warn", warning)] : []), make("div", "wide", table)];
}

async function predict(name: string): Promise<void> {
  fill(byId("what-if"), make("p", "empty", "Replaying the run…"));
  const parts = await ask<WhatIf>("what-if", { name }).then(({ title, rows, assumptions }) => {
    const lines = rows.map(({ change, before_ns, after_ns }) => line(change, duration(after_ns), percent(Math.round((1000 * (before_ns - after_ns)) / before_ns) / 1000 || 0)));
    const assumed = make("details", "", make("summary", "", "What this assumes"), ...assumptions.map((text) => make("p", "", text)));
    return [make("p", "", `The ${title} is ${duration(rows[0]?.before_ns ?? 0)}.`), grid("predictions", ["With", "It is", "Saved"], lines), assumed];
  }, (error: Error) => [make("p", "warn", error.message)]);
  if (name === state.function) fill(byId("what-if"), ...parts);
}

byId("close").onclick = () => go({ function: "" });
