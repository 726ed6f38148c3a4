// What is shown. It lives in the address, so a copy of that restores the view and Back undoes a step.

const DEFAULTS = {
  /** `before` for the earlier of two runs. */
  run: "",
  from: 0,
  to: 0,
  tab: "",
  find: "",
  order: "",
  /** The tracks that are folded or unfolded against their default. */
  toggled: "",
  /** `all` if every level of nested calls is shown, however many there are. */
  lanes: "",
  scroll: 0,
  /** The framed place, as its row, start and end. */
  mark: "",
  /** The one whose chain of waits is drawn, from 1. */
  finding: 0,
  function: "",
  /** The path that fills the flame graph, as a hash of its names. */
  focus: "",
  scope: "",
  basis: "elapsed",
  weight: "bytes",
  sort: "-self_ns",
  theme: "",
};
const SHORTEST_NS = 100;
/** A gesture that pauses for longer is a new step. */
const GESTURE_MS = 600;

export type State = typeof DEFAULTS;
export const state: State = parse(location.href);
let end_ns = 0;
let render = (): void => undefined;
let [pending, timer] = [0, 0];
let isNewStep = false;
let last = { gesture: "", at: 0 };

function parse(address: string): State {
  const given = new URLSearchParams(new URL(address).hash.slice(1));
  const values = Object.entries(DEFAULTS).map(([name, usual]) => {
    const text = given.get(name);
    return [name, typeof usual === "number" ? Number(text) || 0 : (text ?? usual)];
  });
  return Object.fromEntries(values) as State;
}

function read(address: string): void {
  const { run } = state;
  [isNewStep, last] = [false, { gesture: "", at: 0 }];
  Object.assign(state, parse(address));
  if (state.run !== run) location.reload();
  else show(state.from, state.to > state.from ? state.to : end_ns);
}

export function addressOfView(changes: Partial<State> = {}): string {
  const usual: Record<string, unknown> = { ...DEFAULTS, to: end_ns };
  const changed = Object.entries({ ...state, ...changes }).filter(([name, value]) => value !== usual[name]);
  const hash = new URLSearchParams(changed.map(([name, value]) => [name, String(value)])).toString();
  return location.origin + location.pathname + location.search + (hash && `#${hash}`);
}

function write(): void {
  const address = addressOfView();
  if (address !== location.href) history[isNewStep ? "pushState" : "replaceState"](null, "", address);
  isNewStep = false;
}

/** The changes that follow make a new entry in the history, unless they go on with the same gesture. */
export function step(gesture = ""): void {
  const goesOn = gesture !== "" && gesture === last.gesture && performance.now() - last.at < GESTURE_MS;
  last = { gesture, at: performance.now() };
  if (goesOn) return;
  write();
  isNewStep = true;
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
  timer = setTimeout(write, isNewStep ? 0 : 100);
}

/** A change that Back undoes. */
export function go(changes: Partial<State>): void {
  step();
  update(changes);
}

/** What is sought, as it is compared with names in lower case. */
export function sought(): string {
  return state.find.trim().toLowerCase();
}

/** Shows a range of time, moved to lie within the run. */
export function show(from_ns: number, to_ns: number): void {
  const length_ns = Math.round(Math.min(Math.max(to_ns - from_ns, SHORTEST_NS), end_ns));
  const from = Math.round(Math.min(Math.max(from_ns, 0), end_ns - length_ns));
  update({ from, to: from + length_ns });
}

export function showAll(): void {
  go({ focus: "", mark: "", finding: 0, scope: "" });
  show(0, Infinity);
}

/** `anchor` is the share of the width that stays in place. */
export function zoom(factor: number, anchor: number): void {
  const before_ns = state.to - state.from;
  const length_ns = Math.max(before_ns * factor, SHORTEST_NS);
  const from_ns = state.from + (before_ns - length_ns) * anchor;
  step("zoom");
  show(from_ns, from_ns + length_ns);
}

export function pan(widths: number): void {
  const step_ns = (state.to - state.from) * widths;
  step("pan");
  show(state.from + step_ns, state.to + step_ns);
}
