import js from "@eslint/js";
import ts from "typescript-eslint";

// Names come from the measured program, so nothing may parse text as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];
const globals = ["process", "console", "document", "performance", "URL", "URLSearchParams"];

export default ts.config(
  { ignores: ["dist"] },
  js.configs.recommended,
  {
    files: ["src/**"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))] },
  },
  {
    files: ["tests/**"],
    languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "readonly"])) },
  },
);
