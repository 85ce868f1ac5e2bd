// Gitea, and Forgejo.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "coordinator/forge/github_like.h"

namespace platy::forge {
namespace {

constexpr char kFastForward[] = "fast-forward-only";
constexpr int kPagesOfEnded = 6;

class Gitea : public GithubLike {
 public:
  explicit Gitea(const Connection& connection)
      : GithubLike(connection, connection.settings.url() + "/api/v1",
                   {{"Authorization", "token " + connection.token}}, absl::ZeroDuration(),
                   "limit=50") {}

  absl::StatusOr<BranchRules> RulesOf(const std::string& branch) override {
    ASSIGN_OR_RETURN(const Json repository, api().Get(repo()));
    if (!repository.contains("permissions")) return Nonsense("a repository");
    BranchRules rules = {.can_push = Flag(repository, "permissions.push")};
    for (const auto& [key, method] : {std::pair("allow_fast_forward_only_merge", kFastForward),
                                      {"allow_squash_merge", "squash"},
                                      {"allow_merge_commits", "merge"},
                                      {"allow_rebase", "rebase"},
                                      {"allow_rebase_explicit", "rebase-merge"}}) {
      if (Flag(repository, key)) rules.merge_methods.emplace_back(method);
    }
    ASSIGN_OR_RETURN(
        const Json seen,
        api().Get(repo() + "/branches/" + absl::StrReplaceAll(Escaped(branch), {{"%2F", "/"}})));
    rules.is_protected = Flag(seen, "protected");
    rules.required_approvals = static_cast<int>(Number(seen, "required_approvals"));
    for (const Json& name : Entries(seen, "status_check_contexts")) {
      if (Flag(seen, "enable_status_check")) rules.required_checks.push_back(Text(name));
    }
    rules.guards_base = Flag(repository, "allow_fast_forward_only_merge");
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&sort=recentupdate", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=closed&sort=recentupdate", kPagesOfEnded);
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
    Json request = {{"Do", method}, {"head_commit_id", wish.head}};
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
    ASSIGN_OR_RETURN(const std::vector<Json> jobs, List("/actions/jobs?status=failure", "jobs"));
    for (const Json& job : jobs) {
      if (Text(job, "head_sha") == commit && absl::EndsWith(Text(job, "html_url"), check.url))
        return api().GetText(absl::StrCat(repo(), "/actions/jobs/", Number(job, "id"), "/logs"));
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
    ASSIGN_OR_RETURN(const std::vector<Json> people, List("/assignees", "", 1));
    return std::any_of(people.begin(), people.end(),
                       [&](const Json& person) { return Number(person, "id") == user_id; });
  }

 private:
  // `ref` changes when the branch is deleted.
  std::string BranchOf(const Json& pull) const override { return Text(pull, "head.label"); }

  absl::StatusOr<bool> IsByWriter(const Json& review) override {
    absl::StatusOr<bool> is_writer = HasWritePermission(Text(review, "user.login"));
    if (absl::IsPermissionDenied(is_writer.status())) return Flag(review, "official");
    return is_writer;
  }
};

}  // namespace

std::unique_ptr<Forge> NewGitea(const Connection& connection) {
  return std::make_unique<Gitea>(connection);
}

}  // namespace platy::forge
