import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["end2end/test-results"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { files: ["public/*.js"], languageOptions: { globals: { addEventListener: "readonly", document: "readonly", location: "readonly" } } },
  {
    files: ["**/*.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/no-floating-promises": "error",
      // Playwright reads a fixture's dependencies from this pattern.
      "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }],
    },
  },
];
