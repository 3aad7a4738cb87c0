const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  { ignores: ["target"] },
  {
    files: ["crates/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { ...js.configs.recommended.rules, eqeqeq: "error", "prefer-const": "error" },
  },
];
