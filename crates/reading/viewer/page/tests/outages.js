// A tunnel that stalls, is cut and comes back, and a server that has another token.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { address, eventually, open, page, problems, range, tab, until } from "./driver.js";

/** Passes connections on to the server while it is `open`, holds them while `stalled`, and ends them while `cut`. */
async function startRelay() {
  const sockets = new Set();
  let mode = "open";
  const server = createServer((near) => {
    if (mode === "cut") return near.destroy();
    const ends = mode === "open" ? [near, connect(Number(new URL(address).port), "127.0.0.1")] : [near];
    for (const end of ends) sockets.add(end.on("error", () => end.destroy()).on("close", () => ends.forEach((it) => it.destroy())));
    if (mode === "open") near.pipe(ends[1]).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const set = (next) => {
    mode = next;
    for (const socket of next === "open" ? [] : sockets) socket[next === "cut" ? "destroy" : "unpipe"]();
  };
  return { set, port: server.address().port };
}

export async function outage() {
  const relay = await startRelay();
  const tunnelled = Object.assign(new URL(address), { port: relay.port });
  await open(tunnelled.href);
  await tab("Functions");
  const cell = page.locator("#panel td").nth(1);
  await cell.waitFor();
  for (const trouble of ["stalled", "cut"]) {
    const [before, numbers] = [await range(), await page.textContent("#panel")];
    relay.set(trouble);
    await page.keyboard.press("w");
    await cell.waitFor({ state: "hidden" });
    await page.locator("#status", { hasText: "Waiting for the server" }).waitFor();
    await page.locator("#outage", { hasText: "does not answer" }).waitFor();
    relay.set("open");
    await page.locator("#outage").waitFor({ state: "hidden" });
    await until("the zoom arrives by itself", (now) => now.length < before.length);
    await page.locator("#panel[aria-busy=false] td").first().waitFor();
    assert.notEqual(await page.textContent("#panel"), numbers);
  }

  const shown = await range();
  await page.goto(page.url().replace(/token=\w+/, "token=0ld"));
  await page.locator("#outage", { hasText: "lacks the token" }).waitFor();
  await page.fill("#address", ` ${address} `);
  await page.keyboard.press("Enter");
  await eventually("the view is back", () => range().then((now) => now.from === shown.from && now.to === shown.to, () => false));
  assert.equal(new URL(page.url()).port, String(relay.port));
  await page.locator("#tabs [aria-current=true]", { hasText: "Functions" }).waitFor();
  await page.goto(page.url().replace(/token=\w+/, "token=0ld"));
  await page.locator("body[data-indexed=true] #tracks[data-shows]").waitFor();
  await page.goto("about:blank");
  relay.set("cut");
  // The browser logs each request that has failed.
  problems.splice(0, Infinity, ...problems.filter((text) => !text.startsWith("Failed to load resource")));
}
