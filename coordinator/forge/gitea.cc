// Gitea, and Forgejo.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "coordinator/forge/github_like.h"

namespace platy::forge {
namespace {

constexpr char kFastForward[] = "fast-forward-only";
constexpr int kGiteaPagesOfEnded = 6;

class Gitea : public GithubLike {
 public:
  explicit Gitea(const Connection& connection)
      : GithubLike(connection, connection.settings.url() + "/api/v1",
                   {{"Authorization", "token " + connection.token}}, absl::ZeroDuration(),
                   "limit=50") {}

  absl::StatusOr<BranchRules> RulesOf(const std::string& branch) override {
    ASSIGN_OR_RETURN(const JsonValue repository, api().Get(repo()));
    if (!repository.has("permissions")) return Nonsense("a repository");
    BranchRules rules = {.can_push = repository["permissions"]["push"].is(true)};
    for (const auto& [key, method] : {std::pair("allow_fast_forward_only_merge", kFastForward),
                                      {"allow_squash_merge", "squash"},
                                      {"allow_merge_commits", "merge"},
                                      {"allow_rebase", "rebase"},
                                      {"allow_rebase_explicit", "rebase-merge"}}) {
      if (repository[key].is(true)) rules.merge_methods.emplace_back(method);
    }
    ASSIGN_OR_RETURN(
        const JsonValue seen,
        api().Get(repo() + "/branches/" + absl::StrReplaceAll(Escaped(branch), {{"%2F", "/"}})));
    rules.is_protected = seen["protected"].is(true);
    rules.required_approvals = seen["required_approvals"].integer();
    for (const JsonValue& name : seen["status_check_contexts"].elements()) {
      if (seen["enable_status_check"].is(true)) rules.required_checks.push_back(name.text());
    }
    rules.guards_base = repository["allow_fast_forward_only_merge"].is(true);
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&sort=recentupdate", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=closed&sort=recentupdate", kGiteaPagesOfEnded);
  }

  // It cannot filter by the branch.
  absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string&) override {
    ASSIGN_OR_RETURN(std::vector<Pull> pulls, ListPulls("state=open"));
    ASSIGN_OR_RETURN(const std::vector<Pull> ended, ListPulls("state=closed&sort=recentupdate", 1));
    pulls.insert(pulls.end(), ended.begin(), ended.end());
    return pulls;
  }

  absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) override {
    const std::string method =
        ChooseMethod(rules, {kFastForward, wish.is_one_commit ? "squash" : "merge", "merge",
                             "rebase", "rebase-merge", "squash"});
    Body request = {{"Do", method}, {"head_commit_id", wish.head}};
    if (method == "squash") {
      request["MergeTitleField"] = wish.subject;
      request["MergeMessageField"] = wish.body;
    }
    const absl::Status merged =
        api()
            .Write("POST", absl::StrCat(repo(), "/pulls/", wish.number, "/merge"), request)
            .status();
    if (absl::StrContains(merged.message(), "try again later"))
      return absl::UnavailableError(merged.message());
    RETURN_IF_ERROR(merged);
    return MergeOutcome::kMerged;
  }

  absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) override {
    ASSIGN_OR_RETURN(std::vector<CheckRun> checks, StatusesOf(commit, "status"));
    for (CheckRun& check : checks) check.is_job = absl::StrContains(check.url, "/actions/runs/");
    return checks;
  }

  absl::StatusOr<std::string> LogOf(const CheckRun& check, const std::string& commit) override {
    ASSIGN_OR_RETURN(const std::vector<JsonValue> jobs,
                     List("/actions/jobs?status=failure", "jobs"));
    for (const JsonValue& job : jobs) {
      if (job["head_sha"].text() == commit && absl::EndsWith(job["html_url"].text(), check.url))
        return api().GetText(absl::StrCat(repo(), "/actions/jobs/", job["id"].count(), "/logs"));
    }
    return absl::NotFoundError("no such job");
  }

  absl::Status Rerun(const std::vector<CheckRun>&) override {
    return absl::FailedPreconditionError("Gitea has no call that runs a check again");
  }

  // It ignores a label that it does not know, and the caller looks at the labels.
  absl::StatusOr<std::vector<Issue>> OpenIssues(const std::string& label) override {
    return ListIssues("type=issues&labels=" + Escaped(label));
  }

  absl::StatusOr<std::vector<int64_t>> BlockersOf(int64_t number) override {
    return ListBlockers(absl::StrCat("/issues/", number, "/dependencies"));
  }

  // Only an administrator may ask for another's permission. Anybody may ask who can be assigned.
  absl::StatusOr<bool> CanWrite(const std::string& user, int64_t user_id) override {
    absl::StatusOr<bool> is_writer = HasWritePermission(user);
    if (!absl::IsPermissionDenied(is_writer.status())) return is_writer;
    ASSIGN_OR_RETURN(const std::vector<JsonValue> people, List("/assignees", "", 1));
    return std::any_of(people.begin(), people.end(),
                       [&](const JsonValue& person) { return person["id"].count() == user_id; });
  }

 private:
  // `ref` changes when the branch is deleted.
  std::string BranchOf(const JsonValue& pull) const override {
    return pull["head"]["label"].text();
  }

  absl::StatusOr<bool> IsByWriter(const JsonValue& review) override {
    // A writer's review stops being official when another is asked for.
    if (review["official"].is(true)) return true;
    return CanWrite(review["user"]["login"].text(), review["user"]["id"].count());
  }
};

}  // namespace

std::unique_ptr<Forge> NewGitea(const Connection& connection) {
  return std::make_unique<Gitea>(connection);
}

}  // namespace platy::forge
