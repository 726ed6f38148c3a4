// The program's own work is blue and MPI is orange, which every common kind of colour blindness
// keeps apart. The other families differ from both in lightness, and waits are hatched.

const FAMILIES: Record<string, string[]> = {
  compute: ["#5aa7dc", "#8cc4ec", "#2f78b9", "#b4daf2", "#74b3e8", "#9db7ea", "#7cc9d6"],
  mpi: ["#f0a030", "#eb9326", "#f6b95c"],
  sync: ["#b0457f", "#97356c"],
  kernel: ["#f3e97c"],
  gpu: ["#00785a", "#2aa583", "#7fd1b5"],
  copy: ["#8a6a2f", "#a8864a"],
};

export function isDark(): boolean {
  return document.documentElement.dataset["theme"] === "dark";
}

/** Asking for a style makes the browser work all of them out. */
const variables = new Map<string, string>();

export function variable(name: string): string {
  const key = `${name} ${isDark()}`;
  const value = variables.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  variables.set(key, value);
  return value;
}

export function colourOf(family: string, name = ""): string {
  const shades = FAMILIES[family];
  if (!shades) {
    if (name === "[asleep]" || name === "[not sampled]" || name === "") return isDark() ? "#29323d" : "#e3e7ed";
    return isDark() ? "#46515f" : "#c3cad4";
  }
  return shades[hashOf(name) % shades.length] ?? "";
}

export function hashOf(text: string, seed = 0): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) >>> 0;
  return hash;
}

/** The text colour that is legible on `colour`. */
export function inkOn(colour: string): string {
  const [red = 0, green = 0, blue = 0] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 128 ? "#101820" : "#ffffff";
}

export const WAIT = "#c4290a";

export function hatching(pen: CanvasRenderingContext2D): CanvasPattern | string {
  const tile = new OffscreenCanvas(6, 6);
  const brush = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
  brush.fillStyle = WAIT;
  brush.fillRect(0, 0, 6, 6);
  brush.fillStyle = "#ffd9cc";
  for (let x = 0; x < 6; x++) brush.fillRect(x, 5 - x, 1, 1);
  return pen.createPattern(tile, "repeat") ?? WAIT;
}

/** Laid over what is inferred from samples. */
export function stipple(pen: CanvasRenderingContext2D): CanvasPattern | string {
  const tile = new OffscreenCanvas(4, 4);
  const brush = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
  brush.fillStyle = "#ffffff90";
  for (const at of [0, 2]) brush.fillRect(at, at, 1, 1);
  return pen.createPattern(tile, "repeat") ?? "transparent";
}
