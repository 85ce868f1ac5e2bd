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

constexpr int kPagesOfEnded = 3;
constexpr int kMostQueuePolls = 10;
constexpr absl::Duration kWriteSpacing = absl::Seconds(1);

void ReadRule(const Json& rule, BranchRules& rules) {
  const std::string type = Text(rule, "type");
  const Json& parameters = At(rule, "parameters");
  rules.is_protected = true;
  if (type == "merge_queue") rules.has_merge_queue = true;
  if (type == "required_linear_history") std::erase(rules.merge_methods, "merge");
  rules.guards_base |= Flag(parameters, "strict_required_status_checks_policy");
  for (const Json& check : Entries(parameters, "required_status_checks"))
    rules.required_checks.push_back(Text(check, "context"));
  rules.required_approvals =
      std::max(rules.required_approvals,
               static_cast<int>(Number(parameters, "required_approving_review_count")));
  const Json::array_t& allowed = Entries(parameters, "allowed_merge_methods");
  std::erase_if(rules.merge_methods, [&](const std::string& method) {
    return !allowed.empty() && std::count(allowed.begin(), allowed.end(), method) == 0;
  });
}

CheckRun ReadCheckRun(const Json& run) {
  const std::string conclusion = Text(run, "conclusion");
  // One that needs a person to act says nothing of the work.
  const bool is_open = Text(run, "status") != "completed" || conclusion == "action_required";
  const bool passed = conclusion == "success" || conclusion == "neutral" || conclusion == "skipped";
  return {.name = Text(run, "name"),
          .state = is_open  ? CheckRun::kRunning
                   : passed ? CheckRun::kPassed
                            : CheckRun::kFailed,
          .summary = Or(absl::StrCat(Text(run, "output.title"), "\n", Text(run, "output.summary"),
                                     "\n", Text(run, "output.text")),
                        conclusion),
          .url = Or(Text(run, "details_url"), Text(run, "html_url")),
          .id = Number(run, "id"),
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
    ASSIGN_OR_RETURN(const Json repository, api().Get(repo()));
    if (!repository.contains("full_name")) return Nonsense("a repository");
    // To an app's token, every permission is false, even the one that it has just used.
    BranchRules rules = {.can_push = Flag(repository, "permissions.push") ||
                                     !Flag(repository, "permissions.pull")};
    for (const auto& [key, method] : {std::pair("allow_squash_merge", "squash"),
                                      {"allow_merge_commit", "merge"},
                                      {"allow_rebase_merge", "rebase"}}) {
      if (At(repository, key) != false) rules.merge_methods.emplace_back(method);
    }
    const std::string path = repo() + "/branches/" + Escaped(branch);
    ASSIGN_OR_RETURN(const Json seen, api().Get(path));
    rules.is_protected = Flag(seen, "protected");
    for (const Json& name : Entries(seen, "protection.required_status_checks.contexts"))
      rules.required_checks.push_back(Text(name));
    // Only an administrator may read the rest of a classic protection.
    if (rules.is_protected && Flag(repository, "permissions.admin")) {
      const Json classic = api().Get(path + "/protection").value_or(Json());
      rules.guards_base =
          Flag(classic, "required_status_checks.strict") && Flag(classic, "enforce_admins.enabled");
      rules.required_approvals = static_cast<int>(
          Number(classic, "required_pull_request_reviews.required_approving_review_count"));
      if (Flag(classic, "required_linear_history.enabled"))
        std::erase(rules.merge_methods, "merge");
    }
    // Old servers and free plans have no rulesets.
    const absl::StatusOr<std::vector<Json>> sets = List("/rules/branches/" + Escaped(branch));
    if (absl::IsUnavailable(sets.status())) return sets.status();
    for (const Json& rule : sets.value_or(std::vector<Json>())) ReadRule(rule, rules);
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&sort=updated&direction=desc", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=closed&sort=updated&direction=desc", kPagesOfEnded);
  }

  absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch) override {
    return ListPulls("state=all&head=" + Escaped(owner_ + ":" + branch));
  }

  absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) override {
    const std::string path = absl::StrCat(repo(), "/pulls/", wish.number);
    if (rules.has_merge_queue) return Enqueue(path + "/merge-async", wish.head);
    const std::string method =
        ChooseMethod(rules, {wish.is_one_commit ? "squash" : "merge", "rebase", "merge", "squash"});
    Json request = {{"sha", wish.head}, {"merge_method", method}};
    if (method == "squash") {
      request["commit_title"] = wish.subject;
      request["commit_message"] = wish.body;
    }
    RETURN_IF_ERROR(api().Write("PUT", path + "/merge", request).status());
    return MergeOutcome::kMerged;
  }

  absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) override {
    ASSIGN_OR_RETURN(std::vector<CheckRun> checks, StatusesOf(commit, "state"));
    ASSIGN_OR_RETURN(const std::vector<Json> runs,
                     List(absl::StrCat("/commits/", commit, "/check-runs"), "check_runs"));
    for (const Json& run : runs) checks.push_back(ReadCheckRun(run));
    return checks;
  }

  absl::StatusOr<std::string> LogOf(const CheckRun& check, const std::string&) override {
    if (WorkflowRunOf(check) != 0)
      return api().GetText(absl::StrCat(repo(), "/actions/jobs/", check.id, "/logs"));
    ASSIGN_OR_RETURN(const std::vector<Json> notes,
                     List(absl::StrCat("/check-runs/", check.id, "/annotations"), "", 1));
    std::string text;
    for (const Json& note : notes) {
      absl::StrAppend(&text, Text(note, "path"), ":", Number(note, "start_line"), ": ",
                      Text(note, "message"), "\n");
    }
    return text;
  }

  absl::Status Rerun(const std::vector<CheckRun>& failed) override {
    std::set<int64_t> runs;
    for (const CheckRun& check : failed) runs.insert(WorkflowRunOf(check));
    if (runs.count(0) != 0) return absl::FailedPreconditionError("it is no job of GitHub Actions");
    for (const int64_t run : runs) {
      const std::string path = absl::StrCat(repo(), "/actions/runs/", run, "/rerun-failed-jobs");
      RETURN_IF_ERROR(api().Write("POST", path, Json::object()).status());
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
  std::string BranchOf(const Json& pull) const override { return Text(pull, "head.ref"); }

  absl::StatusOr<bool> IsByWriter(const Json& review) override {
    return HasWritePermission(Text(review, "user.login"));
  }

  absl::StatusOr<MergeOutcome> Enqueue(const std::string& path, const std::string& head) {
    ASSIGN_OR_RETURN(Json result,
                     api().Write("PUT", path, {{"sha", head}, {"merge_action", "merge_queue"}}));
    if (Text(result, "status") == "enqueued") return MergeOutcome::kStillQueued;
    const std::string request = path + "/" + Escaped(Text(result, "details.uuid"));
    for (int polls = 0; polls < kMostQueuePolls && Text(result, "status") == "pending"; ++polls) {
      hang_up_.WaitFor(absl::Seconds(1));
      ASSIGN_OR_RETURN(result, api().Get(request));
    }
    if (Text(result, "status") == "failed")
      return absl::FailedPreconditionError(OneLine(Text(result, "details.message")));
    return Text(result, "status") == "merged" ? MergeOutcome::kMerged : MergeOutcome::kEnqueued;
  }

  const std::string owner_;
  const Latch& hang_up_;
};

}  // namespace

std::unique_ptr<Forge> NewGithub(const Connection& connection) {
  return std::make_unique<Github>(connection);
}

}  // namespace platy::forge
