// A real Gitea on loopback. `bot` is Platy's user; it and `mate` may write, and `stranger` may not.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import process from "node:process";

import { until } from "./project.js";

const nobody = 65534;

async function freePort() {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

export class GiteaServer {
  tokens = {};
  #repositories = 0;

  async start() {
    this.home = fs.mkdtempSync(path.join(os.tmpdir(), "platy-gitea-"));
    const port = await freePort();
    this.url = `http://127.0.0.1:${port}`;
    fs.writeFileSync(
      `${this.home}/app.ini`,
      `WORK_PATH=${this.home}\n[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nDISABLE_SSH=true\nOFFLINE_MODE=true\n` +
        "[database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=20000\n" +
        "[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n",
    );
    const how = { cwd: this.home, env: { PATH: process.env.PATH, HOME: this.home }, encoding: "utf8" };
    // Gitea refuses to run as root, and another user may not be let into the folder that holds it.
    const program = `${this.home}/gitea`;
    fs.copyFileSync(process.env.GITEA ?? assert.fail("set GITEA, or use `make check-forge`"), program);
    if (process.getuid() === 0) {
      for (const file of [this.home, `${this.home}/app.ini`]) fs.chownSync(file, nobody, nobody);
      Object.assign(how, { uid: nobody, gid: nobody });
    }
    const config = ["-c", `${this.home}/app.ini`];
    const gitea = (words) => execFileSync(program, [...config, ...words.split(" ")], how).trim();
    gitea("migrate");
    for (const user of ["team", "bot", "mate", "stranger"]) {
      const created = gitea(
        `admin user create --username ${user} --password made-up-123 --email ${user}@example.com ` +
          "--must-change-password=false --access-token",
      );
      this.tokens[user] = /[0-9a-f]{40}/.exec(created)[0];
    }
    this.process = spawn(program, [...config, "web"], { ...how, stdio: "ignore" });
    await until("Gitea to start", () => this.call("team", "GET", "/version").catch(() => false));
  }

  async stop() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  async call(user, method, address, body) {
    const reply = await fetch(`${this.url}/api/v1${address}`, {
      method,
      headers: { authorization: `token ${this.tokens[user]}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    assert.ok(reply.ok, `${method} ${address}: ${reply.status} ${text}`);
    return text ? JSON.parse(text) : {};
  }

  async newRepository() {
    const name = `shop${++this.#repositories}`;
    await this.call("team", "POST", "/user/repos", { name, default_branch: "main" });
    const repository = new GiteaRepository(this, `team/${name}`);
    for (const user of ["bot", "mate"]) await repository.call("PUT", `/collaborators/${user}`, { permission: "write" });
    return repository;
  }
}

class GiteaRepository {
  #labels = new Map();

  constructor(server, name) {
    this.call = (method, address, body, user = "team") => server.call(user, method, `/repos/${name}${address}`, body);
    this.tokens = server.tokens;
    this.config = { kind: "gitea", url: server.url, repository: name };
    this.remote = `${server.url}/${name}.git`;
    this.env = { GITEA_TOKEN: server.tokens.bot };
  }

  async protect() {
    await until("Gitea to see the push", () => this.call("GET", "/pulls").catch(() => false));
    await this.call("POST", "/branch_protections", {
      rule_name: "main",
      enable_status_check: true,
      status_check_contexts: ["ci"],
      enable_push: true,
      enable_push_whitelist: true,
      push_whitelist_usernames: ["team"],
    });
  }

  // The prefix with which a script's git may push to main.
  get asOwner() {
    return `GITEA_TOKEN=${this.tokens.team}`;
  }

  async pulls() {
    const pulls = await this.call("GET", "/pulls?state=all&sort=oldest");
    return pulls.map(({ number, merged, state, head, base, title, body }) => ({
      ...{ number, title, body, state: merged ? "merged" : state },
      ...{ branch: head.label, head: head.sha, base: base.label },
    }));
  }

  setCheck(commit, complaint) {
    const state = complaint ? "failure" : "success";
    return this.call("POST", `/statuses/${commit}`, { context: "ci", state, description: complaint ?? "" });
  }

  // A squash has nothing but the title for its message.
  merge(number, method) {
    const merge = () => this.call("POST", `/pulls/${number}/merge`, { Do: method });
    return until(`#${number} to be mergeable`, () => merge().catch(() => false));
  }

  close(number) {
    return this.call("PATCH", `/pulls/${number}`, { state: "closed" });
  }

  requestChanges(number, user, body, { file, text }) {
    const review = { event: "REQUEST_CHANGES", body, comments: [{ path: file, body: text, new_position: 1 }] };
    return this.call("POST", `/pulls/${number}/reviews`, review, user);
  }

  approve(number, user) {
    return this.call("POST", `/pulls/${number}/reviews`, { event: "APPROVED" }, user);
  }

  async addIssue({ title, body = "", labels = [], author = "mate" }) {
    const { number } = await this.call("POST", "/issues", { title, body }, author);
    for (const name of labels.filter((label) => !this.#labels.has(label))) {
      this.#labels.set(name, (await this.call("POST", "/labels", { name, color: "#00aa00" })).id);
    }
    await this.call("PUT", `/issues/${number}/labels`, { labels: labels.map((name) => this.#labels.get(name)) });
  }

  editIssue(number, body) {
    return this.call("PATCH", `/issues/${number}`, { body });
  }

  block(number, blocker) {
    const [owner, repo] = this.config.repository.split("/");
    return this.call("POST", `/issues/${number}/dependencies`, { owner, repo, index: blocker });
  }

  async openIssues() {
    return (await this.call("GET", "/issues?type=issues")).map((issue) => issue.number).sort();
  }

  async comments(number) {
    return (await this.call("GET", `/issues/${number}/comments`)).map((comment) => comment.body);
  }

  end() {}
}
