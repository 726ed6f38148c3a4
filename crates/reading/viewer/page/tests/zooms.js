// Usage: node zooms.js SKEWLINE RUN. Prints what opening the run and zooming in it cost, as JSON.
// Times run until the browser has drawn the picture, but the browser is started beforehand.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { launch } from "./browser.js";

const [, , skewline, run] = process.argv;
const { page, close } = await launch();
await page.setContent("<canvas></canvas>Warm");

/** From the whole run down to microseconds, each at another place. Runs in the page. */
async function zooms(passes) {
  const canvas = document.getElementById("tracks");
  const end = Number(canvas.dataset.shows.split("-")[1]);
  const times = [];
  const show = (from, to) =>
    new Promise((resolve) => {
      const observer = new globalThis.MutationObserver(() => {
        if (canvas.dataset.shows !== `${from}-${to}`) return;
        observer.disconnect();
        // Reading a pixel makes the browser finish its drawing.
        resolve(canvas.getContext("2d").getImageData(0, 0, 1, 1));
      });
      observer.observe(canvas, { attributeFilter: ["data-shows"] });
      document.location.hash = `from=${from}&to=${to}`;
    });
  for (let pass = 0; pass < passes; pass++) {
    for (let length = end - 1; length > 1000; length = Math.floor(length / 3)) {
      const from = Math.floor(((times.length * 0.618) % 1) * (end - length));
      const start = performance.now();
      await show(from, from + length);
      times.push(performance.now() - start);
    }
  }
  await show(0, end);
  return times;
}

const start = performance.now();
const server = spawn(skewline, ["view", run, "--no-open"], { stdio: ["ignore", "pipe", "ignore"] });
try {
  const [address] = await once(server.stdout, "data");
  const address_ms = performance.now() - start;
  await page.goto(String(address).trim());
  await page.waitForSelector("#tracks[data-shows]");
  const first_ms = performance.now() - start;
  const isIndexed = (await page.getAttribute("body", "data-indexed")) === "true";
  const early_ms = isIndexed ? [] : await page.evaluate(zooms, 1);
  await page.waitForSelector("body[data-indexed=true]");
  const indexed_ms = performance.now() - start;
  const zooms_ms = await page.evaluate(zooms, 2);
  const query = `${new URL(page.url()).search}&from=0&to=${Number.MAX_SAFE_INTEGER}`;
  const profile = await page.evaluate(async (query) => (await globalThis.fetch(`api/profile${query}`)).json(), query);
  const calls = profile.functions.reduce((sum, row) => sum + row.calls, 0);
  const peak_kb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]);
  console.log(JSON.stringify({ address_ms, first_ms, early_ms, indexed_ms, zooms_ms, calls, peak_kb }));
} finally {
  await close().finally(() => server.kill());
}
