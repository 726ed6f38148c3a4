// Opens the page in headless Chromium, for the tests and the benchmark.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";

export async function launch() {
  const folders = process.env.PATH.split(":");
  const executablePath = folders.map((folder) => `${folder}/chromium`).find(existsSync);
  assert.ok(executablePath, "chromium is missing; `./dev test` installs it");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  page.setDefaultTimeout(90_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => /^(http:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || problems.push(request.url()));
  const close = async () => {
    await browser.close();
    assert.deepEqual(problems, []);
  };
  return { page, close };
}
