// What is shown. It lives in the address, so a copy of that restores the view.

const DEFAULTS = {
  from: 0,
  to: 0,
  tab: "flame",
  find: "",
  /** The tracks that are folded or unfolded against their default. */
  toggled: "",
  scope: "",
  basis: "elapsed",
  weight: "bytes",
  sort: "-self_ns",
  theme: "",
};
const SHORTEST_NS = 100;

export type State = typeof DEFAULTS;
export const state: State = { ...DEFAULTS };
let end_ns = SHORTEST_NS;
let render = (): void => undefined;
let [pending, timer] = [0, 0];

function read(address: string): void {
  const given = new URLSearchParams(new URL(address).hash.slice(1));
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    const text = given.get(name);
    Object.assign(state, { [name]: typeof usual === "number" ? Number(text) || 0 : (text ?? usual) });
  }
  show(state.from, state.to > state.from ? state.to : end_ns);
}

function write(): void {
  const usual: Record<string, unknown> = { ...DEFAULTS, to: end_ns };
  const changed = Object.entries(state).filter(([name, value]) => value !== usual[name]);
  const hash = new URLSearchParams(changed.map(([name, value]) => [name, String(value)])).toString();
  history.replaceState(null, "", location.pathname + location.search + (hash && `#${hash}`));
}

export function start(duration_ns: number, onChange: () => void): void {
  end_ns = Math.max(duration_ns + 1, SHORTEST_NS);
  render = onChange;
  // By the time of the event, a pending write may have put the old view back into the address.
  addEventListener("hashchange", (event) => read(event.newURL));
  read(location.href);
}

export function update(changes: Partial<State> = {}): void {
  Object.assign(state, changes);
  clearTimeout(pending);
  pending = setTimeout(render);
  // Browsers limit how often an address may change.
  clearTimeout(timer);
  timer = setTimeout(write, 100);
}

/** Shows a range of time, moved to lie within the run. */
export function show(from_ns: number, to_ns: number): void {
  const length_ns = Math.round(Math.min(Math.max(to_ns - from_ns, SHORTEST_NS), end_ns));
  const from = Math.round(Math.min(Math.max(from_ns, 0), end_ns - length_ns));
  update({ from, to: from + length_ns });
}

/** `anchor` is the share of the width that stays in place. */
export function zoom(factor: number, anchor: number): void {
  const before_ns = state.to - state.from;
  const length_ns = Math.max(before_ns * factor, SHORTEST_NS);
  const from_ns = state.from + (before_ns - length_ns) * anchor;
  show(from_ns, from_ns + length_ns);
}

export function pan(widths: number): void {
  const step_ns = (state.to - state.from) * widths;
  show(state.from + step_ns, state.to + step_ns);
}
