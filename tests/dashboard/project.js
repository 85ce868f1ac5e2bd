// A real repository in a temporary folder, and the real binary, $PLATY, to run on it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const BINARY = resolve(process.env.PLATY ?? "build/bin/platy");
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

/** A scripted agent that makes a file named for its item. */
export const WRITE_OWN_FILE = 'echo "$PLATY_ITEM_ID" > "$PLATY_ITEM_ID.txt"';

/**
 * Shell that says that it has got here, and waits for the test to let it go on.
 * @param {string} name
 */
export const pauseAt = (name) =>
  `touch "$SCRATCH/${name}.here"; until [ -e "$SCRATCH/${name}.go" ]; do sleep 0.05; done`;

/**
 * Shell with which a scripted agent says how it ended.
 * @param {string} status
 * @param {string} summary
 */
export const report = (status, summary) => `echo '${JSON.stringify({ status, summary })}' > "$PLATY_RESULT"`;

/**
 * @template Value
 * @param {string} what
 * @param {() => Value | Promise<Value>} look
 * @returns {Promise<NonNullable<Value>>}
 */
export async function waitUntil(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const value = await look();
    if (value) return value;
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** Everything runs with a private HOME, and nothing else of the caller's environment but PATH. */
export class Project {
  #base = mkdtempSync(join(tmpdir(), "platy-test-"));
  /** @type {import("node:child_process").ChildProcess[]} */
  #children = [];
  scratch = join(this.#base, "scratch");
  /** @type {Record<string, string | undefined>} */
  env = { PATH: process.env.PATH, HOME: this.#base, SCRATCH: this.scratch, GIT_CONFIG_NOSYSTEM: "1" };

  constructor(folder = "project") {
    /** @type {string} */
    this.root = join(this.#base, folder);
    mkdirSync(this.scratch);
    writeFileSync(join(this.#base, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    this.write("README.md", "one\n");
    this.sh("git init -q -b main");
  }

  /**
   * One that is removed after the test.
   * @param {import("node:test").TestContext} test
   */
  static for(test) {
    const project = new Project();
    test.after(() => project.remove());
    return project;
  }

  remove() {
    for (const child of this.#children) child.kill();
    this.platy("stop");
    rmSync(this.#base, { recursive: true, force: true, maxRetries: 5 });
  }

  /**
   * @param {string} path
   * @param {string} text
   */
  write(path, text) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  /**
   * @param {string} id
   * @param {object} [fields] More front matter.
   */
  addItem(id, fields = {}) {
    const all = { id, title: `Do ${id}`, priority: "P1", type: "feature", area: "core", epic: "general", ...fields };
    const front = Object.entries(all).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
    const body = "## Goal\n\nDo it.\n\n## Implementation Contract\n\nBe brief.\n\n## Acceptance\n\n- It is done.\n";
    this.write(`backlog/items/${id}.md`, `---\n${front.join("")}---\n\n${body}`);
  }

  /**
   * Writes platy.yaml with a shell script as the agent, and commits.
   * @param {string} script
   * @param {object} [run] Further keys of `run`.
   * @param {object} [agent] Further keys of the agent.
   */
  configure(script = WRITE_OWN_FILE, run = {}, agent = {}) {
    const agents = { scripted: { command: ["sh", "-ec", script], ...agent } };
    const usual = { agent: "scripted", agents, verify: "true", sandbox_writable: this.scratch };
    this.write("platy.yaml", JSON.stringify({ backlog: { id_prefix: "T" }, run: { ...usual, ...run } }));
    this.sh("git add platy.yaml README.md && git commit --allow-empty -qm Configure");
  }

  /** @param {string} script */
  sh(script) {
    return execFileSync("sh", ["-ec", script], { cwd: this.root, env: this.env, encoding: "utf8" }).trim();
  }

  /**
   * Must succeed. Returns its output.
   * @param {string[]} words
   */
  platy(...words) {
    return execFileSync(BINARY, words, { cwd: this.root, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** @param {string[]} words */
  start(...words) {
    const child = spawn(BINARY, words, { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.#children.push(child);
    const running = { child, output: "", exited: once(child, "close").then(([status]) => status) };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (running.output += text));
    return running;
  }

  /**
   * Starts a coordinator in the foreground, and returns the origin of its HTTP server.
   * @param {string[]} flags
   */
  async serve(address = "127.0.0.1:0", ...flags) {
    const coordinator = this.start("coordinator", "--http", address, ...flags);
    return (await waitUntil("the coordinator serves", () => /(https?:\/\/\S+:\d+)\s/.exec(coordinator.output)))[1];
  }

  /**
   * A join string.
   * @param {string} role
   */
  invite(role) {
    return this.platy("invite", "--role", role, "--name", role, "--address", "127.0.0.1:1");
  }

  /** The address of the page, with an operator's token. */
  ui() {
    return this.platy("ui", "--print-url");
  }

  /** @param {string} id */
  why(id) {
    return JSON.parse(this.platy("why", id, "--json"));
  }

  /** The items that main's trailers close, by id. */
  closed() {
    return this.sh("git log --format=%B main | sed -n 's/^Platypus-Closes: //p' | sort").split("\n").filter(Boolean);
  }

  /** @param {string} name */
  awaitPause(name) {
    return waitUntil(`the pause ${name}`, () => existsSync(join(this.scratch, `${name}.here`)));
  }

  /** @param {string} name */
  resume(name) {
    writeFileSync(join(this.scratch, `${name}.go`), "");
  }
}
