// A fake of GitHub Enterprise. Each request and each reply is checked against GitHub's description.
import { once } from "node:events";
import http from "node:http";

import { FakeForge, users } from "./fake_forge.js";
import { checkRequest, wholeReply } from "./github_schema.js";

const repo = "/repos/{owner}/{repo}";
const user = (login) => ({ login, id: users[login], type: "User" });
const created = (call, reply) => Object.assign(call, { status: 201 }) && reply;

export class FakeGithub extends FakeForge {
  root = "/api/v3";
  hasMergeQueue = false;

  async start() {
    await super.start();
    this.config = { kind: "github", url: this.url, repository: "team/shop" };
    this.env = { GH_TOKEN: this.token };
    // Logs are on another server, which must not be sent the token.
    this.logs = http.createServer((request, response) => {
      if (request.headers.authorization) this.mistakes.push("the token went to the server of the logs");
      const lines = `${this.logOf(request.url.slice(1))}##[error]Process completed with exit code 1.\ncleaning up\n`;
      response.end(lines.replace(/^(?=.)/gm, "2030-01-01T00:00:00.1234567Z "));
    });
    await once(this.logs.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  end() {
    this.logs.closeAllConnections();
    this.logs.close();
    super.end();
  }

  isSignedIn(headers) {
    if (headers["x-github-api-version"] !== "2022-11-28" || !headers["user-agent"]) this.mistakes.push("headers");
    return headers.authorization === `Bearer ${this.token}`;
  }

  nextPageHeaders(url, page) {
    url.searchParams.set("page", page);
    return { link: `<${this.url}${this.root}/repositories/7/elsewhere${url.search}>; rel="next"` };
  }

  answer(route, call, handle) {
    checkRequest(route, call.url, call.body);
    const reply = handle();
    return wholeReply(route, call.status, reply);
  }

  #pull(pull, isWhole) {
    const isBlocked = pull.base === "main" && this.checks.get(pull.head)?.complaint !== null;
    return {
      ...{ number: pull.number, title: pull.title, body: pull.body, updated_at: pull.updated, user: user("bot") },
      state: pull.state === "open" ? "open" : "closed",
      html_url: `${this.url}/team/shop/pull/${pull.number}`,
      merged_at: pull.merged ? pull.updated : null,
      merge_commit_sha: pull.merged ?? null,
      head: { ref: pull.branch, sha: pull.head, repo: { id: 7 } },
      base: { ref: pull.base, repo: { id: 7 } },
      ...(isWhole && { mergeable_state: isBlocked ? "blocked" : "clean" }),
    };
  }

  #issue(issue) {
    const blockers = issue.blockers.length;
    return {
      ...{ number: issue.number, title: issue.title, body: issue.body || null, user: user(issue.author) },
      state: issue.open ? "open" : "closed",
      url: `${this.url}${this.root}/repos/team/shop/issues/${issue.number}`,
      html_url: `${this.url}/team/shop/issues/${issue.number}`,
      labels: issue.labels.map((name) => ({ name })),
      issue_dependencies_summary: { blocked_by: blockers, total_blocked_by: blockers },
    };
  }

  #listPulls(call) {
    const query = Object.fromEntries(call.url.searchParams);
    const pulls = this.allPulls
      .filter((pull) => query.state === "all" || (query.state === "open") === (pull.state === "open"))
      .filter((pull) => !query.head || query.head === `team:${pull.branch}`)
      .sort((a, b) => b.updated.localeCompare(a.updated));
    return this.page(pulls, call, Number(query.per_page)).map((pull) => this.#pull(pull));
  }

  #checkRuns(commit) {
    const check = this.checks.get(commit);
    if (!check) return { total_count: 0, check_runs: [] };
    const run = {
      ...{ id: check.id, name: "ci", head_sha: commit, status: "completed" },
      conclusion: check.complaint ? "failure" : "success",
      details_url: `${this.url}/team/shop/actions/runs/${check.id}/job/${check.id}`,
    };
    return { total_count: 1, check_runs: [run] };
  }

  #rules() {
    const checks = { strict_required_status_checks_policy: false, required_status_checks: [{ context: "ci" }] };
    const queue = { type: "merge_queue" };
    return [{ type: "required_status_checks", parameters: checks }, ...(this.hasMergeQueue ? [queue] : [])];
  }

  #enqueue(call, number) {
    const pull = this.pull(number);
    if (pull.isQueued) return { status: "enqueued", details: { message: "It is in the queue." } };
    pull.isQueued = true;
    call.status = 202;
    const details = { uuid: "1", merge_action: call.body.merge_action, expected_head_sha: call.body.sha };
    return { status: "pending", details };
  }

  routes = {
    "GET /user": () => ({ ...user("bot"), user_view_type: "public" }),
    [`GET ${repo}`]: (call, owner, name) =>
      `${owner}/${name}` === "team/shop"
        ? { full_name: "team/shop", permissions: { push: !this.isReadOnly, pull: true }, allow_squash_merge: true }
        : this.missing(),
    [`GET ${repo}/branches/{branch}`]: (call, owner, name, branch) =>
      this.tips.has(branch) ? { name: branch, protected: true } : this.missing(),
    [`GET ${repo}/rules/branches/{branch}`]: () => this.#rules(),
    [`GET ${repo}/collaborators/{username}/permission`]: (call, owner, name, login) => ({
      permission: login === "stranger" ? "read" : "write",
    }),

    [`GET ${repo}/pulls`]: (call) => this.#listPulls(call),
    [`POST ${repo}/pulls`]: (call) =>
      created(call, this.#pull(this.openPull({ ...call.body, branch: call.body.head }), true)),
    [`GET ${repo}/pulls/{pull_number}`]: (call, owner, name, number) => this.#pull(this.pull(number), true),
    [`PATCH ${repo}/pulls/{pull_number}`]: (call, owner, name, number) =>
      this.#pull(this.editPull(number, call.body), true),
    [`PUT ${repo}/pulls/{pull_number}/merge`]: ({ body }, owner, name, number) => {
      if (this.hasMergeQueue) this.mistakes.push("a merge went past the queue");
      const message = `${body.commit_title}\n\n${body.commit_message}`;
      return { merged: true, sha: this.mergeChecked(number, body.sha, body.merge_method, message).merged };
    },
    [`PUT ${repo}/pulls/{pull_number}/merge-async`]: (call, owner, name, number) => this.#enqueue(call, number),
    [`GET ${repo}/pulls/{pull_number}/merge-async/{uuid}`]: () => ({ status: "enqueued", details: { message: "" } }),
    [`GET ${repo}/pulls/{pull_number}/reviews`]: (call, owner, name, number) =>
      this.page(this.pull(number).reviews, call).map((review) => ({
        ...{ id: review.id, user: user(review.user), body: review.body ?? "" },
        state: review.approves ? "APPROVED" : "CHANGES_REQUESTED",
      })),
    [`GET ${repo}/pulls/{pull_number}/reviews/{review_id}/comments`]: (call, owner, name, number, id) => {
      const { comment } = this.pull(number).reviews.find((review) => review.id === Number(id));
      return [{ path: comment.file, line: 1, body: comment.text, diff_hunk: "@@ -0,0 +1 @@" }];
    },

    [`GET ${repo}/commits/{ref}/status`]: () => ({ state: "pending", statuses: [] }),
    [`GET ${repo}/commits/{ref}/check-runs`]: (call, owner, name, commit) => this.#checkRuns(commit),
    [`GET ${repo}/actions/jobs/{job_id}/logs`]: (call, owner, name, id) => {
      Object.assign(call, { status: 302, headers: { location: `http://127.0.0.1:${this.logs.address().port}/${id}` } });
    },
    [`POST ${repo}/actions/runs/{run_id}/rerun-failed-jobs`]: (call, owner, name, id) => created(call, this.rerun(id)),

    [`GET ${repo}/issues`]: (call) => {
      const label = call.url.searchParams.get("labels");
      const issues = this.allIssues.filter((issue) => issue.open && issue.labels.includes(label));
      const pull = { number: 999, state: "open", user: user("mate"), labels: [label], pull_request: {} };
      return this.page([pull, ...issues.map((issue) => this.#issue(issue))], call);
    },
    [`GET ${repo}/issues/{issue_number}`]: (call, owner, name, number) => this.#issue(this.issue(number)),
    [`PATCH ${repo}/issues/{issue_number}`]: ({ body }, owner, name, number) =>
      this.#issue(Object.assign(this.issue(number), { open: body.state === "open" })),
    [`GET ${repo}/issues/{issue_number}/dependencies/blocked_by`]: (call, owner, name, number) =>
      this.issue(number).blockers.map((blocker) => this.#issue(this.issue(blocker))),
    [`GET ${repo}/issues/{issue_number}/comments`]: (call, owner, name, number) =>
      this.page(this.issue(number).comments, call).map((comment) => ({ ...comment, user: user("bot") })),
    [`POST ${repo}/issues/{issue_number}/comments`]: (call, owner, name, number) => {
      this.issue(number).comments.push({ id: this.nextId(), body: call.body.body });
      return created(call, {});
    },
    [`PATCH ${repo}/issues/comments/{comment_id}`]: ({ body }, owner, name, id) => {
      const comments = this.allIssues.flatMap((issue) => issue.comments);
      return Object.assign(
        comments.find((comment) => comment.id === Number(id)),
        body,
      );
    },
  };
}
