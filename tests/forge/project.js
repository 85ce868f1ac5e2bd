// A git repository in a temporary folder, its forge, and the real `platy` to run on it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

const platy = path.resolve(process.env.PLATY ?? "build/bin/platy");

// A scripted agent: it counts its run, keeps its brief, and makes a file named for its item.
export const writeOwnFile =
  'echo $PLATY_ITEM_ID >> "$SCRATCH/ran"; cat > "$SCRATCH/brief"; echo $PLATY_ITEM_ID > $PLATY_ITEM_ID.txt';

export async function until(what, condition) {
  for (const deadline = Date.now() + 150_000; Date.now() < deadline; await sleep(200)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`timed out waiting for ${what}`);
}

export class Project {
  #children = new Set();
  #checking = false;

  // It ends with the test. `forge` may be null.
  constructor(test, forge) {
    this.base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "platy-forge-")));
    this.forge = forge;
    this.root = `${this.base}/project`;
    this.scratch = `${this.base}/scratch`;
    for (const folder of [this.root, this.scratch, `${this.base}/home`]) fs.mkdirSync(folder);
    this.env = { PATH: process.env.PATH, HOME: `${this.base}/home`, SCRATCH: this.scratch, ...forge?.env };
    fs.writeFileSync(
      `${this.base}/home/.gitconfig`,
      "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n" +
        '[credential]\nhelper = "!f() { echo username=bot; echo password=$GITEA_TOKEN; }; f"\n',
    );
    this.sh("git init -q -b main; echo one > README.md");
    test.after(() => this.#end());
  }

  sh(script, cwd = this.root) {
    return execFileSync("sh", ["-ec", script], { cwd, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  write(name, text) {
    fs.mkdirSync(path.dirname(`${this.root}/${name}`), { recursive: true });
    fs.writeFileSync(`${this.root}/${name}`, text);
  }

  read(name) {
    return fs.readFileSync(`${this.root}/${name}`, "utf8");
  }

  note(name) {
    return fs.existsSync(`${this.scratch}/${name}`) ? fs.readFileSync(`${this.scratch}/${name}`, "utf8") : "";
  }

  // The items whose agent has run, in order and with repeats.
  get ran() {
    return this.note("ran").split("\n").filter(Boolean);
  }

  item(number, { after = [], title = `Step ${number}`, extra = "", goal = `Reach goal ${number}.` } = {}) {
    const id = `T-00${number}`;
    this.write(
      `backlog/items/${id}.md`,
      `---\nid: ${id}\ntitle: ${JSON.stringify(title)}\npriority: P1\ntype: feature\narea: core\nepic: general\n` +
        `depends_on: [${after.map((other) => `T-00${other}`)}]\n${extra}---\n\n## Goal\n\n${goal}\n\n` +
        "## Implementation Contract\n\nKeep it small.\n\n## Acceptance\n\n- It works.\n",
    );
  }

  // Writes platy.yaml, commits, pushes, and protects main with the required check `ci`.
  async configure({ agent = writeOwnFile, forge = {}, run = {} } = {}) {
    const config = {
      backlog: { id_prefix: "T" },
      run: {
        agent: "script",
        agents: { script: { command: ["sh", "-ec", agent] } },
        verify: ["test ! -e broken"],
        sandbox_writable: [this.scratch],
        ...(this.forge && { remote: "origin", land: "pull_request" }),
        ...run,
      },
      ...(this.forge && { forge: { ...this.forge.config, ...forge } }),
    };
    this.write("platy.yaml", JSON.stringify(config, null, 1));
    this.sh("git add -A; git commit -qm 'Set up'");
    if (!this.forge) return;
    this.sh(`git remote add origin ${this.forge.remote}; git push -qu origin main`);
    this.sh(`git clone -q ${this.forge.remote} ../mate`);
    await this.forge.protect();
  }

  // Runs a script in a team mate's clone, after a fetch.
  asMate(script) {
    return this.sh(`git fetch -qp; ${script}`, `${this.base}/mate`);
  }

  filesOf(commit) {
    return this.asMate(`git ls-tree --name-only ${commit}`).split("\n");
  }

  // Gives each new head the check `ci`. `verdict` returns a complaint, or nothing for a pass.
  actAsCi(verdict = () => null) {
    this.#checking = true;
    const seen = new Set();
    const check = (head) => this.forge.setCheck(head, verdict(head));
    this.forge.onRerun = check;
    this.checked = (async () => {
      for (; this.#checking; await sleep(300)) {
        for (const { state, head } of await this.forge.pulls()) {
          if (state === "open" && !seen.has(head) && seen.add(head)) await check(head);
        }
      }
    })();
  }

  async pullOf(id) {
    return (await this.forge.pulls()).findLast((pull) => pull.branch === `platy/${id}`);
  }

  // The promise has the exit status and all output. Its `output()` is the output so far.
  platy(...args) {
    const child = spawn(platy, args, { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.#children.add(child);
    let [out, err] = ["", ""];
    child.stdout.on("data", (data) => (out += data));
    child.stderr.on("data", (data) => (err += data));
    const done = new Promise((resolve) => child.on("close", (status) => resolve({ status, out, err })));
    return Object.assign(done, { child, output: () => out + err });
  }

  async expect(status, ...args) {
    const done = await this.platy(...args);
    assert.equal(done.status, status, done.out + done.err);
    return done.out + done.err;
  }

  async json(status, ...args) {
    const done = await this.platy(...args, "--json");
    assert.equal(done.status, status, done.out + done.err);
    return JSON.parse(done.out);
  }

  // Kills every process that was started for this project, which its $SCRATCH tells.
  kill() {
    for (const child of this.#children) child.kill("SIGKILL");
    for (const pid of fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
      try {
        const variables = fs.readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
        if (variables.includes(`SCRATCH=${this.scratch}`)) process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has ended, or is another user's.
      }
    }
  }

  async #end() {
    this.#checking = false;
    this.kill();
    await this.checked;
    await this.forge?.end();
    fs.rmSync(this.base, { recursive: true, force: true, maxRetries: 5 });
  }
}
