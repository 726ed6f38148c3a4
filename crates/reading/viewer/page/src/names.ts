// The names of the timeline's rows, its legend, and how it is scrolled.

import { colourOf, variable, WAIT } from "./colours";
import { button, byId, fill, make, swatch } from "./dom";
import { isHeading, toggle } from "./folding";
import { sortedBy } from "./rows";
import { state, update } from "./state";
import type { Picture, Strip } from "./subtracks";
import { counted, duration } from "./units";

const FAMILY_NAMES = {
  compute: "Compute", mpi: "MPI", sync: "Synchronisation", kernel: "Kernel", gpu: "GPU", copy: "Copy",
  other: "Asleep or other", sampled: "From samples", wait: "Waiting", critical: "Critical path",
};

const scroller = byId("scroller");
let shown: Strip[] = [];
let namesShown = "";
/** Where we have last put it, which is short of the wanted place while the rows are still short. */
let scrolledTo = 0;

export function showNames(strips: Strip[]): void {
  const isAlone = ({ fold }: Strip) => fold.end - fold.start === 1;
  const timeOf = (strip: Strip) => (isAlone(strip) ? sortedBy(strip.fold.start) : undefined);
  const version = JSON.stringify(strips.map((strip) => [strip.fold.id, strip.fold.label, strip.fold.isOpen, strip.height, strip.hiddenLanes, timeOf(strip)]));
  shown = strips;
  if (version === namesShown) return;
  namesShown = version;
  fill(byId("names"), ...strips.map((strip) => {
    const [{ fold, height }, time_ns] = [strip, timeOf(strip)];
    const time = time_ns === undefined ? "" : make("small", "", duration(time_ns));
    const name = button(fold.id, "", () => fold.isOpen !== null && toggle(fold.id), make("span", "", fold.label), time);
    if (strip.hiddenLanes > 0) name.append(make("em", "", `${counted(strip.hiddenLanes, "level")} left out`));
    name.id = `fold-${fold.id}`;
    name.title = isAlone(strip) ? `${fold.label}\n${fold.row.detail}` : fold.label;
    name.style.height = `${height}px`;
    name.style.paddingLeft = `${8 + 8 * fold.level}px`;
    if (fold.isOpen !== null) name.setAttribute("aria-expanded", String(fold.isOpen));
    return name;
  }));
}

export function showLegend(picture: Picture | null): void {
  const tracks = [...(picture?.tracks.values() ?? [])];
  const present = new Set(tracks.flatMap((track) => track.labels.flatMap((label) => [label.family, label.is_sampled ? "sampled" : ""])));
  if (!tracks.some((track) => track.critical.length > 0)) present.delete("critical");
  const special: Record<string, string> = {
    sampled: `radial-gradient(#fff 25%, ${colourOf("compute")} 30%) 0 0 / 4px 4px`,
    wait: `repeating-linear-gradient(135deg, ${WAIT} 0 3px, #ffd9cc 3px 4px)`,
    critical: `linear-gradient(transparent 35%, ${variable("ink")} 35% 65%, transparent 65%)`,
  };
  const families = Object.entries(FAMILY_NAMES).filter(([family]) => present.has(family));
  byId("legend").replaceChildren(
    ...families.map(([family, name]) => make("span", "", swatch(special[family] ?? colourOf(family)), name)),
  );
}

/** Scrolls as the state says, and tells how many rows are out of sight. */
export function showScroll(): void {
  if (scroller.scrollTop === scrolledTo) scroller.scrollTop = state.scroll;
  else state.scroll = Math.round(scroller.scrollTop);
  scrolledTo = scroller.scrollTop;
  const tracks = shown.filter(({ fold }) => !isHeading(fold));
  const hidden = {
    above: tracks.filter(({ y, height }) => y + height < scrolledTo + 12),
    below: tracks.filter(({ y }) => y + 12 > scrolledTo + scroller.clientHeight),
  };
  for (const [side, strips] of Object.entries(hidden)) {
    byId(side).hidden = strips.length === 0;
    byId(side).textContent = `${side === "above" ? "↑" : "↓"} ${counted(strips.length, "row")} ${side}`;
  }
}

export function scrollBy(screens: number): void {
  scroller.scrollTop += screens * scroller.clientHeight;
}

scroller.onscroll = () => {
  if (scroller.scrollTop === scrolledTo) return;
  showScroll();
  update();
};
byId("above").onclick = () => scrollBy(-0.8);
byId("below").onclick = () => scrollBy(0.8);
