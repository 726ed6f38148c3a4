// Drawing the timeline.

import type { Label, Track } from "./api";
import { colourOf, hatching, inkOn, stipple, variable } from "./colours";
import { writeName } from "./dom";
import { type Subtrack, type Picture, SAMPLES_PX, type Strip, unitOf } from "./subtracks";
import { sought, state } from "./state";
import { figure, moment } from "./units";

type Pen = CanvasRenderingContext2D;
export type Line = [x0: number, y0: number, x1: number, y1: number];

export function xOf(time_ns: number, width: number): number {
  return ((time_ns - state.from) / (state.to - state.from)) * width;
}

export function drawRuler(pen: Pen, width: number, height: number): void {
  const least_ns = ((state.to - state.from) * 110) / width;
  const power = 10 ** Math.floor(Math.log10(least_ns));
  const step_ns = power * ([1, 2, 5].find((factor) => factor * power >= least_ns) ?? 10);
  pen.fillStyle = variable("faint");
  for (let tick = Math.ceil(state.from / step_ns); tick * step_ns < state.to; tick++) {
    const [x, text] = [Math.round(xOf(tick * step_ns, width)), moment(tick * step_ns, step_ns, state.to)];
    pen.fillRect(x, 7, 1, height - 7);
    if (x + 5 + pen.measureText(text).width < width) pen.fillText(text, x + 5, height / 2 + 1);
  }
}

export function drawStrips(pen: Pen, width: number, strips: Strip[], picture: Picture | null): void {
  const [line, ink, waits, dots] = [variable("line"), variable("ink"), hatching(pen), stipple(pen)];
  for (const strip of strips) {
    pen.fillStyle = line;
    pen.fillRect(0, strip.y, width, 1);
    const { track } = strip;
    if (!track || !picture) continue;
    const column_ns = (picture.to_ns - picture.from_ns) / track.columns;
    // Whole device pixels leave no seams between columns.
    const ratio = devicePixelRatio;
    const edge = (column: number) => {
      const x = Math.min(Math.max(xOf(picture.from_ns + column * column_ns, width), -2), width + 2);
      return Math.round(x * ratio) / ratio;
    };
    for (const subtrack of strip.subtracks) {
      drawBoxes(pen, subtrack, track, edge, { critical: ink, waits }[subtrack.kind as string]);
      if (subtrack.kind === "band" || subtrack.kind === "stack") drawLabels(pen, subtrack, track, edge, dots);
    }
    pen.fillStyle = ink;
    for (const [time_ns] of strip.fold.isOpen ? track.samples : []) {
      pen.fillRect(Math.round(xOf(time_ns, width)) - 1, strip.y + strip.height - SAMPLES_PX + 1, 2, 5);
    }
    drawCounter(pen, strip, track, edge);
  }
}

function isFaded(label: Label): boolean {
  return sought() !== "" && !label.is_found;
}

function drawBoxes(pen: Pen, subtrack: Subtrack, track: Track, edge: (column: number) => number, fill?: string | CanvasPattern): void {
  const colours = track.labels.map((label) => colourOf(label.family, label.name));
  // Setting a colour costs more than filling a box.
  let inUse = -1;
  for (const [first, end, bottom, top, index] of subtrack.boxes) {
    const [x, label] = [edge(first), track.labels[index]];
    const [width, height] = [edge(end) - x, ((top - bottom) / 1000) * subtrack.height];
    if (width <= 0 || !label) continue;
    if (index !== inUse) {
      pen.globalAlpha = isFaded(label) ? 0.2 : 1;
      pen.fillStyle = fill ?? colours[index] ?? "";
      inUse = index;
    }
    pen.fillRect(x, subtrack.y + subtrack.height * (1 - top / 1000), width, height);
  }
  pen.globalAlpha = 1;
}

/** The dots of what is inferred from samples, and the names that fit. */
function drawLabels(pen: Pen, { boxes, y, height }: Subtrack, track: Track, edge: (column: number) => number, dots: string | CanvasPattern): void {
  const wide = boxes.filter(([first, end]) => edge(end) - edge(first) >= 4);
  pen.fillStyle = dots;
  for (const [first, end, bottom, top] of wide.filter((box) => track.labels[box[4]]?.is_sampled)) {
    pen.fillRect(edge(first), y + height * (1 - top / 1000), edge(end) - edge(first), ((top - bottom) / 1000) * height);
  }
  for (const [first, end, bottom, top, index] of wide) {
    const [x, width, label] = [edge(first), edge(end) - edge(first), track.labels[index]];
    if (!label || width <= 44 || top - bottom <= 950) continue;
    pen.fillStyle = isFaded(label) ? variable("ink") : inkOn(colourOf(label.family, label.name));
    writeName(pen, label.name, Math.max(x, 0) + 4, y + height / 2 + 0.5, width - 8);
  }
}

function drawCounter(pen: Pen, strip: Strip, track: Track, edge: (column: number) => number): void {
  const known = track.values.filter((value) => value !== null);
  if (known.length === 0) return;
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const [low, high] = [Math.min(least, 0), Math.max(most, 0)];
  const yOf = (value: number) => strip.y + strip.height - 3 - ((value - low) / (high - low || 1)) * (strip.height - 20);
  pen.fillStyle = variable("accent");
  track.values.forEach((value, column) => {
    if (value === null) return;
    const [x, width] = [edge(column), edge(column + 1) - edge(column)];
    pen.globalAlpha = 0.3;
    pen.fillRect(x, yOf(value), width, yOf(0) - yOf(value));
    pen.globalAlpha = 1;
    pen.fillRect(x, yOf(value) - 1, width, 2);
  });
  pen.fillStyle = variable("faint");
  pen.fillText(`${figure(least)} to ${figure(most)} ${unitOf(strip.fold)}`, 4, strip.y + 10);
}

/** Messages are thin, and the links of a chain of waits bold. */
export function drawArrows(pen: Pen, lines: Line[], isBold: boolean): void {
  pen.fillStyle = pen.strokeStyle = variable(isBold ? "chain" : "ink");
  pen.globalAlpha = isBold ? 1 : lines.length > 60 ? 0.3 : 0.6;
  pen.lineWidth = isBold ? 2.5 : 1;
  for (const [x0, y0, x1, y1] of lines) {
    const [angle, head] = [Math.atan2(y1 - y0, x1 - x0), isBold ? 12 : 8];
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x1, y1);
    for (const side of [-0.4, 0.4]) pen.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
    pen.fill();
  }
  pen.globalAlpha = 1;
}

export function distance([x0, y0, x1, y1]: Line, x: number, y: number): number {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0), 1);
  return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
}
