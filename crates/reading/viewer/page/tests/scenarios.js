// Usage: node scenarios.js BROWSER SCENARIO[,SCENARIO...] ADDRESS. `crates/cli/tests/measure/view/page.rs` makes the runs.

import * as answers from "./answers.js";
import { address, close, open, page, scenario } from "./driver.js";
import * as exploring from "./exploring.js";
import * as outages from "./outages.js";

try {
  for (const name of scenario.split(",")) {
    await page.goto("about:blank");
    if (name !== "report") await open(address);
    await { ...answers, ...exploring, ...outages }[name]();
  }
} finally {
  await close();
}
