#!/usr/bin/env node
// A stand-in for the command of @platformos/platformos-check-node, which cannot be installed where
// these tests run. It has that command's interface and three toy rules. Given a root, it exits 0
// and prints three JSON documents: the offenses, the configuration and the files.
import fs from "node:fs";
import path from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

const root = process.argv[2];
const app = path.join(root, "app");
const files = fs
  .readdirSync(app, { recursive: true, encoding: "utf8" })
  .filter((name) => /\.(liquid|graphql|yml)$/.test(name))
  .map((name) => path.join(app, name));

/** @type {{check: string, severity: number, pattern: RegExp, fine: (name: string) => boolean}[]} */
const rules = [
  {
    check: "MissingPartial",
    severity: 0,
    pattern: /(?<=render ')[^']+/g,
    fine: (name) => fs.existsSync(path.join(app, "views/partials", `${name}.liquid`)),
  },
  {
    check: "MissingAsset",
    severity: 0,
    pattern: /[^']+(?=' \| asset_url)/g,
    fine: (name) => fs.existsSync(path.join(app, "assets", name)),
  },
  { check: "DeprecatedTag", severity: 1, pattern: /(?<={% )include/g, fine: () => false },
];

/**
 * @param {string} text
 * @param {number} index
 * @returns {{index: number, line: number, character: number}}
 */
function position(text, index) {
  const lines = text.slice(0, index).split("\n");
  return { index, line: lines.length - 1, character: lines[lines.length - 1].length };
}

const offenses = files.flatMap((file) => {
  const text = fs.readFileSync(file, "utf8");
  return rules.flatMap(({ check, severity, pattern, fine }) =>
    [...text.matchAll(pattern)]
      .filter((match) => !fine(match[0]))
      .map((match) => ({
        type: "LiquidHtml",
        check,
        message: `'${match[0]}' cannot be used`,
        uri: pathToFileURL(file).href,
        severity,
        start: position(text, match.index),
        end: position(text, match.index + match[0].length),
      })),
  );
});

const uris = files.map((file) => pathToFileURL(file).href);
for (const document of [offenses, { rootUri: pathToFileURL(root).href }, uris]) {
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}
