// What the fakes of GitHub and GitLab share: a bare repository, pull requests, checks and issues.
// A subclass gives the routes. `bot` is Platy's user; it and `mate` may write.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import process from "node:process";

export const users = { bot: 1, mate: 2, stranger: 3 };
// Far fewer than are asked for, so that every list has pages.
const pageSize = 2;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class FakeForge {
  token = "made-up-token-0123456789";
  asOwner = "OWNER=1";
  allPulls = [];
  allIssues = [];
  // By commit.
  checks = new Map();
  // "METHOD /path" of each request, and what was wrong with any.
  requests = [];
  mistakes = [];
  // May answer a request in the fake's place, by returning true.
  intercept = () => false;
  #lastId = 100;

  async start() {
    this.remote = fs.mkdtempSync(path.join(os.tmpdir(), "platy-fake-"));
    this.git("init", "-q", "--bare", "-b", "main");
    this.server = http.createServer((request, response) => this.#serve(request, response)).listen(0, "127.0.0.1");
    await once(this.server, "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  end() {
    this.server.closeAllConnections();
    this.server.close();
    fs.rmSync(this.remote, { recursive: true, force: true, maxRetries: 5 });
    assert.deepEqual(this.mistakes, []);
  }

  git(...args) {
    const identity = ["-c", "user.name=Forge", "-c", "user.email=forge@example.com"];
    const how = { cwd: this.remote, env: { PATH: process.env.PATH }, encoding: "utf8", stdio: "pipe" };
    return execFileSync("git", [...identity, ...args], how).trim();
  }

  nextId() {
    return ++this.#lastId;
  }

  touch(pull) {
    pull.updated = new Date(Date.UTC(2030, 0, 1, 0, 0, this.nextId())).toISOString();
  }

  // Brings the heads of open pull requests up to date with their branches.
  refresh() {
    const lines = this.git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads");
    this.tips = new Map(lines.split("\n").map((line) => line.split(" ")));
    for (const pull of this.allPulls) {
      const head = this.tips.get(pull.branch);
      if (pull.state === "open" && head && head !== pull.head) this.touch(Object.assign(pull, { head }));
    }
  }

  pull(number) {
    return this.allPulls.find((pull) => pull.number === Number(number)) ?? this.missing();
  }

  issue(number) {
    return this.allIssues.find((issue) => issue.number === Number(number)) ?? this.missing();
  }

  missing() {
    throw new Refusal(404, "Not Found");
  }

  openPull({ branch, base, title, body }) {
    if (!this.tips.has(branch) || !this.tips.has(base)) throw new Refusal(422, "no such branch");
    if (this.allPulls.some((pull) => pull.branch === branch && pull.state === "open")) {
      this.mistakes.push(`a second pull request from ${branch}`);
      throw new Refusal(422, "A pull request already exists");
    }
    const number = this.allIssues.length + this.allPulls.length + 1;
    this.allPulls.push({ number, branch, base, title, body, state: "open", reviews: [] });
    this.refresh();
    return this.allPulls.at(-1);
  }

  editPull(number, edit) {
    const pull = this.pull(number);
    for (const [key, value] of Object.entries(edit)) pull[key] = value ?? pull[key];
    this.touch(pull);
    return pull;
  }

  // As a forge's own call would: the head is compared, and the base is not.
  mergeChecked(number, head, method, message) {
    const pull = this.pull(number);
    if (pull.head !== head) throw new Refusal(409, "Head branch was modified");
    if (this.checks.get(head)?.complaint !== null) throw new Refusal(405, "Required status check is expected");
    this.beforeMerge?.();
    this.merge(number, method, message);
    return pull;
  }

  // The rest is what tests call, as they do on a real Gitea.

  protect() {
    const hook = '#!/bin/sh\n[ "$1" != refs/heads/main ] || [ -n "$OWNER" ] || { echo "protected branch"; exit 1; }\n';
    fs.writeFileSync(`${this.remote}/hooks/update`, hook, { mode: 0o755 });
  }

  pulls() {
    this.refresh();
    return this.allPulls.map((pull) => ({ ...pull }));
  }

  setCheck(commit, complaint) {
    this.checks.set(commit, { id: this.nextId(), complaint: complaint ?? null });
  }

  rerun(id) {
    const [commit] = [...this.checks].find(([, check]) => check.id === Number(id)) ?? this.missing();
    this.onRerun(commit);
  }

  logOf(id) {
    const check = [...this.checks.values()].find((each) => each.id === Number(id)) ?? this.missing();
    return `\x1b[31mfirst line of the log\x1b[0m\n${check.complaint}\n`;
  }

  merge(number, method, message) {
    this.refresh();
    const pull = this.pull(number);
    const base = this.tips.get(pull.base);
    const tree = this.git("merge-tree", "--write-tree", base, pull.head);
    const parents = method === "merge" ? ["-p", base, "-p", pull.head] : ["-p", base];
    const text = method === "rebase" ? this.git("log", "-1", "--format=%B", pull.head) : (message ?? pull.title);
    pull.merged = this.git("commit-tree", tree, ...parents, "-m", text);
    this.git("update-ref", `refs/heads/${pull.base}`, pull.merged, base);
    this.editPull(number, { state: "merged" });
  }

  close(number) {
    this.editPull(number, { state: "closed" });
  }

  requestChanges(number, user, body, comment) {
    this.editPull(number, {}).reviews.push({ id: this.nextId(), user, body, comment });
  }

  approve(number, user) {
    this.editPull(number, {}).reviews.push({ id: this.nextId(), user, approves: true });
  }

  addIssue({ title, body = "", labels = [], author = "mate" }) {
    const number = this.allIssues.length + this.allPulls.length + 1;
    this.allIssues.push({ number, title, body, labels, author, open: true, blockers: [], comments: [] });
  }

  editIssue(number, body) {
    this.issue(number).body = body;
  }

  block(number, blocker) {
    this.issue(number).blockers.push(blocker);
  }

  openIssues() {
    return this.allIssues.filter((issue) => issue.open).map((issue) => issue.number);
  }

  comments(number) {
    return this.issue(number).comments.map((comment) => comment.body);
  }

  // One page of the entries, with the headers that lead to the next.
  page(entries, { url, headers }, size = pageSize) {
    const page = Number(url.searchParams.get("page") ?? 1);
    if (page * size < entries.length) Object.assign(headers, this.nextPageHeaders(new URL(url), page + 1));
    return entries.slice((page - 1) * size, page * size);
  }

  async #serve(request, response) {
    let text = "";
    for await (const data of request) text += data;
    const url = new URL(request.url, this.url);
    const address = url.pathname.slice(this.root.length);
    this.requests.push(`${request.method} ${address}`);
    if (this.intercept(request, response)) return;
    const call = { url, address, method: request.method, body: text && JSON.parse(text), status: 200, headers: {} };
    let reply;
    try {
      if (!this.isSignedIn(request.headers)) throw new Refusal(401, "Bad credentials");
      this.refresh();
      reply = this.#route(call);
    } catch (error) {
      if (!(error instanceof Refusal)) this.mistakes.push(`${request.method} ${request.url}: ${error.stack}`);
      [call.status, reply] = [error.status ?? 500, { message: error.message }];
    }
    const body = typeof reply === "string" ? reply : JSON.stringify(reply);
    if (request.method === "GET" && call.status === 200) {
      call.headers.etag = `W/"${createHash("sha1").update(body).digest("hex")}"`;
      if (request.headers["if-none-match"] === call.headers.etag) return response.writeHead(304, call.headers).end();
    }
    if (call.method !== "GET" && this.dropsReply?.(call)) return response.destroy();
    response.writeHead(call.status, call.headers).end(body);
  }

  #route(call) {
    for (const [route, handle] of Object.entries(this.routes)) {
      const pattern = new RegExp(`^${route.replace(/\{\w+\}/g, "([^/]+)")}$`);
      const match = pattern.exec(`${call.method} ${call.address}`);
      if (match) return this.answer(route, call, () => handle(call, ...match.slice(1).map(decodeURIComponent)));
    }
    throw new Error("the fake has no such route");
  }

  answer(route, call, handle) {
    return handle();
  }
}
