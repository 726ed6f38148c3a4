// The panel below the timeline, which follows the range that is shown.

import type { Comparison, Matrices, Profile } from "./api";
import { bottomUp } from "./bottomup";
import { changes } from "./changes";
import { isDark } from "./colours";
import { byId, fill, make, markStale } from "./dom";
import { Feed } from "./feed";
import { flameOfProfile } from "./flame";
import { shownFolds } from "./folding";
import { matrices } from "./matrix";
import { epoch, run } from "./rows";
import { go, state, update } from "./state";
import { functionTable } from "./table";

/** The panels let the timeline go first, and sit out a zoom that goes on. */
export const DELAY_MS = 80;

const [panel, tabs] = [byId("panel"), [...byId("tabs").querySelectorAll("button")]];
let scopesShown = "";
let lookShown = "";

function redraw(answer: object | null): boolean {
  draw();
  return answer !== null && "is_coarse" in answer && answer.is_coarse === true;
}

const profiles = new Feed<Profile | null>("profile", redraw, DELAY_MS);
const messages = new Feed<Matrices | null>("matrix", redraw, DELAY_MS);
const comparisons = new Feed<Comparison>("comparison", redraw);

function currentTab(): string {
  const isComparing = run.runs.length > 1;
  const known = tabs.find(({ value }) => value === state.tab && (isComparing || value !== "changes"));
  return known?.value ?? (isComparing ? "changes" : "flame");
}

function currentFeed(): Feed<Profile | null> | Feed<Matrices | null> | Feed<Comparison> {
  return { messages, changes: comparisons }[currentTab()] ?? profiles;
}

export function renderDetails(): void {
  const [range, tab] = [{ from: state.from, to: state.to }, currentTab()];
  const folds = shownFolds().filter((fold) => fold.row.kind === "thread");
  if (!folds.some((fold) => fold.id === state.scope)) state.scope = "";
  if (tab === "changes") comparisons.want({}, 0);
  else if (tab === "messages") messages.want(range, epoch);
  else profiles.want({ ...range, rows: state.scope, order: state.scope && state.order }, epoch);
  const scopes = folds.map((fold) => fold.id + fold.label).join();
  if (scopes !== scopesShown) {
    scopesShown = scopes;
    byId("scope").replaceChildren(new Option("All working threads", ""), ...folds.map((fold) => new Option(fold.label, fold.id)));
  }
  for (const button of tabs) {
    button.setAttribute("aria-current", String(button.value === tab));
    button.hidden = button.value === "changes" && run.runs.length < 2;
  }
  for (const name of ["scope", "basis", "weight"] as const) byId<HTMLSelectElement>(name).value = state[name];
  byId("scope").hidden = currentFeed() !== profiles;
  byId("basis").hidden = tab !== "flame" && tab !== "bottom-up";
  byId("weight").hidden = tab !== "messages";
  markStale(panel, currentFeed().isStale);
  const look = JSON.stringify([{ ...state, from: 0, to: 0, scroll: 0 }, isDark(), panel.clientWidth, innerHeight]);
  if (look !== lookShown) draw();
  lookShown = look;
}

function content(): HTMLElement | null {
  const [width, height, profile] = [panel.clientWidth - 20, panel.clientHeight - 20, profiles.answer];
  switch (currentTab()) {
    case "changes": return comparisons.answer && changes(comparisons.answer, width);
    case "messages": return messages.answer && matrices(messages.answer, width, height);
    case "functions": return profile && functionTable(profile);
    case "bottom-up": return profile && bottomUp(profile, draw);
    default: return profile && flameOfProfile(profile, width);
  }
}

function draw(): void {
  markStale(panel, currentFeed().isStale);
  fill(panel, content() ?? make("p", "empty", "Reading the run…"));
  byId("note").textContent = currentFeed() === profiles && profiles.answer?.is_coarse ? "Refining…" : "";
}

for (const tab of tabs) tab.onclick = () => go({ tab: tab.value });
for (const name of ["scope", "basis", "weight"]) {
  const select = byId<HTMLSelectElement>(name);
  select.onchange = () => update({ [name]: select.value });
}
