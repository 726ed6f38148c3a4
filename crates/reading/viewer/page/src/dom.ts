// Text only ever enters the page as text nodes.

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...children: (string | Node)[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function swatch(colour: string): HTMLElement {
  const element = make("span", "swatch");
  element.style.background = colour;
  return element;
}

/** `key` tells it from the others in its part of the page, so that it keeps the focus when that is made anew. */
export function button(key: string, className: string, action: () => void, ...children: (string | Node)[]): HTMLButtonElement {
  const element = make("button", className, ...children);
  element.dataset["key"] = key;
  element.onclick = action;
  return element;
}

export function fill(parent: HTMLElement, ...children: (string | Node)[]): void {
  const focused = document.activeElement as HTMLElement | null;
  const key = parent.contains(focused) ? focused?.dataset["key"] : undefined;
  parent.replaceChildren(...children);
  const successor = [...parent.querySelectorAll<HTMLElement>("[data-key]")].find((it) => it.dataset["key"] === key);
  successor?.focus({ preventScroll: true });
  renewTip();
}

export function grid(className: string, heads: (string | Node)[], rows: HTMLElement[]): HTMLElement {
  const cells = heads.map((head) => (head instanceof HTMLTableCellElement ? head : make("th", "", head)));
  return make("table", className, make("thead", "", make("tr", "", ...cells)), make("tbody", "", ...rows));
}

export function line(...cells: (string | Node)[]): HTMLElement {
  return make("tr", "", ...cells.map((cell) => make("td", "", cell)));
}

/** The style hides the numbers of such a part, unless new ones come at once. */
export function markStale(element: HTMLElement, isStale: boolean): void {
  element.setAttribute("aria-busy", String(isStale));
}

/** `null` takes the last one away. */
export function showError(error: unknown): void {
  byId("error").textContent = error instanceof Error ? error.message : String(error);
  byId("error").hidden = error === null;
}

/** Clears and sizes a canvas, which is then drawn on in CSS pixels. */
export function begin(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/** Drops outer namespaces, then the end, until the name fits. */
export function writeName(pen: CanvasRenderingContext2D, name: string, x: number, y: number, room: number): void {
  let text = name.slice(0, 300);
  const excess = () => pen.measureText(text).width / room;
  while (excess() > 1 && /^\w+::/.test(text)) text = text.replace(/^\w+::/, "");
  if (excess() > 1) text = text.slice(0, Math.max(0, Math.floor(text.length / excess()) - 2)) + "…";
  if (text.length > 3 || text === name) pen.fillText(text, x, y, room);
}

type Explainer = (x: number, y: number) => string[];

const explainers = new WeakMap<Element, Explainer>();
/** Where the mouse rests. */
let pointer: MouseEvent | null = null;

export function explain(canvas: HTMLElement, lines: Explainer): void {
  explainers.set(canvas, lines);
}

/** Says what is under the mouse now, which may have changed without its moving. */
export function renewTip(): void {
  const [element, x = 0, y = 0] = [byId("tip"), pointer?.clientX, pointer?.clientY];
  const under = pointer && document.elementFromPoint(x, y);
  const box = under?.closest("[aria-busy=true]") ? undefined : under?.getBoundingClientRect();
  const lines = (under && box && explainers.get(under)?.(x - box.left, y - box.top)) ?? [];
  element.hidden = lines.length === 0;
  element.replaceChildren(...lines.map((line) => make("div", "", line)));
  if (element.hidden) return;
  element.style.left = "0";
  const place = (at: number, size: number, room: number) =>
    `${at + 14 + size < room ? at + 14 : Math.max(0, at - 14 - size)}px`;
  element.style.top = place(y, element.offsetHeight, innerHeight);
  element.style.left = place(x, element.offsetWidth, innerWidth);
}

for (const kind of ["mousemove", "mouseleave"] as const) {
  document.documentElement.addEventListener(kind, (event) => {
    pointer = kind === "mousemove" && !event.buttons ? event : null;
    renewTip();
  });
}
