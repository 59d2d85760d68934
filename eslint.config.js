import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "web/vendor/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["web/*.js"], languageOptions: { sourceType: "script" } },
  { files: ["tests/browser/**"], languageOptions: { globals: globals.node } },
];
