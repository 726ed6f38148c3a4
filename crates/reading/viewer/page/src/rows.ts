// The run, and its rows in the order in which they are shown. The server names a row by its number
// in the run, and a track is a range of positions in this order.

import type { Row, Run } from "./api";
import { state } from "./state";

export let run: Run;
/** It rises whenever the server may have new answers to old queries. */
export let epoch = 0;
let sorted = { order: "", epoch: -1, rows: [] as Row[], numbers: [] as number[] };

export function setRun(newer: Run): void {
  run = newer;
  epoch++;
}

function current(): typeof sorted {
  if (sorted.order !== state.order || sorted.epoch !== epoch) {
    const numbers = run.orders[state.order] ?? [...run.rows.keys()];
    sorted = { order: state.order, epoch, numbers, rows: numbers.map((row) => run.rows[row] as Row) };
  }
  return sorted;
}

export function shownRows(): Row[] {
  return current().rows;
}

export function positionOf(row: number): number {
  return state.order ? current().numbers.indexOf(row) : row;
}

export function labelOf(row: number): string {
  return run.rows[row]?.label ?? "";
}

/** The time by which the row at a position is sorted. */
export function sortedBy(position: number): number | undefined {
  const times = { waiting: run.diagnosis?.waiting_ns, caused: run.diagnosis?.caused_ns }[state.order];
  return times?.[current().numbers[position] ?? -1];
}
