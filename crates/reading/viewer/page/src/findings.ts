// The findings, the efficiencies, what measuring has cost, and what the run lacks.

import type { Efficiency, Finding } from "./api";
import { button, byId, fill, grid, line, make } from "./dom";
import { labelOf, run } from "./rows";
import { state, update } from "./state";
import { goTo } from "./timeline";
import { duration } from "./units";

let shown: unknown[] = [];

export function renderFindings(): void {
  const { diagnosis, gaps } = run;
  if (shown[0] === run && shown[1] === state.finding) return;
  shown = [run, state.finding];
  const nothing = make("p", "empty", diagnosis ? "Nothing stands out in this run." : "Reading the run…");
  fill(byId("findings"), ...(diagnosis?.findings.length ? diagnosis.findings.map(card) : [nothing]));
  const section = (id: string, title: string, parts: HTMLElement[]) =>
    byId(id).replaceChildren(...(parts.length > 0 ? [make("h2", "", title), ...parts] : []));
  section("efficiency", "Efficiency", diagnosis?.efficiency ? [tree(diagnosis.efficiency)] : []);
  section("overhead", "Overhead", diagnosis?.overhead ? [make("p", "", diagnosis.overhead)] : []);
  section("gaps", "Missing from this run", gaps.map((gap) => make("p", "", gap)));
}

function card(found: Finding, index: number): HTMLElement {
  const { kind, finding, cost_ns, advice, place, chain } = found;
  const title = kind.replaceAll("-", " ").replace(/^(mpi|gpu|io|gil)\b|^./, (start) => start.toUpperCase());
  const head = make("span", "head", make("span", "", title), make("span", "", duration(cost_ns)));
  const open = () => {
    if (place) goTo(place, chain);
    update({ finding: index + 1, function: found.function ?? "", focus: "" });
  };
  const element = button(String(index), "finding", open, head, make("span", "", finding), make("span", "advice", advice));
  element.disabled = !place;
  element.setAttribute("aria-current", String(state.finding === index + 1));
  if (state.finding === index + 1) {
    const links = chain.flatMap(({ row, cause, from_ns, to_ns }) =>
      cause === null ? [] : [make("span", "", `${labelOf(row)} waits ${duration(to_ns - from_ns)} for ${labelOf(cause)}`)]);
    if (links.length > 0) element.append(make("span", "chain", ...links));
  } else if (place) element.append(make("span", "go", `Show the worst case, in ${labelOf(place.row)} →`));
  return element;
}

function tree({ columns, factors }: Efficiency): HTMLElement {
  const rows = factors.map(({ depth, name, values }) => {
    const label = make("div", "", depth > 0 ? name.replace(" efficiency", "") : name);
    label.style.paddingLeft = `${10 * depth}px`;
    return line(label, ...values.map(([value, isPoor]) => make("span", isPoor ? "poor" : "", `${Math.round(100 * value)}%`)));
  });
  return grid("", columns.length > 1 ? ["", ...columns] : [], rows);
}
