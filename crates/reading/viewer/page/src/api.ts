// The server's answers, as `crates/reading/viewer/src/picture` makes them.

export interface Row { kind: "thread" | "stream" | "level" | "rate"; group: string; label: string; detail: string }
export interface Place { row: number; cause: number | null; from_ns: number; to_ns: number }
export interface Finding { kind: string; finding: string; cost_ns: number; advice: string; place: Place | null }
export interface Progress { stage: number; percent: number; is_complete: boolean }
export interface Run {
  command: string;
  duration_ns: number;
  ranks: number;
  rows: Row[];
  findings: Finding[] | null;
  gaps: string[];
  progress: Progress;
}

export interface Label { name: string; family: string; is_found: boolean }
/** Heights are in thousandths of a subtrack. */
export type Box = [first: number, end: number, bottom: number, top: number, label: number];
export interface Track {
  columns: number;
  is_coarse: boolean;
  labels: Label[];
  band: Box[];
  stack: Box[][];
  waits: Box[];
  critical: Box[];
  samples: [time_ns: number, label: number][];
  values: (number | null)[];
}
export interface Arrow { kind: string; from: number; to: number; from_ns: number; to_ns: number; bytes: number; tag: number }
export interface Timeline { tracks: Track[]; arrows: Arrow[] | null }

export interface Totals { total_ns: number; total_cpu_ns: number }
export interface FunctionRow extends Totals {
  name: string;
  module: string | null;
  family: string;
  calls: number;
  self_ns: number;
  self_cpu_ns: number;
}
export interface Frame extends Totals { path: number; parent: number; function: number; family: string }
export interface Profile extends Totals { is_coarse: boolean; functions: FunctionRow[]; frames: Frame[] }
export interface Matrix {
  ranks: number;
  ranks_per_cell: number;
  cells: [from: number, to: number, count: number, bytes: number][];
}

export type Query = Record<string, string | number>;

export async function ask<T>(route: string, query: Query = {}): Promise<T> {
  const all = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(query)) all.set(name, String(value));
  const response = await fetch(`api/${route}?${all.toString()}`).catch(() => {
    throw new Error("The server does not answer. Is `skewline view` still running, and the tunnel open?");
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}
