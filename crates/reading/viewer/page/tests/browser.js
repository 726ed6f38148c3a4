// Opens the page in a headless browser, for the tests and the benchmark.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium, firefox } from "playwright-core";

/** A fresh profile would otherwise look for updates and portals. */
const OFFLINE = { "network.proxy.type": 1, "network.proxy.http": "127.0.0.1", "network.proxy.http_port": 1, "network.proxy.ssl": "127.0.0.1", "network.proxy.ssl_port": 1 };
const BROWSERS = {
  chromium: [chromium, { args: ["--disable-gpu", "--disable-quic"] }],
  "firefox-esr": [firefox, { channel: "moz-firefox", firefoxUserPrefs: OFFLINE }],
};

// playwright-core 1.65 sends a command, for emulating media, that Firefox 153 does not know.

/** `close` fails if the page has logged an error, or has asked another host for anything. */
export async function launch(name = "chromium") {
  const executablePath = process.env.PATH.split(":").map((folder) => `${folder}/${name}`).find(existsSync);
  assert.ok(executablePath, `${name} is missing; \`./dev test\` installs it`);
  const [kind, options] = BROWSERS[name];
  const browser = await kind.launch({ executablePath, ...options });
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  page.setDefaultTimeout(90_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => /^(http:\/\/127\.0\.0\.1:|data:|file:|about:)/.test(request.url()) || problems.push(request.url()));
  const close = async () => {
    await browser.close();
    assert.deepEqual(problems, []);
  };
  return { page, problems, close };
}
