// github.com, and GitHub Enterprise.
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/forge/access.h"
#include "coordinator/forge/github_like.h"

namespace platy::forge {
namespace {

constexpr int kGithubPagesOfEnded = 3;
constexpr int kMostQueuePolls = 10;
constexpr absl::Duration kWriteSpacing = absl::Seconds(1);

void ReadRule(const JsonValue& rule, BranchRules& rules) {
  const std::string type = rule["type"].text();
  const JsonValue parameters = rule["parameters"];
  rules.is_protected = true;
  if (type == "merge_queue") rules.has_merge_queue = true;
  if (type == "required_linear_history") std::erase(rules.merge_methods, "merge");
  rules.guards_base |= parameters["strict_required_status_checks_policy"].is(true);
  for (const JsonValue& check : parameters["required_status_checks"].elements())
    rules.required_checks.push_back(check["context"].text());
  rules.required_approvals =
      std::max(rules.required_approvals, parameters["required_approving_review_count"].integer());
  const std::vector<std::string> allowed = parameters["allowed_merge_methods"].texts();
  std::erase_if(rules.merge_methods, [&](const std::string& method) {
    return !allowed.empty() && std::count(allowed.begin(), allowed.end(), method) == 0;
  });
}

CheckRun ReadCheckRun(const JsonValue& run) {
  const std::string conclusion = run["conclusion"].text();
  // One that needs a person to act says nothing of the work.
  const bool is_open = run["status"].text() != "completed" || conclusion == "action_required";
  const bool passed = conclusion == "success" || conclusion == "neutral" || conclusion == "skipped";
  return {.name = run["name"].text(),
          .state = is_open  ? CheckRun::kRunning
                   : passed ? CheckRun::kPassed
                            : CheckRun::kFailed,
          .summary =
              Or(absl::StrCat(run["output"]["title"].text(), "\n", run["output"]["summary"].text(),
                              "\n", run["output"]["text"].text()),
                 conclusion),
          .url = Or(run["details_url"].text(), run["html_url"].text()),
          .id = run["id"].count(),
          .is_job = true};
}

// The run of GitHub Actions that the check is a job of, or 0.
int64_t WorkflowRunOf(const CheckRun& check) {
  static const LazyRE2 kRun = {R"(/actions/runs/(\d+))"};
  int64_t id = 0;
  return check.is_job && RE2::PartialMatch(check.url, *kRun, &id) ? id : 0;
}

class Github : public GithubLike {
 public:
  explicit Github(const Connection& connection)
      : GithubLike(connection, GithubApiRoot(connection.settings.url()),
                   {{"Authorization", "Bearer " + connection.token},
                    {"Accept", "application/vnd.github+json"},
                    // Later versions do not say which commit a merge made.
                    {"X-GitHub-Api-Version", "2022-11-28"}},
                   kWriteSpacing, "per_page=100"),
        owner_(
            connection.settings.repository().substr(0, connection.settings.repository().find('/'))),
        hang_up_(connection.hang_up) {}

  absl::StatusOr<BranchRules> RulesOf(const std::string& branch) override {
    ASSIGN_OR_RETURN(const JsonValue repository, api().Get(repo()));
    if (!repository.has("full_name")) return Nonsense("a repository");
    // To an app's token, every permission is false, even the one that it has just used.
    BranchRules rules = {.can_push = repository["permissions"]["push"].is(true) ||
                                     !repository["permissions"]["pull"].is(true)};
    for (const auto& [key, method] : {std::pair("allow_squash_merge", "squash"),
                                      {"allow_merge_commit", "merge"},
                                      {"allow_rebase_merge", "rebase"}}) {
      if (!repository[key].is(false)) rules.merge_methods.emplace_back(method);
    }
    const std::string path = repo() + "/branches/" + Escaped(branch);
    ASSIGN_OR_RETURN(const JsonValue seen, api().Get(path));
    rules.is_protected = seen["protected"].is(true);
    for (const JsonValue& name :
         seen["protection"]["required_status_checks"]["contexts"].elements())
      rules.required_checks.push_back(name.text());
    // Only an administrator may read the rest of a classic protection.
    if (rules.is_protected && repository["permissions"]["admin"].is(true)) {
      const JsonValue classic = api().Get(path + "/protection").value_or(JsonValue());
      rules.guards_base = classic["required_status_checks"]["strict"].is(true) &&
                          classic["enforce_admins"]["enabled"].is(true);
      rules.required_approvals =
          classic["required_pull_request_reviews"]["required_approving_review_count"].integer();
      if (classic["required_linear_history"]["enabled"].is(true))
        std::erase(rules.merge_methods, "merge");
    }
    // Old servers and free plans have no rulesets.
    const absl::StatusOr<std::vector<JsonValue>> sets = List("/rules/branches/" + Escaped(branch));
    if (absl::IsUnavailable(sets.status())) return sets.status();
    for (const JsonValue& rule : sets.value_or(std::vector<JsonValue>())) ReadRule(rule, rules);
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&sort=updated&direction=desc", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=closed&sort=updated&direction=desc", kGithubPagesOfEnded);
  }

  absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch) override {
    return ListPulls("state=all&head=" + Escaped(owner_ + ":" + branch));
  }

  absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) override {
    const std::string path = absl::StrCat(repo(), "/pulls/", wish.number);
    if (rules.has_merge_queue) return Enqueue(path + "/merge-async", wish.head);
    const std::string method =
        ChooseMethod(rules, {wish.is_one_commit ? "squash" : "merge", "rebase", "merge", "squash"});
    Body request = {{"sha", wish.head}, {"merge_method", method}};
    if (method == "squash") {
      request["commit_title"] = wish.subject;
      request["commit_message"] = wish.body;
    }
    RETURN_IF_ERROR(api().Write("PUT", path + "/merge", request).status());
    return MergeOutcome::kMerged;
  }

  absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) override {
    ASSIGN_OR_RETURN(std::vector<CheckRun> checks, StatusesOf(commit, "state"));
    ASSIGN_OR_RETURN(const std::vector<JsonValue> runs,
                     List(absl::StrCat("/commits/", commit, "/check-runs"), "check_runs"));
    for (const JsonValue& run : runs) checks.push_back(ReadCheckRun(run));
    return checks;
  }

  absl::StatusOr<std::string> LogOf(const CheckRun& check, const std::string&) override {
    if (WorkflowRunOf(check) != 0)
      return api().GetText(absl::StrCat(repo(), "/actions/jobs/", check.id, "/logs"));
    ASSIGN_OR_RETURN(const std::vector<JsonValue> notes,
                     List(absl::StrCat("/check-runs/", check.id, "/annotations"), "", 1));
    std::string text;
    for (const JsonValue& note : notes) {
      absl::StrAppend(&text, note["path"].text(), ":", note["start_line"].count(), ": ",
                      note["message"].text(), "\n");
    }
    return text;
  }

  absl::Status Rerun(const std::vector<CheckRun>& failed) override {
    std::set<int64_t> runs;
    for (const CheckRun& check : failed) runs.insert(WorkflowRunOf(check));
    if (runs.count(0) != 0) return absl::FailedPreconditionError("it is no job of GitHub Actions");
    for (const int64_t run : runs) {
      const std::string path = absl::StrCat(repo(), "/actions/runs/", run, "/rerun-failed-jobs");
      RETURN_IF_ERROR(api().Write("POST", path, Body::object()).status());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Issue>> OpenIssues(const std::string& label) override {
    return ListIssues("labels=" + Escaped(label));
  }

  absl::StatusOr<std::vector<int64_t>> BlockersOf(int64_t number) override {
    return ListBlockers(absl::StrCat("/issues/", number, "/dependencies/blocked_by"));
  }

  absl::StatusOr<bool> CanWrite(const std::string& user, int64_t) override {
    return HasWritePermission(user);
  }

 private:
  std::string BranchOf(const JsonValue& pull) const override { return pull["head"]["ref"].text(); }

  absl::StatusOr<bool> IsByWriter(const JsonValue& review) override {
    return HasWritePermission(review["user"]["login"].text());
  }

  absl::StatusOr<MergeOutcome> Enqueue(const std::string& path, const std::string& head) {
    ASSIGN_OR_RETURN(JsonValue result,
                     api().Write("PUT", path, {{"sha", head}, {"merge_action", "merge_queue"}}));
    if (result["status"].text() == "enqueued") return MergeOutcome::kStillQueued;
    const std::string request = path + "/" + Escaped(result["details"]["uuid"].text());
    for (int polls = 0; polls < kMostQueuePolls && result["status"].text() == "pending"; ++polls) {
      hang_up_.WaitFor(absl::Seconds(1));
      ASSIGN_OR_RETURN(result, api().Get(request));
    }
    if (result["status"].text() == "failed")
      return absl::FailedPreconditionError(OneLine(result["details"]["message"].text()));
    return result["status"].text() == "merged" ? MergeOutcome::kMerged : MergeOutcome::kEnqueued;
  }

  const std::string owner_;
  const Latch& hang_up_;
};

}  // namespace

std::unique_ptr<Forge> NewGithub(const Connection& connection) {
  return std::make_unique<Github>(connection);
}

}  // namespace platy::forge
