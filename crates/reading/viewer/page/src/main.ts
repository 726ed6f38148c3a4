// Starts the page, and follows the server while it builds its index.

import { ask, type Place, type Progress, type Run } from "./api";
import { isDark } from "./colours";
import { renderDetails } from "./details";
import { byId, showError } from "./dom";
import { renderFindings } from "./findings";
import { pan, show, start, state, update, zoom } from "./state";
import { goTo, renderTimeline } from "./timeline";
import { counted, duration } from "./units";

const POLL_MS = 400;
const find = byId<HTMLInputElement>("find");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const KEYS: [string[], () => void][] = [
  [["w", "+", "="], () => zoom(1 / 1.5, 0.5)],
  [["s", "-"], () => zoom(1.5, 0.5)],
  [["a", "ArrowLeft"], () => pan(-0.2)],
  [["d", "ArrowRight"], () => pan(0.2)],
  [["0"], () => show(0, Infinity)],
  [["/"], () => find.select()],
  [["Escape"], () => update({ find: "" })],
];

function applyTheme(): void {
  const [{ dataset }, theme] = [document.documentElement, state.theme || (prefersDark.matches ? "dark" : "light")];
  if (dataset["theme"] === theme) return;
  dataset["theme"] = theme;
  byId("theme").textContent = isDark() ? "Light" : "Dark";
}

async function locate(): Promise<void> {
  const place = await ask<Place | null>("locate", { find: state.find });
  if (place) goTo(place);
  find.setCustomValidity(place ? "" : "The timeline has no function of this name. `skewline report --view flat` also has those inside MPI.");
  if (find.reportValidity()) find.blur();
}

function listen(): void {
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const action = KEYS.find(([keys]) => keys.includes(event.key))?.[1];
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  find.oninput = () => {
    find.setCustomValidity("");
    update({ find: find.value });
  };
  find.onkeydown = (event) => {
    if (event.key === "Enter" && state.find) locate().catch(showError);
  };
  byId("reset").onclick = () => show(0, Infinity);
  byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
  prefersDark.onchange = window.onresize = () => update();
}

function describe(progress: Progress): string {
  if (progress.is_complete) return "";
  return progress.stage === 0 ? `Estimate; indexing, ${progress.percent}%` : "Analysing waits…";
}

async function main(): Promise<void> {
  applyTheme();
  let run = await ask<Run>("run");
  let [progress, epoch] = [run.progress, 0];
  const threads = run.rows.filter((row) => row.kind === "thread").length;
  const facts = [duration(run.duration_ns), run.ranks && counted(run.ranks, "rank"), counted(threads, "thread")];
  document.title = `Skewline: ${run.command}`;
  byId("command").textContent = byId("command").title = run.command;
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  renderFindings(run);
  listen();
  start(run.duration_ns, () => {
    applyTheme();
    if (find.value !== state.find) find.value = state.find;
    renderTimeline(run.rows, epoch, describe(progress));
    renderDetails(run.rows, epoch);
    document.body.dataset["indexed"] = String(progress.is_complete);
  });
  for (let turn = 1; !progress.is_complete; turn++) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    progress = await ask<Progress>("progress");
    if (progress.stage !== run.progress.stage) {
      run = await ask<Run>("run");
      renderFindings(run);
      epoch++;
    } else if (progress.stage === 0 && turn % 8 === 0) epoch++;
    update();
  }
}

main().catch(showError);
