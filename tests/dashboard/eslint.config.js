// Run from the top of the source, so that it covers the page too. tsc finds undefined names.
import js from "@eslint/js";

const AS_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...AS_MARKUP.map((property) => ({ property, message: "Text must stay text." })),
      ],
      "no-undef": "off",
      "prefer-const": "error",
    },
  },
];
