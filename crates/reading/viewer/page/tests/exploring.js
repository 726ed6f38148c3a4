// Moving about in a run, by mouse and keyboard.

import assert from "node:assert/strict";
import { eventually, isInView, page, range, tab, tracks, until } from "./driver.js";

export async function lammps() {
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
  await page.locator("#reset").click();
  await until("the whole run is back", (now) => now.length === whole.length);

  await tab("Functions");
  await page.getByRole("button", { name: "Calls", exact: true }).click();
  await page.locator("th[aria-sort=descending]", { hasText: "Calls" }).waitFor();
  const calls = async () => (await page.locator("#panel td:nth-child(2)").allTextContents()).map((text) => Number(text.replace(/\D/g, "")));
  await page.waitForFunction(() => document.querySelector("#panel td:nth-child(2)")?.textContent.replace(/\D/g, "") >= 1200);
  const before = await calls();
  assert.deepEqual(before, before.toSorted((a, b) => b - a));

  await page.fill("#find", "pairljcut::compute ");
  await page.keyboard.press("Enter");
  await until("the search zooms", (now) => now.length < whole.length / 4);
  await page.waitForFunction(() => document.querySelectorAll("#panel tbody tr").length === 1);
  await page.keyboard.press("Escape");
  // The table follows the range.
  await page.waitForFunction((all) => {
    const cells = [...document.querySelectorAll("#panel td:nth-child(2)")];
    return cells.length !== 1 && Number(cells[0]?.textContent.replace(/\D/g, "") ?? 0) < all;
  }, before[0]);

  await page.locator("#reset").click();
  await until("the whole run is back", (now) => now.length === whole.length);
  await tab("Messages");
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

export async function spectacle() {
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
  await tab("Functions");
  await page.fill("#find", "errand");
  await page.locator("tr", { hasText: "errand" }).getByText("2,000", { exact: true }).waitFor();
  await page.fill("#find", "<img");
  await page.locator("td").getByText(markup).waitFor();
  assert.equal(await page.locator("img, b").count(), 0);
}

export async function finding() {
  const whole = await range();
  const card = page.locator(".finding", { hasText: "Hot spot" }).first();
  const [, name] = /^(\S+) takes/.exec(await card.getByText(" takes ").textContent());
  await card.click();
  await until("the finding zooms", (now) => now.length < whole.length / 4);
  // A new page has no table of the whole run to show meanwhile.
  await tab("Functions");
  await page.waitForURL(/tab=functions/);
  await page.reload();
  await page.locator("#panel td").getByText(name, { exact: true }).waitFor();
}

export async function keys() {
  const whole = await range();
  const { x, y, width } = await tracks.boundingBox();
  await page.mouse.move(x + width / 4, y + 20);
  await page.locator("#tip").waitFor();
  const tip = await page.textContent("#tip");
  await page.focus("#scope");
  await page.keyboard.press("Shift+W");
  await until("a capital zooms, although a list has the focus", (now) => now.length < whole.length);
  assert.equal(await page.inputValue("#scope"), "");
  await eventually("the tip follows the zoom", async () => (await page.textContent("#tip")) !== tip);

  await tab("Bottom-up");
  const fold = page.getByRole("button", { name: "Callers of carry" });
  await fold.focus();
  await page.keyboard.press("Enter");
  await page.locator("#panel tr:has(.fold[aria-expanded=true]) + tr", { hasText: "main" }).waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator("#name", { hasText: "carry" }).waitFor();
  await page.locator("#times table", { hasText: "Callers" }).getByText("main", { exact: true }).waitFor();
  await page.locator("#source tr", { hasText: "<b>scalar</b>" }).getByText(/s, scalar$/).waitFor();
  assert.equal(await page.locator("#source b").count(), 0);

  await tab("Flame graph");
  await page.locator("#panel[aria-busy=false] canvas").click({ position: { x: 5, y: 47 } });
  const note = await page.textContent("#panel .focus");
  await page.waitForURL(/focus=/);
  await page.reload();
  assert.equal((await page.textContent("#panel .focus")).split(",")[0], note.split(",")[0]);
  await page.click("#reset");
  await page.locator("#panel .focus").waitFor({ state: "detached" });
}

export async function deep() {
  await eventually("both ranks are in view", async () => (await isInView("rank 0")) && isInView("rank 1"));
  await page.locator("#names em").first().waitFor();
  await page.check("#lanes");
  await page.locator("#below", { hasText: "1 row below" }).waitFor();
  await eventually("the button scrolls", async () => (await isInView("rank 1")) || page.click("#below", { timeout: 500 }).catch(() => false));
}

export async function narrow() {
  await page.locator(".finding").first().click();
  await tab("Functions");
  for (const width of [1000, 700, 400]) {
    await page.setViewportSize({ width, height: 800 });
    await page.locator("#panel[aria-busy=false] td").first().waitFor();
    await eventually(`nothing is cut off at ${width} px`, () => page.evaluate(() => {
      const parts = [...document.querySelectorAll("html, header, .bar, #status, #panel td:not(:first-child), #times td:not(:first-child)")];
      return parts.every((part) => part.scrollWidth <= part.clientWidth + 1);
    }));
  }
}
