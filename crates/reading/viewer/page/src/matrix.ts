// A matrix for each kind of message. The data goes from the ranks of a row to those of a column.

import type { Cell, Matrices } from "./api";
import { inkOn, isDark, variable } from "./colours";
import { begin, explain, make } from "./dom";
import { state } from "./state";
import { bytes, count, counted } from "./units";

const [LEFT_PX, TOP_PX] = [70, 36];
/** Lightness alone carries the value. */
const SHADES = ["#dcecf8", "#b4d6f0", "#86bbe3", "#589dd3", "#337fbd", "#1b619e", "#0d4679"];

export function matrices(all: Matrices, width: number, height: number): HTMLElement {
  const kinds = Object.entries(all.cells);
  if (kinds.length === 0) return make("p", "empty", "No point-to-point or one-sided message was sent in this range.");
  const title = (kind: string) => make("p", "focus", kind === "get" ? "Gets, from the rank that has the data to the one that fetches it" : `The data of ${kind}s`);
  return make("div", "", ...kinds.flatMap(([kind, cells]) => [title(kind), matrix(all, cells, width, height - 30)]));
}

function matrix({ ranks, ranks_per_cell }: Matrices, cells: Cell[], width: number, height: number): HTMLElement {
  const side = Math.ceil(ranks / ranks_per_cell);
  const cellHeight = Math.max(Math.min(Math.floor((height - TOP_PX) / side), 72), 6);
  const cellWidth = Math.max(Math.min(Math.floor((width - LEFT_PX - 130) / side), 2 * cellHeight), 4);
  const [valueAt, written] = state.weight === "count" ? ([2, count] as const) : ([3, bytes] as const);
  const most = Math.max(...cells.map((cell) => cell[valueAt]), 1);
  const shades = isDark() ? SHADES.toReversed() : SHADES;
  const canvas = make("canvas");
  const pen = begin(canvas, width, TOP_PX + Math.max(side * cellHeight, 16 * shades.length));
  pen.fillStyle = variable("page");
  pen.fillRect(LEFT_PX, TOP_PX, side * cellWidth, side * cellHeight);
  pen.textAlign = "center";
  for (const cell of cells) {
    const [x, y] = [LEFT_PX + cell[1] * cellWidth, TOP_PX + cell[0] * cellHeight];
    const colour = shades[Math.max(Math.ceil((cell[valueAt] / most) * shades.length) - 1, 0)] ?? "";
    pen.fillStyle = colour;
    pen.fillRect(x, y, cellWidth - 1, cellHeight - 1);
    pen.fillStyle = inkOn(colour);
    if (cellWidth > 56) pen.fillText(written(cell[valueAt]), x + cellWidth / 2, y + cellHeight / 2);
  }
  pen.fillStyle = variable("faint");
  pen.fillText("To rank", LEFT_PX + (side * cellWidth) / 2, 7);
  pen.fillText("From", 16, TOP_PX + (side * cellHeight) / 2);
  for (let index = 0; index < side; index++) {
    const rank = String(index * ranks_per_cell);
    if (index % Math.ceil(40 / cellWidth) === 0) pen.fillText(rank, LEFT_PX + (index + 0.5) * cellWidth, TOP_PX - 10);
    if (index % Math.ceil(16 / cellHeight) === 0) pen.fillText(rank, LEFT_PX - 18, TOP_PX + (index + 0.5) * cellHeight);
  }
  pen.textAlign = "left";
  shades.forEach((colour, index) => {
    const [x, y] = [LEFT_PX + side * cellWidth + 20, TOP_PX + 16 * (shades.length - 1 - index)];
    pen.fillStyle = colour;
    pen.fillRect(x, y, 14, 16);
    pen.fillStyle = variable("faint");
    if (index % 3 === 0) pen.fillText(`≤ ${written((most * (index + 1)) / shades.length)}`, x + 20, y + 8);
  });
  const who = (index: number) => {
    const first = index * ranks_per_cell;
    return ranks_per_cell > 1 ? `ranks ${first}-${Math.min(first + ranks_per_cell, ranks) - 1}` : `rank ${first}`;
  };
  explain(canvas, (x, y) => {
    const [from, to] = [Math.floor((y - TOP_PX) / cellHeight), Math.floor((x - LEFT_PX) / cellWidth)];
    const cell = cells.find((cell) => cell[0] === from && cell[1] === to);
    return cell ? [`${who(from)} → ${who(to)}`, `${counted(cell[2], "message")}, ${bytes(cell[3])}`] : [];
  });
  return canvas;
}
