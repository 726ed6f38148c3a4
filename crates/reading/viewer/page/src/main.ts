// Starts the page, and follows the server while it builds its index.

import type { Place, Progress, Run } from "./api";
import { isDark } from "./colours";
import { ask } from "./connection";
import { renderDetails } from "./details";
import { byId, showError } from "./dom";
import { renderFindings } from "./findings";
import { renderFunction } from "./function";
import { scrollBy } from "./names";
import { renderOverview } from "./overview";
import { run, setRun } from "./rows";
import { addressOfView, go, pan, showAll, sought, start, state, update, zoom } from "./state";
import { goTo, renderTimeline } from "./timeline";
import { counted, duration } from "./units";

const POLL_MS = 400;
const [find, lanes] = [byId<HTMLInputElement>("find"), byId<HTMLInputElement>("lanes")];
const [order, which] = [byId<HTMLSelectElement>("order"), byId<HTMLSelectElement>("which")];
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const KEYS: [string[], () => void][] = [
  [["w", "+", "="], () => zoom(1 / 1.5, 0.5)],
  [["s", "-"], () => zoom(1.5, 0.5)],
  [["a", "arrowleft"], () => pan(-0.2)],
  [["d", "arrowright"], () => pan(0.2)],
  [["arrowup"], () => scrollBy(-0.25)],
  [["arrowdown"], () => scrollBy(0.25)],
  [["0"], showAll],
  [["/"], () => find.select()],
  [["escape"], dismiss],
];

/** Takes away one thing at a time. */
function dismiss(): void {
  if (state.find) update({ find: "" });
  else go(state.mark ? { mark: "", finding: 0 } : { function: "", focus: "" });
}

function applyTheme(): void {
  const [{ dataset }, theme] = [document.documentElement, state.theme || (prefersDark.matches ? "dark" : "light")];
  if (dataset["theme"] === theme) return;
  dataset["theme"] = theme;
  byId("theme").textContent = isDark() ? "Light" : "Dark";
}

async function locate(): Promise<void> {
  const place = await ask<Place | null>("locate", { find: sought() });
  if (place) goTo(place);
  find.setCustomValidity(place ? "" : "The timeline has no function of this name. `skewline report --view flat` also has those inside MPI.");
  if (find.reportValidity()) find.blur();
}

function onKey(event: KeyboardEvent): void {
  const [key, target] = [event.key.toLowerCase(), event.target as Element];
  // A list keeps its arrows, and so does any other part that scrolls.
  const isTaken = target.matches("input:not([type=checkbox])") || (key.startsWith("arrow") && target.closest("select, aside, #lower"));
  const action = KEYS.find(([keys]) => keys.includes(key))?.[1];
  if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function listen(): void {
  addEventListener("keydown", onKey);
  find.oninput = () => {
    find.setCustomValidity("");
    update({ find: find.value });
  };
  find.onkeydown = (event) => {
    if (event.key === "Enter" && sought()) locate().catch(showError);
  };
  order.onchange = () => go({ order: order.value, toggled: "", scope: "", scroll: 0 });
  lanes.onchange = () => update({ lanes: lanes.checked ? "all" : "" });
  // The two runs have other rows and times.
  which.onchange = () =>
    location.assign(addressOfView({ run: which.value, from: 0, to: 0, toggled: "", scroll: 0, mark: "", finding: 0, scope: "" }));
  byId("reset").onclick = showAll;
  byId("unmark").onclick = () => go({ mark: "", finding: 0 });
  byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
  prefersDark.onchange = window.onresize = () => update();
}

function showHeader(): void {
  const threads = run.rows.filter((row) => row.kind === "thread").length;
  const facts = [duration(run.duration_ns), run.ranks && counted(run.ranks, "rank"), counted(threads, "thread")];
  document.title = `Skewline: ${run.command}`;
  byId("command").textContent = byId("command").title = run.command;
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  const [before, after] = run.runs;
  which.hidden = after === undefined;
  which.replaceChildren(new Option(`Before: ${before ?? ""}`, "before"), new Option(`After: ${after ?? ""}`, ""));
  which.value = state.run;
}

function describe(progress: Progress): string {
  if (progress.is_complete) return "";
  return progress.stage === 0 ? `Estimate; indexing, ${progress.percent}%` : "Analysing waits…";
}

async function main(): Promise<void> {
  applyTheme();
  setRun(await ask<Run>("run"));
  let { progress } = run;
  showHeader();
  listen();
  start(run.duration_ns, () => {
    applyTheme();
    if (find.value !== state.find) find.value = state.find;
    [order.value, order.disabled, lanes.checked] = [state.order, !run.diagnosis, state.lanes === "all"];
    renderTimeline(describe(progress));
    renderOverview();
    renderFindings();
    renderFunction();
    renderDetails();
    document.body.dataset["indexed"] = String(progress.is_complete);
  });
  for (let turn = 1; !progress.is_complete; turn++) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    progress = await ask<Progress>("progress");
    if (progress.stage !== run.progress.stage) setRun(await ask<Run>("run"));
    else if (progress.stage === 0 && turn % 8 === 0) setRun(run);
    update();
  }
}

main().catch(showError);
