// The linter's rules for all of the repository's JavaScript. `npm run lint` applies them.

import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error", "prefer-const": "error" } },
    { files: ["tool/show/tests/*.js"], languageOptions: { globals: globals.node } },
    { files: ["book/theme/*.js"], languageOptions: { sourceType: "script", globals: { hljs: "readonly" } } },
];
