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

export function showError(error: unknown): void {
  byId("error").textContent = error instanceof Error ? error.message : String(error);
  byId("error").hidden = false;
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

/** Hides the tip if there are no lines. */
export function tip(event: MouseEvent, lines: string[]): void {
  const element = byId("tip");
  element.hidden = lines.length === 0;
  element.replaceChildren(...lines.map((line) => make("div", "", line)));
  element.style.left = "0";
  const place = (at: number, size: number, room: number) =>
    `${at + 14 + size < room ? at + 14 : Math.max(0, at - 14 - size)}px`;
  element.style.top = place(event.clientY, element.offsetHeight, innerHeight);
  element.style.left = place(event.clientX, element.offsetWidth, innerWidth);
}

export function explain(canvas: HTMLElement, lines: (x: number, y: number) => string[]): void {
  canvas.onmousemove = (event) => tip(event, event.buttons ? [] : lines(event.offsetX, event.offsetY));
  canvas.onmouseleave = (event) => tip(event, []);
}
