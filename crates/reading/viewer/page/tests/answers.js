// From a finding to its cause, and what else the page says of a run.

import assert from "node:assert/strict";
import { address, eventually, isInView, page, range, tracks, until } from "./driver.js";

/** Of 512 ranks, rank 77 is delayed in `planted`. */
export async function cause() {
  const whole = await range();
  await page.locator("#efficiency tr", { hasText: "parallel efficiency" }).locator(".poor").waitFor();
  const card = page.locator(".finding").first();
  assert.match(await card.textContent(), /In rank 77, planted/);
  await card.click();
  await eventually("the culprit and the next are in view", async () => (await isInView("rank 77")) && isInView("rank 78"));
  const links = (await card.locator(".chain span").allTextContents()).map((text) => text.replace(/ waits .* for /, " < "));
  assert.deepEqual(links.slice(0, 3), ["rank 78 < rank 77", "rank 79 < rank 78", "rank 80 < rank 79"]);
  assert.equal(await page.textContent("#name"), "planted");
  await page.locator("#times", { hasText: /Over 512 threads.*the most 20 ms, in rank 77/ }).waitFor();
  await page.getByText("Predict the gain").click();
  assert.match(await page.locator("#what-if tr", { hasText: "planted twice as fast" }).textContent(), /ms\d\d%$/);

  await page.waitForURL(/scroll=/);
  await page.reload();
  await eventually("a copy of the address has the same rows", () => isInView("rank 77"));
  await page.keyboard.press("Escape");
  await page.locator("#unmark").waitFor({ state: "hidden" });

  await page.click("#reset");
  await until("the whole run is back", (now) => now.length === whole.length);
  await page.selectOption("#order", "caused");
  await page.locator("#names button:first-child", { hasText: "rank 77" }).waitFor();
  await page.selectOption("#order", "waiting");
  await page.locator("#names button:first-child", { hasNotText: "rank 77" }).waitFor();
  await page.selectOption("#order", "");

  // Rank 77 is in the fifth of 32 bands, and the only one at work in the middle of the run.
  const [{ y }, { x, width }] = [await page.locator("#overview").boundingBox(), await tracks.boundingBox()];
  await page.mouse.move(x + width / 2, y + 9);
  await page.locator("#tip", { hasText: "The critical path runs through rank 77" }).waitFor();
  await page.mouse.click(x + width / 2, y + 9);
  await eventually("the overview leads to the outlier", () => isInView("rank 77"));
}

export async function history() {
  const whole = await range();
  const move = (entries) => page.evaluate((entries) => globalThis.history.go(entries), entries);
  await page.keyboard.press("w");
  const zoomed = await until("a key zooms", (now) => now.length < whole.length);
  await page.locator(".finding").first().click();
  await eventually("the finding is shown", () => isInView("rank 77"));
  await until("the finding has its own range", (now) => now.length !== zoomed.length);
  await move(-1);
  await until("Back undoes the finding", (now) => now.length === zoomed.length);
  assert.ok(await page.isHidden("#function"));
  await move(-1);
  await until("Back undoes the zoom", (now) => now.length === whole.length);
  await move(2);
  await eventually("Forward shows the finding again", () => isInView("rank 77"));
}

/** Of 100 ranks, only ranks 60 and 61 wait for each other. */
export async function deadlock() {
  await page.locator(".finding", { hasText: "Deadlock" }).click();
  await eventually("the cycle is in view", async () => (await isInView("rank 60")) && isInView("rank 61"));
  await page.waitForURL(/mark=6[01]_/);
  assert.equal(await page.locator(".chain span").count(), 2);
}

/** The delay of `cause` is three times as long in the later run. */
export async function comparison() {
  const row = page.locator("#panel tr", { hasText: "planted" }).first();
  assert.match(await row.textContent(), /20 ms60 ms\+40 ms \(200%\)$/);
  const canvas = page.locator("#panel canvas").first();
  await canvas.hover({ position: { x: 100, y: 28 } });
  await page.locator("#tip", { hasText: /^MPI_Barrier[\d.]+ s → [\d.]+ s, \+[\d.]+ s \(200%\)$/ }).waitFor();
  const [red, , blue] = await canvas.evaluate((it) => [...it.getContext("2d").getImageData(300, 28, 1, 1).data]);
  assert.ok(red > 2 * blue, "what is slower is red");
  const later = await range();
  await page.selectOption("#which", "before");
  await eventually("the earlier run is shown", () => range().then((now) => now.length < later.length / 2, () => false));
}

export async function gpu() {
  await page.locator("#names").getByText(/GPU \d+, stream/).first().waitFor();
  const [{ x, width }, { y }] = [await tracks.boundingBox(), await page.locator("#names button", { hasText: "stream" }).first().boundingBox()];
  let at = 0;
  await eventually("a tip names the kernel", async () => {
    await page.mouse.move(x + ((at += 23) % width), y + 20);
    return (await page.textContent("#tip")).startsWith("stencil");
  });
}

/** The address is that of an HTML report. */
export async function report() {
  await page.setViewportSize({ width: 400, height: 800 });
  await page.goto(address);
  const table = (heading) => page.locator(`h2:text-is("${heading}") + p + div table`);
  assert.deepEqual((await table("Functions").locator("tr", { hasText: "MPI_Recv" }).locator("td").allTextContents()).slice(0, 2), ["MPI_Recv", "10,240"]);
  assert.match(await table("Critical path").locator("tr").nth(1).textContent(), /rank 77planted/);
  assert.equal(await page.locator(".matrix tr:first-child th").nth(1).textContent(), "0-10");
  assert.ok(!(await page.textContent("html")).includes("--all"));
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 400));
}
