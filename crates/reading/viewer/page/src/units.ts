const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]] as const;

export function figure(value: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(2);
  return size >= 100 ? count(value) : String(Number(value.toPrecision(3)));
}

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

function unitOf(ns: number): readonly [number, string] {
  return TIME_UNITS.find(([size]) => ns >= size) ?? TIME_UNITS[3];
}

export function duration(ns: number): string {
  const [size, unit] = unitOf(ns);
  return `${figure(ns / size)} ${unit}`;
}

/** A time of the run, in the unit of `scale_ns` and with the digits that tell steps of `step_ns` apart. */
export function moment(ns: number, step_ns: number, scale_ns = ns): string {
  const [size, unit] = unitOf(scale_ns);
  const digits = Math.ceil(Math.log10(size / Math.max(step_ns, 1)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(digits, 0))} ${unit}`;
}

export function bytes(value: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
  return `${figure(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power] ?? ""}`;
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
}
