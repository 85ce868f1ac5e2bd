// What the tests of the page do with it. The tests of one file share a browser.
import assert from "node:assert/strict";
import { after } from "node:test";

import { launch, visit } from "./browser.js";

/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/**
 * A page that must end the test without a fault.
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {BrowserContextOptions} [options]
 */
export async function open(t, url, options) {
  const { page, faults } = await visit(browser, url, options);
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/**
 * @param {Page | Locator} within
 * @param {string | RegExp} text
 */
export async function see(within, text) {
  const found = within.getByText(text).filter({ visible: true }).first();
  try {
    await found.waitFor();
  } catch (error) {
    const shown = await found.page().locator("body").innerText();
    assert.fail(`${error}\nThe page says: ${shown.replace(/\s*\n\s*/g, " | ")}`);
  }
}

/**
 * @param {Page | Locator} within
 * @param {string} name
 */
export const press = (within, name) => within.getByRole("button", { name }).click();
/**
 * @param {Page} page
 * @param {string} name
 */
export const card = (page, name) => page.getByRole("region", { name });
/**
 * @param {Page} page
 * @param {string} name
 * @param {string} value
 */
export const seeTile = (page, name, value) =>
  page.getByRole("group", { name }).getByText(value, { exact: true }).waitFor();

/**
 * The sheet that shows an item.
 * @param {Page} page
 */
export const sheetOf = (page) => page.locator("#detail");

/**
 * Presses a button that asks for more, fills that in, and submits it.
 * @param {Page} page
 * @param {string} button
 * @param {Record<string, string>} fields
 * @param {string} verb
 */
export async function submit(page, button, fields, verb) {
  await page.getByRole("button", { name: button, exact: true }).click();
  const form = page.locator("dialog.form");
  for (const [name, text] of Object.entries(fields)) await form.getByLabel(name, { exact: true }).fill(text);
  await press(form, verb);
  return form;
}
