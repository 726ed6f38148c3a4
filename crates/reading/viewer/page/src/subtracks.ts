// Where the subtracks of each track are, and what is at a point of them.

import type { Arrow, Box, Track } from "./api";
import { type Fold, isHeading } from "./folding";
import { state } from "./state";
import { bytes, duration, figure, moment, percent } from "./units";

const SUBTRACK_PX = 16;
const THINNEST_PX = 12;
export const SAMPLES_PX = 9;

export interface Subtrack { kind: "critical" | "band" | "waits" | "stack"; y: number; height: number; boxes: Box[] }
export interface Strip { fold: Fold; y: number; height: number; track?: Track; subtracks: Subtrack[]; hiddenLanes: number }

/** The picture is of `from_ns` to `to_ns`, which the view may since have left. */
export interface Picture { from_ns: number; to_ns: number; tracks: Map<string, Track>; arrows: Arrow[] | null }

/** The most subtracks that each track has had, so that a zoom does not make the rows jump back and forth. */
const depths = new Map<string, number>();

/** Nested calls leave room for the first few other rows in `roomPx`. They grow thinner, and then fewer. */
export function layOut(folds: Fold[], picture: Picture | null, roomPx: number): Strip[] {
  const [NEIGHBOURS, LEAST_LANES] = [3, 4];
  const nested = folds.filter((fold) => fold.isOpen && !isHeading(fold));
  for (const { id } of nested) depths.set(id + state.order, Math.max(depthOf(id), picture?.tracks.get(id)?.stack.length ?? 0));
  if (state.lanes === "all") return strips(folds, picture, SUBTRACK_PX, Infinity);
  const bare = strips(folds, picture, 0, 0);
  const others = bare.filter(({ fold }) => !nested.includes(fold)).slice(0, NEIGHBOURS);
  const freePx = [...others, ...bare.filter(({ fold }) => nested.includes(fold))].reduce((px, strip) => px - strip.height, roomPx - 1);
  const lanes = nested.reduce((sum, { id }) => sum + depthOf(id), 0);
  const lanePx = Math.min(Math.max(Math.floor(freePx / Math.max(lanes, 1)) - 1, THINNEST_PX), SUBTRACK_PX);
  const mostLanes = lanes * (lanePx + 1) <= freePx ? Infinity : Math.floor(freePx / (lanePx + 1) / nested.length);
  return strips(folds, picture, lanePx, Math.max(mostLanes, LEAST_LANES));
}

function depthOf(id: string): number {
  return depths.get(id + state.order) ?? 1;
}

/** The outer levels that one function nearly fills say the least, so up to `excess` of them go first. */
function firstLane(track: Track | undefined, excess: number): number {
  const varies = (boxes: Box[]) => {
    const areas = new Map<number, number>();
    for (const [first, end, bottom, top, label] of boxes) areas.set(label, (areas.get(label) ?? 0) + (end - first) * (top - bottom));
    return Math.max(...areas.values()) < 0.7 * 1000 * (track?.columns ?? 0);
  };
  const first = excess > 0 ? (track?.stack.findIndex(varies) ?? 0) : 0;
  // The last of them stays, as the caller of what varies.
  return first < 0 ? Math.min(excess, Math.max((track?.stack.length ?? 0) - 1, 0)) : Math.min(Math.max(first - 1, 0), excess);
}

function strips(folds: Fold[], picture: Picture | null, lanePx: number, mostLanes: number): Strip[] {
  const bandPx = folds.length > 20 ? 16 : 26;
  let y = 0;
  return folds.map((fold) => {
    const [track, top, subtracks] = [picture?.tracks.get(fold.id), y, [] as Subtrack[]];
    const add = (kind: Subtrack["kind"], height: number, boxes: Box[] = []) => {
      subtracks.push({ kind, y, height, boxes });
      y += height + 1;
    };
    const lanes = Math.min(depthOf(fold.id), mostLanes);
    const hiddenLanes = fold.isOpen ? Math.max((track?.stack.length ?? 0) - lanes, 0) : 0;
    if (isHeading(fold)) y += 28;
    else if (fold.row.kind === "level" || fold.row.kind === "rate") y += 52;
    else {
      y += 3;
      add("critical", 3, track?.critical);
      add("band", bandPx, track?.band);
      add("waits", 7, track?.waits);
      if (fold.isOpen) {
        y += 2;
        const first = lanes > 0 ? firstLane(track, hiddenLanes) : 0;
        for (let lane = first; lane < first + lanes; lane++) add("stack", lanePx, track?.stack[lane]);
        y += SAMPLES_PX + 2;
      }
    }
    return { fold, y: top, height: y - top, subtracks, hiddenLanes, ...(track && { track }) };
  });
}

function columnAt(picture: Picture, track: Track, time_ns: number): number {
  return Math.floor(((time_ns - picture.from_ns) / (picture.to_ns - picture.from_ns)) * track.columns);
}

/** The function that is drawn at a point. */
export function functionAt({ track, subtracks }: Strip, picture: Picture, time_ns: number, y: number): string | undefined {
  const subtrack = subtracks.find((it) => (it.kind === "band" || it.kind === "stack") && it.y <= y && y <= it.y + it.height);
  if (!track || !subtrack) return undefined;
  const [column, level] = [columnAt(picture, track, time_ns), 1000 * (1 - (y - subtrack.y) / subtrack.height)];
  const box = subtrack.boxes.find(([first, end, bottom, top]) => first <= column && column < end && bottom <= level && level <= top);
  return box && track.labels[box[4]]?.name;
}

export function unitOf(fold: Fold): string {
  return fold.row.detail + (fold.row.kind === "rate" ? "/s" : "");
}

export function describeArrow(arrow: Arrow, label: (row: number) => string): string[] {
  const title = `${arrow.kind} of ${bytes(arrow.bytes)}: ${label(arrow.from)} → ${label(arrow.to)}`;
  const time = `Received after ${duration(arrow.to_ns - arrow.from_ns)}, tag ${arrow.tag}`;
  return arrow.kind === "send" ? [title, time] : [title];
}

export function describe(strip: Strip, picture: Picture, time_ns: number, y: number, pixel_ns: number): string[] {
  const { track, fold } = strip;
  if (!track) return [];
  const column_ns = (picture.to_ns - picture.from_ns) / track.columns;
  const column = columnAt(picture, track, time_ns);
  const where = `${fold.label}, at ${moment(time_ns, pixel_ns)}`;
  const value = track.values[column];
  if (typeof value === "number") return [`${figure(value)} ${unitOf(fold)}`, where];
  const nameOf = (index: number) => {
    const label = track.labels[index];
    return label?.name || `Other functions (${label?.family ?? ""})`;
  };
  if (y > strip.y + strip.height - SAMPLES_PX - 2) {
    const sample = track.samples.find(([at_ns]) => Math.abs(at_ns - time_ns) < 3 * pixel_ns);
    if (sample) return [`Sample in ${nameOf(sample[1])}`, where];
  }
  const subtrack = strip.subtracks.find((subtrack) => subtrack.y <= y && y <= subtrack.y + subtrack.height);
  if (!subtrack) return [];
  const boxesAt = ({ boxes }: Subtrack) =>
    boxes.filter(([first, end]) => first <= column && column < end).sort((a, b) => b[3] - b[2] - (a[3] - a[2]));
  const [box, ...others] = boxesAt(subtrack);
  if (!box) return [];
  const share = ([, , bottom, top, label]: Box) => `${percent((top - bottom) / 1000)} ${nameOf(label)}`;
  if (others.length > 0 || box[3] - box[2] < 995) {
    return [...[box, ...others].map(share), `of ${duration(column_ns)}; ${where}`];
  }
  const isCut = box[0] === 0 || box[1] === track.columns;
  const length = `${isCut ? "At least" : "About"} ${duration((box[1] - box[0]) * column_ns)}`;
  const outer = strip.subtracks.filter(({ kind, y }) => kind === "stack" && y < subtrack.y);
  const callers = outer.flatMap((subtrack) => boxesAt(subtrack).slice(0, 1).map((box) => `in ${nameOf(box[4])}`));
  const origin = track.labels[box[4]]?.is_sampled ? ["Inferred from samples, and not a recorded call"] : [];
  if (nameOf(box[4]) === "[asleep]") origin.push("Off the CPU: asleep, or ready without a core");
  return [nameOf(box[4]), `${length}; ${where}`, ...origin, ...callers.reverse().slice(0, 6)];
}
