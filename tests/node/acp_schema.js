// Usage: acp_schema.js COMMAND...
//
// Passes stdin on to the command, and checks each line against the official schema of the Agent
// Client Protocol, as a message from a client. The first that breaks it ends both, with status 1.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { URL } from "node:url";
import { Ajv2020 } from "ajv/dist/2020.js";

const path = new URL("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json", import.meta.url);
const schema = JSON.parse(readFileSync(path, "utf8"));
const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false }).addSchema(schema, "acp");

/**
 * The schema lets a message carry anything, for the sake of extensions. So its content is also
 * checked against the type of its own method. The only result that Platy sends is a permission.
 * @param {any} message
 * @returns {string | undefined}
 */
function mistakeIn(message) {
  const ofMethod = Object.entries(schema.$defs).find(
    ([name, type]) => type["x-side"] === "agent" && type["x-method"] === message.method && !name.endsWith("Response"),
  )?.[0];
  const [type, content] = message.method
    ? [ofMethod, message.params]
    : message.error
      ? ["Error", message.error]
      : ["RequestPermissionResponse", message.result];
  if (!type) return "an agent has no such method";
  if (type.endsWith("Notification") === "id" in message) return "only a notification lacks an id";
  const client = schema.anyOf.findIndex((/** @type {any} */ side) => side.title === "Client");
  const valid = ajv.validate(`acp#/anyOf/${client}`, message) && ajv.validate(`acp#/$defs/${type}`, content);
  return valid ? undefined : ajv.errorsText();
}

const [command, ...commandArguments] = process.argv.slice(2);
const agent = spawn(command, commandArguments, { stdio: ["pipe", "inherit", "inherit"] });
agent.on("exit", (status) => process.exit(status ?? 1));
for await (const line of createInterface({ input: process.stdin })) {
  const mistake = mistakeIn(JSON.parse(line));
  if (mistake) {
    console.error(`error: this breaks the protocol (${mistake}): ${line}`);
    agent.kill();
    process.exit(1);
  }
  agent.stdin.write(`${line}\n`);
}
agent.stdin.end();
