// Which rows are shown alone, and which are folded together.

import type { Row } from "./api";
import { shownRows } from "./rows";
import { state, update } from "./state";

/** A fold opens into at most this many tracks. */
const MOST_PARTS = 32;
const MOST_TRACKS = 256;
/** So few threads show their nested calls from the start. */
const FEW_THREADS = 2;
/** Of many sorted rows, so many have tracks of their own. */
const LEADERS = 16;

/** The rows at the positions from `start` up to `end`. An open fold is a heading above its parts. */
export interface Fold {
  id: string;
  start: number;
  end: number;
  level: number;
  row: Row;
  label: string;
  /** `null` if there is nothing to unfold. */
  isOpen: boolean | null;
}

export function isHeading(fold: Fold): boolean {
  return fold.isOpen === true && fold.end - fold.start > 1;
}

function folds(): Fold[] {
  const [rows, toggled] = [shownRows(), new Set(state.toggled.split("_"))];
  const all: Fold[] = [];
  const add = (start: number, end: number, level: number, isUsuallyOpen: boolean, name?: string): void => {
    const [row, id, count] = [rows[start] as Row, `${start}-${end}`, end - start];
    const isOpen = count === 1 && row.kind !== "thread" ? null : isUsuallyOpen !== toggled.has(id);
    const rest = state.order ? `and ${count - 1} more` : `to ${rows[end - 1]?.label ?? ""}`;
    const label = name ?? (count === 1 ? row.label : `${row.label} ${rest}`);
    all.push({ id, start, end, level, row, label, isOpen });
    if (isOpen && count > 1) divide(start, end, level + 1);
  };
  const divide = (start: number, end: number, level: number): void => {
    const isFew = level === 0 && end - start <= 2 * MOST_PARTS;
    const size = isFew ? 1 : 2 ** Math.max(0, Math.ceil(Math.log2((end - start) / MOST_PARTS)));
    for (let first = start; first < end; first += size) {
      add(first, Math.min(first + size, end), level, start === 0 && level === 0 && end <= FEW_THREADS);
    }
  };
  let start = 0;
  rows.forEach((row, index) => {
    const [next, count] = [rows[index + 1], index + 1 - start];
    if (next?.group === row.group && next.kind === row.kind) return;
    if (start === 0 && state.order && count > 2 * MOST_PARTS) {
      divide(0, LEADERS, 0);
      add(LEADERS, count, 0, false);
    } else if (start === 0 || row.kind === "stream") divide(start, index + 1, 0);
    else add(start, index + 1, 0, false, count > 1 ? `${row.group} (${count})` : row.group);
    start = index + 1;
  });
  return all;
}

/** Where the tracks would become too many, the folds that were opened first close again. */
export function toggle(id: string): void {
  const before = state.toggled.split("_").filter(Boolean);
  const ids = before.includes(id) ? before.filter((other) => other !== id) : [...before, id];
  do update({ toggled: ids.join("_") });
  while (folds().length > MOST_TRACKS && ids.shift());
}

export function shownFolds(): Fold[] {
  return folds().slice(0, MOST_TRACKS);
}

export function foldOf(all: Fold[], position: number): Fold | undefined {
  return all.find((fold) => fold.start <= position && position < fold.end && !isHeading(fold));
}

/** Unfolds until the row has a track of its own, with its nested calls if `isNested`. */
export function reveal(position: number, isNested: boolean): void {
  for (let turn = 0; turn < 8; turn++) {
    const fold = foldOf(folds(), position);
    if (fold?.isOpen !== false || (fold.end - fold.start === 1 && !isNested)) return;
    toggle(fold.id);
  }
}
