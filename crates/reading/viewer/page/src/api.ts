// The server's answers, as `crates/reading/viewer/src` makes them.

export interface Row { kind: "thread" | "stream" | "level" | "rate"; group: string; label: string; detail: string }
export interface Place { row: number; cause: number | null; from_ns: number; to_ns: number }
export interface Finding {
  kind: string;
  finding: string;
  cost_ns: number;
  advice: string;
  function: string | null;
  place: Place | null;
  chain: Place[];
}
export interface Efficiency {
  columns: string[];
  factors: { depth: number; name: string; values: [value: number, isPoor: boolean][] }[];
}
export interface Diagnosis {
  findings: Finding[];
  efficiency: Efficiency | null;
  overhead: string | null;
  waiting_ns: number[];
  caused_ns: number[];
}
export interface Progress { stage: number; percent: number; is_complete: boolean }
export interface Run {
  runs: string[];
  command: string;
  duration_ns: number;
  ranks: number;
  rows: Row[];
  orders: Record<string, number[]>;
  diagnosis: Diagnosis | null;
  gaps: string[];
  progress: Progress;
}

export interface Band {
  rows: { start: number; end: number };
  waiting: number[];
  critical: [row: number, share: number][];
  culprit: [row: number, caused_ns: number];
}

export interface Label { name: string; family: string; is_found: boolean; is_sampled: boolean }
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
export interface Times extends Totals { self_ns: number; self_cpu_ns: number }
export interface FunctionRow extends Times { name: string; module: string | null; family: string; is_sampled: boolean; calls: number }
export interface Frame extends Times { path: number; parent: number; function: number; family: string }
export interface Profile extends Totals { is_coarse: boolean; functions: FunctionRow[]; frames: Frame[] }

export type Cell = [from: number, to: number, count: number, bytes: number];
export interface Matrices { ranks: number; ranks_per_cell: number; cells: Record<string, Cell[]> }

export interface FunctionTimes {
  is_coarse: boolean;
  is_sampled: boolean;
  is_cpu: boolean;
  calls: number;
  self_ns: number;
  total_ns: number;
  callers: Record<string, number>;
  callees: Record<string, number>;
  spread: [row: number, ns: number][];
}
export interface Margin { self_cpu_ns: number; total_cpu_ns: number; wait_ns: number; in_loop: [ns: number, bits: number | null] | null }
export interface SourceFile { function: string; path: string; warning: string | null; lines: { number: number; text: string; margin: Margin | null }[] }
export interface WhatIf { title: string; rows: { change: string; before_ns: number; after_ns: number }[]; assumptions: string[] }

export type Pair = [before: number, after: number];
export interface ComparedFrame { path: number; parent: number; name: string; times_ns: Pair; is_changed: boolean }
export interface Comparison {
  elapsed_ns: Pair;
  cpu: ComparedFrame[];
  timed: ComparedFrame[];
  changes: { path: string[]; kind: string; times_ns: Pair }[];
  gaps: string[];
}
