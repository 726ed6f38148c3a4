// The panel below the timeline, which follows the range that is shown.

import type { Matrix, Profile, Row } from "./api";
import { isDark } from "./colours";
import { byId, make } from "./dom";
import { Feed } from "./feed";
import { flame } from "./flame";
import { shownFolds } from "./folding";
import { matrix } from "./matrix";
import { state, update } from "./state";
import { table } from "./table";

/** The panel lets the timeline go first, and sits out a zoom that goes on. */
const DELAY_MS = 80;

const tabs = [...byId("tabs").querySelectorAll("button")];
let profile: Profile | null = null;
let messages: Matrix | null = null;
let scopesShown = "";
let lookShown = "";
let timer = 0;

const profiles = new Feed<Profile | null>("profile", (answer) => {
  profile = answer;
  draw();
  return answer?.is_coarse ?? false;
});
const matrices = new Feed<Matrix | null>("matrix", (answer) => {
  messages = answer;
  draw();
  return false;
});

export function renderDetails(rows: Row[], epoch: number): void {
  const range = { from: state.from, to: state.to };
  const folds = shownFolds(rows).filter((fold) => fold.row.kind === "thread");
  if (!folds.some((fold) => fold.id === state.scope)) state.scope = "";
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (state.tab === "messages") matrices.want(range, epoch);
    else profiles.want({ ...range, rows: state.scope }, epoch);
  }, DELAY_MS);
  const scopes = folds.map((fold) => fold.id).join();
  if (scopes !== scopesShown) {
    scopesShown = scopes;
    byId("scope").replaceChildren(new Option("All working threads", ""), ...folds.map((fold) => new Option(fold.label, fold.id)));
  }
  for (const tab of tabs) tab.setAttribute("aria-current", String(tab.value === state.tab));
  for (const name of ["scope", "basis", "weight"] as const) byId<HTMLSelectElement>(name).value = state[name];
  byId("scope").hidden = state.tab === "messages";
  byId("basis").hidden = state.tab !== "flame";
  byId("weight").hidden = state.tab !== "messages";
  const look = JSON.stringify([{ ...state, from: 0, to: 0 }, isDark(), innerWidth, innerHeight]);
  if (look !== lookShown) draw();
  lookShown = look;
}

function draw(): void {
  const panel = byId("panel");
  const [width, height] = [panel.clientWidth - 20, panel.clientHeight - 20];
  const content =
    state.tab === "messages"
      ? messages && matrix(messages, width, height)
      : profile && (state.tab === "functions" ? table(profile) : flame(profile, width, draw));
  panel.replaceChildren(content ?? make("p", "empty", "Reading the run…"));
  byId("note").textContent = state.tab !== "messages" && profile?.is_coarse ? "Refining…" : "";
}

for (const tab of tabs) tab.onclick = () => update({ tab: tab.value });
for (const name of ["scope", "basis", "weight"]) {
  const select = byId<HTMLSelectElement>(name);
  select.onchange = () => update({ [name]: select.value });
}
