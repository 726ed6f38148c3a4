// The page of the scenario that is played, and how the tests look at it.

import assert from "node:assert/strict";
import { launch } from "./browser.js";

export const [, , browser, scenario, address] = process.argv;
export const { page, problems, close } = await launch(browser);
export const tracks = page.locator("#tracks");

export async function open(address) {
  await page.goto(address);
  await page.locator("body[data-indexed=true] #tracks[data-shows]").waitFor();
}

/** Waits for the first result that is not false. */
export async function eventually(what, look) {
  for (const start = performance.now(); performance.now() - start < 90_000; await page.waitForTimeout(20)) {
    const seen = await look();
    if (seen) return seen;
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** The range of the last picture that has arrived. */
export async function range() {
  const [from, to] = (await tracks.getAttribute("data-shows")).split("-").map(Number);
  return { from, to, length: to - from };
}

/** Waits for the first picture whose range satisfies `isReached`. */
export function until(what, isReached) {
  return eventually(what, async () => [await range()].find(isReached));
}

export function tab(name) {
  return page.locator("#tabs").getByText(name, { exact: true }).click();
}

/** Whether the timeline has a row of that name, scrolled so that its top shows. */
export function isInView(label) {
  return page.evaluate((label) => {
    const name = [...document.querySelectorAll("#names span")].find((name) => name.textContent === label);
    const [own, all] = [name, document.getElementById("scroller")].map((part) => part?.getBoundingClientRect());
    return own !== undefined && own.top >= all.top && own.bottom <= all.bottom;
  }, label);
}
