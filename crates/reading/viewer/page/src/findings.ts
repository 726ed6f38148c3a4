// The findings, and what the run lacks.

import type { Finding, Run } from "./api";
import { byId, make } from "./dom";
import { goTo } from "./timeline";
import { duration } from "./units";

export function renderFindings({ findings, gaps }: Run): void {
  const nothing = make("p", "empty", findings ? "Nothing stands out in this run." : "Reading the run…");
  byId("findings").replaceChildren(...(findings?.length ? findings.map(card) : [nothing]));
  const lines = gaps.map((gap) => make("p", "", gap));
  byId("gaps").replaceChildren(...(lines.length > 0 ? [make("h2", "", "Missing from this run"), ...lines] : []));
}

function card({ kind, finding, cost_ns, advice, place }: Finding): HTMLElement {
  const title = kind.replaceAll("-", " ").replace(/^(mpi|gpu|io)\b|^./, (start) => start.toUpperCase());
  const head = make("span", "head", make("span", "", title), make("span", "", duration(cost_ns)));
  const button = make("button", "finding", head, make("span", "", finding), make("span", "advice", advice));
  button.disabled = !place;
  if (place) {
    button.append(make("span", "go", "Show the worst case →"));
    button.onclick = () => goTo(place);
  }
  return button;
}
