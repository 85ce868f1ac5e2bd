// A fake of GitLab, written from its documentation. Nothing checks it against the real one.
import { FakeForge, users } from "./fake_forge.js";

const project = "/projects/team%2Ftools%2Fshop";
const request = `${project}/merge_requests/{iid}`;
const user = (username) => ({ username, id: users[username] });

export class FakeGitlab extends FakeForge {
  root = "/api/v4";

  async start() {
    await super.start();
    this.config = { kind: "gitlab", url: this.url, repository: "team/tools/shop" };
    this.env = { GITLAB_TOKEN: this.token };
    return this;
  }

  isSignedIn(headers) {
    return headers["private-token"] === this.token;
  }

  nextPageHeaders(url, page) {
    return { "x-next-page": page };
  }

  #pull(pull) {
    return {
      ...{ iid: pull.number, title: pull.title, description: pull.body, sha: pull.head, updated_at: pull.updated },
      ...{ source_branch: pull.branch, target_branch: pull.base, source_project_id: 7, target_project_id: 7 },
      state: pull.state === "open" ? "opened" : pull.state,
      web_url: `${this.url}/team/tools/shop/-/merge_requests/${pull.number}`,
      merge_commit_sha: pull.merged ?? null,
      detailed_merge_status: this.checks.get(pull.head)?.complaint === null ? "mergeable" : "ci_must_pass",
    };
  }

  #issue(issue) {
    return {
      ...{ iid: issue.number, title: issue.title, description: issue.body, labels: issue.labels },
      ...{ author: user(issue.author), state: issue.open ? "opened" : "closed" },
      web_url: `${this.url}/team/tools/shop/-/issues/${issue.number}`,
      references: { full: `team/tools/shop#${issue.number}` },
    };
  }

  routes = {
    "GET /user": () => user("bot"),
    [`GET ${project}`]: () => ({
      path_with_namespace: "team/tools/shop",
      merge_method: "merge",
      only_allow_merge_if_pipeline_succeeds: true,
      permissions: { project_access: null, group_access: { access_level: 30 } },
    }),
    [`GET ${project}/repository/branches/{name}`]: () => ({ protected: true, can_push: false }),
    [`GET ${project}/members/all/{id}`]: (call, id) => ({ access_level: Number(id) === users.stranger ? 20 : 30 }),

    [`GET ${project}/merge_requests`]: (call) => {
      const { state, source_branch: branch } = Object.fromEntries(call.url.searchParams);
      const pulls = this.allPulls
        .filter((pull) => (state === "all" || state === pull.state) && (!branch || branch === pull.branch))
        .sort((a, b) => b.updated.localeCompare(a.updated));
      return this.page(pulls, call, 100).map((pull) => this.#pull(pull));
    },
    [`POST ${project}/merge_requests`]: ({ body }) => {
      const { source_branch: branch, target_branch: base, title, description } = body;
      return this.#pull(this.openPull({ branch, base, title, body: description }));
    },
    [`GET ${request}`]: (call, iid) => this.#pull(this.pull(iid)),
    [`PUT ${request}`]: ({ body }, iid) =>
      this.#pull(this.editPull(iid, { base: body.target_branch, title: body.title, body: body.description })),
    [`PUT ${request}/merge`]: ({ body }, iid) => this.#pull(this.mergeChecked(iid, body.sha, "merge")),
    [`GET ${request}/reviewers`]: (call, iid) => {
      const last = new Map(this.pull(iid).reviews.map((review) => [review.user, review]));
      const stateOf = (review) => (review.approves ? "approved" : "requested_changes");
      return [...last.values()].map((review) => ({ user: user(review.user), state: stateOf(review) }));
    },
    [`GET ${request}/discussions`]: (call, iid) => {
      const threads = this.pull(iid)
        .reviews.filter((review) => !review.approves)
        .flatMap(({ id, user: name, body, comment }) => [
          { notes: [{ id, author: user(name), body }] },
          {
            notes: [{ id, author: user(name), body: comment.text, position: { new_path: comment.file, new_line: 1 } }],
          },
        ]);
      return this.page(threads, call);
    },

    [`GET ${project}/repository/commits/{sha}/statuses`]: (call, commit) => {
      const check = this.checks.get(commit);
      return check ? [{ id: check.id, name: "ci", status: check.complaint ? "failed" : "success" }] : [];
    },
    [`GET ${project}/jobs/{id}/trace`]: (call, id) => this.logOf(id),
    [`POST ${project}/jobs/{id}/retry`]: (call, id) => this.rerun(id) ?? {},

    [`GET ${project}/issues`]: (call) => {
      const label = call.url.searchParams.get("labels");
      const issues = this.allIssues.filter((issue) => issue.open && issue.labels.includes(label));
      return this.page(issues, call).map((issue) => this.#issue(issue));
    },
    [`GET ${project}/issues/{iid}`]: (call, iid) => this.#issue(this.issue(iid)),
    [`PUT ${project}/issues/{iid}`]: ({ body }, iid) =>
      this.#issue(Object.assign(this.issue(iid), { open: body.state_event !== "close" })),
    [`GET ${project}/issues/{iid}/links`]: (call, iid) =>
      this.issue(iid).blockers.map((other) => ({ ...this.#issue(this.issue(other)), link_type: "is_blocked_by" })),
    [`GET ${project}/issues/{iid}/notes`]: (call, iid) =>
      this.issue(iid).comments.map((comment) => ({ ...comment, author: user("bot") })),
    [`POST ${project}/issues/{iid}/notes`]: ({ body }, iid) => ({
      id: this.issue(iid).comments.push({ id: this.nextId(), body: body.body }),
    }),
    [`PUT ${project}/issues/{iid}/notes/{id}`]: ({ body }, iid, id) =>
      Object.assign(
        this.issue(iid).comments.find((comment) => comment.id === Number(id)),
        body,
      ),
  };
}
