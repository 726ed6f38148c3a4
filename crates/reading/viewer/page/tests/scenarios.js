// Usage: node scenarios.js SCENARIO ADDRESS. `crates/cli/tests/measure/view/page.rs` makes the runs.

import assert from "node:assert/strict";
import { launch } from "./browser.js";

const [, , scenario, address] = process.argv;
const { page, close } = await launch();
const tracks = page.locator("#tracks");

/** The range of the last picture that has arrived. */
async function range() {
  const [from, to] = (await tracks.getAttribute("data-shows")).split("-").map(Number);
  return { from, to, length: to - from };
}

/** Waits for the first picture whose range satisfies `isReached`. */
async function until(what, isReached) {
  for (const start = performance.now(); performance.now() - start < 90_000; await page.waitForTimeout(20)) {
    const now = await range();
    if (isReached(now)) return now;
  }
  assert.fail(`gave up waiting until ${what}`);
}

async function lammps() {
  const whole = await range();
  const { x, y, width } = await tracks.boundingBox();
  await page.keyboard.press("w");
  const zoomed = await until("a key zooms", (now) => now.length < whole.length);
  await page.keyboard.press("d");
  const panned = await until("a key pans", (now) => now.from > zoomed.from);
  assert.equal(panned.length, zoomed.length);
  await page.mouse.move(x + width / 2, y + 20);
  await page.mouse.wheel(0, -300);
  const closer = await until("the wheel zooms", (now) => now.length < zoomed.length / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 200, y + 20);
  await page.mouse.up();
  await until("a drag pans", (now) => now.from < closer.from);
  await page.keyboard.down("Shift");
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 300, y + 20);
  await page.mouse.up();
  await page.keyboard.up("Shift");
  await until("a range is selected", (now) => now.length < closer.length / 5);
  await page.getByText("Whole run").click();
  await until("the whole run is back", (now) => now.length === whole.length);

  await page.getByRole("button", { name: "Functions", exact: true }).click();
  await page.getByRole("button", { name: "Calls", exact: true }).click();
  await page.locator("th[aria-sort=descending]", { hasText: "Calls" }).waitFor();
  const calls = async () => (await page.locator("td:nth-child(2)").allTextContents()).map((text) => Number(text.replace(/\D/g, "")));
  await page.waitForFunction(() => document.querySelector("td:nth-child(2)")?.textContent.replace(/\D/g, "") >= 1200);
  const before = await calls();
  assert.deepEqual(before, before.toSorted((a, b) => b - a));

  await page.fill("#find", "pairljcut::compute");
  await page.keyboard.press("Enter");
  await until("the search zooms", (now) => now.length < whole.length / 4);
  await page.waitForFunction(() => document.querySelectorAll("tbody tr").length === 1);
  await page.keyboard.press("Escape");
  // The table follows the range.
  await page.waitForFunction((all) => {
    const cells = [...document.querySelectorAll("td:nth-child(2)")];
    return cells.length !== 1 && Number(cells[0]?.textContent.replace(/\D/g, "") ?? 0) < all;
  }, before[0]);

  await page.getByText("Whole run").click();
  await until("the whole run is back", (now) => now.length === whole.length);
  await page.getByRole("button", { name: "Messages", exact: true }).click();
  await page.locator("#panel canvas").waitFor();
  await page.keyboard.press("w");
  await until("a key zooms", (now) => now.length < whole.length);

  await page.click("#theme");
  await page.waitForURL(/theme=dark/);
  const shown = await range();
  await page.reload();
  await page.locator("html[data-theme=dark] #tracks[data-shows]").waitFor();
  assert.deepEqual(await range(), shown);
  assert.equal(await page.locator("#tabs [aria-current=true]").textContent(), "Messages");
}

async function spectacle() {
  const markup = "<img src=x onerror=alert(1)></script>";
  const names = page.locator("#names button");
  await names.getByText(markup).waitFor();
  const folded = await names.count();
  assert.ok(folded > 8 && folded < 40, `${folded} tracks`);
  await page.click("#fold-0-64");
  await page.click("#fold-0-2");
  await page.click("#fold-0-1");
  await page.locator("#fold-0-1[aria-expanded=true]").waitFor();

  // The picture with the nested calls may still be on its way.
  const [{ x, width }, { y }] = [await tracks.boundingBox(), await page.locator("#fold-0-1").boundingBox()];
  for (let turn = 0; !(await page.textContent("#tip")).includes(markup); turn++) {
    assert.ok(turn < 3000, "no tip names the region");
    await page.mouse.move(x + width * (0.5 + (turn % 5) / 10), y + 40);
  }
  await page.getByRole("button", { name: "Functions", exact: true }).click();
  await page.fill("#find", "errand");
  await page.locator("tr", { hasText: "errand" }).getByText("2,000", { exact: true }).waitFor();
  await page.fill("#find", "<img");
  await page.locator("td").getByText(markup).waitFor();
  assert.equal(await page.locator("img, b").count(), 0);
}

async function finding() {
  const whole = await range();
  const card = page.locator(".finding", { hasText: "Hot spot" }).first();
  const [, name] = /^(\S+) takes/.exec(await card.getByText(" takes ").textContent());
  await card.click();
  await until("the finding zooms", (now) => now.length < whole.length / 4);
  // A new page has no table of the whole run to show meanwhile.
  await page.getByRole("button", { name: "Functions", exact: true }).click();
  await page.waitForURL(/tab=functions/);
  await page.reload();
  await page.locator("td").getByText(name, { exact: true }).waitFor();
}

try {
  await page.goto(address);
  await page.locator("body[data-indexed=true] #tracks[data-shows]").waitFor();
  await { lammps, spectacle, finding }[scenario]();
} finally {
  await close();
}
