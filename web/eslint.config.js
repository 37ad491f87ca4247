// For all the JavaScript in the repository: `npm run lint` starts at its root.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "web/src/binding.js"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["**/*.mjs", "**/test/**", "tests/**", "web/src/node.js"],
    languageOptions: { globals: globals.node },
  },
];
