// Where the subtracks of each track are, and what is at a point of them.

import type { Arrow, Box, Track } from "./api";
import { type Fold, isHeading } from "./folding";
import { bytes, duration, figure, moment, percent } from "./units";

export const SUBTRACK_PX = 16;
export const SAMPLES_PX = 9;

export interface Subtrack { kind: "critical" | "band" | "waits" | "stack"; y: number; height: number; boxes: Box[] }
export interface Strip { fold: Fold; y: number; height: number; track?: Track; subtracks: Subtrack[] }

/** The picture is of `from_ns` to `to_ns`, which the view may since have left. */
export interface Picture { from_ns: number; to_ns: number; tracks: Map<string, Track>; arrows: Arrow[] | null }

/** The most subtracks that each track has had, so that a zoom does not make the rows jump back and forth. */
const depths = new Map<string, number>();

export function layOut(folds: Fold[], picture: Picture | null): Strip[] {
  const bandPx = folds.length > 20 ? 16 : 26;
  let y = 0;
  return folds.map((fold) => {
    const [track, top, subtracks] = [picture?.tracks.get(fold.id), y, [] as Subtrack[]];
    const add = (kind: Subtrack["kind"], height: number, boxes: Box[] = []) => {
      subtracks.push({ kind, y, height, boxes });
      y += height + 1;
    };
    if (isHeading(fold)) y += 28;
    else if (fold.row.kind === "level" || fold.row.kind === "rate") y += 52;
    else {
      y += 3;
      add("critical", 3, track?.critical);
      add("band", bandPx, track?.band);
      add("waits", 7, track?.waits);
      if (fold.isOpen) {
        const depth = Math.max(depths.get(fold.id) ?? 1, track?.stack.length ?? 0);
        depths.set(fold.id, depth);
        y += 2;
        for (let subtrack = 0; subtrack < depth; subtrack++) add("stack", SUBTRACK_PX, track?.stack[subtrack]);
        y += SAMPLES_PX + 2;
      }
    }
    return { fold, y: top, height: y - top, subtracks, ...(track && { track }) };
  });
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
  const column = Math.floor((time_ns - picture.from_ns) / column_ns);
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
  return [nameOf(box[4]), `${length}; ${where}`, ...callers.reverse().slice(0, 6)];
}
