// gitlab.com, and GitLab on a team's own server. Its merge requests are called pulls here too.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/forge/api.h"

namespace platy::forge {
namespace {

constexpr int kDeveloper = 30;
constexpr int kPagesOfEnded = 3;

bool IsOneOf(const std::string& word, std::initializer_list<absl::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsOauthToken(const std::string& token) {
  return token.size() == 64 && std::all_of(token.begin(), token.end(), absl::ascii_isxdigit);
}

absl::StatusOr<Pull> ReadPull(const Json& json) {
  const std::string state = Text(json, "state");
  Pull pull = {.number = Number(json, "iid"),
               .state = state == "merged"   ? Pull::kMerged
                        : state == "closed" ? Pull::kClosed
                                            : Pull::kOpen,
               .url = OneLine(Text(json, "web_url"), 2000),
               .body = Text(json, "description"),
               .head = Text(json, "sha"),
               .base = Text(json, "target_branch")};
  if (pull.number <= 0 || pull.base.empty() ||
      !IsOneOf(state, {"opened", "locked", "merged", "closed"})) {
    return Nonsense("a merge request");
  }
  if (Number(json, "source_project_id") == Number(json, "target_project_id"))
    pull.branch = Text(json, "source_branch");
  // A fast-forward makes no commit.
  pull.merge_commit =
      Or(Text(json, "merge_commit_sha"), Or(Text(json, "squash_commit_sha"), pull.head));
  if (!git::IsObjectId(pull.merge_commit)) pull.merge_commit.clear();
  pull.stamp = absl::StrCat(Text(json, "updated_at"), " ", state, " ", pull.head);
  const std::string status = Text(json, "detailed_merge_status");
  if (!IsOneOf(status, {"", "mergeable", "need_rebase", "unchecked", "checking", "preparing",
                        "approvals_syncing", "ci_still_running"})) {
    pull.hindrance = "GitLab says: " + absl::StrReplaceAll(OneLine(status, 60), {{"_", " "}});
  }
  return pull;
}

absl::StatusOr<Issue> ReadIssue(const Json& json) {
  Issue issue = {.number = Number(json, "iid"),
                 .is_open = Text(json, "state") == "opened",
                 .url = Text(json, "web_url"),
                 .title = Text(json, "title"),
                 .body = Text(json, "description"),
                 .author = Text(json, "author.username"),
                 .author_id = Number(json, "author.id")};
  if (issue.number <= 0 || Text(json, "state").empty()) return Nonsense("an issue");
  for (const Json& label : Entries(json, "labels")) issue.labels.push_back(Text(label));
  return issue;
}

// The user's notes that nobody has resolved. A newer note makes it another request.
ChangeRequest RequestBy(const Json& user, const std::vector<Json>& discussions) {
  ChangeRequest request = {.author = Text(user, "username")};
  int64_t newest = 0;
  for (const Json& discussion : discussions) {
    for (const Json& note : Entries(discussion, "notes")) {
      if (Number(note, "author.id") != Number(user, "id") || Flag(note, "system")) continue;
      newest = std::max(newest, Number(note, "id"));
      if (Flag(note, "resolved")) continue;
      if (const std::string path = Text(note, "position.new_path"); !path.empty())
        absl::StrAppend(&request.text, path, ":", Number(note, "position.new_line"), ": ");
      absl::StrAppend(&request.text, Text(note, "body"), "\n\n");
    }
  }
  request.id = absl::StrCat(Number(user, "id"), "/", newest);
  return request;
}

class Gitlab : public Forge {
 public:
  // An OAuth token, such as `glab auth login` may keep, works only as a bearer.
  explicit Gitlab(const Connection& connection)
      : api_(connection, connection.settings.url() + "/api/v4",
             {IsOauthToken(connection.token)
                  ? std::pair("Authorization", "Bearer " + connection.token)
                  : std::pair("PRIVATE-TOKEN", connection.token)}),
        name_(connection.settings.repository()),
        project_("/projects/" + Escaped(name_)) {}

  absl::StatusOr<BranchRules> RulesOf(const std::string& branch) override {
    ASSIGN_OR_RETURN(const Json project, api_.Get(project_));
    if (!project.contains("path_with_namespace")) return Nonsense("a project");
    ASSIGN_OR_RETURN(const Json seen,
                     api_.Get(project_ + "/repository/branches/" + Escaped(branch)));
    const std::string method = Text(project, "merge_method");
    BranchRules rules = {
        .can_push =
            Flag(seen, "can_push") ||
            std::max(Number(project, "permissions.project_access.access_level"),
                     Number(project, "permissions.group_access.access_level")) >= kDeveloper,
        .is_protected = Flag(seen, "protected"),
        .guards_base = method == "ff" || method == "rebase_merge",
        .merge_methods = {Text(project, "squash_option") == "always" ? "squash" : method}};
    if (Flag(project, "only_allow_merge_if_pipeline_succeeds")) rules.required_checks = {"*"};
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&order_by=updated_at", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=merged&order_by=updated_at", kPagesOfEnded);
  }

  absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch) override {
    return ListPulls("state=all&source_branch=" + Escaped(branch), 0);
  }

  absl::StatusOr<Pull> GetPull(int64_t number) override {
    ASSIGN_OR_RETURN(const Json json, api_.Get(PathOf(number)));
    if (Number(json, "iid") != number) return Nonsense("the merge request that was asked for");
    return ReadPull(json);
  }

  absl::StatusOr<Pull> OpenPull(const std::string& branch, const PullText& text) override {
    ASSIGN_OR_RETURN(const Json json, api_.Write("POST", project_ + "/merge_requests",
                                                 {{"source_branch", branch},
                                                  {"target_branch", text.base},
                                                  {"title", text.title},
                                                  {"description", text.body}}));
    return ReadPull(json);
  }

  absl::Status EditPull(int64_t number, const PullText& text) override {
    Json edit = Json::object();
    if (!text.base.empty()) edit["target_branch"] = text.base;
    if (!text.title.empty()) edit["title"] = text.title;
    if (!text.body.empty()) edit["description"] = text.body;
    return api_.Write("PUT", PathOf(number), edit).status();
  }

  absl::StatusOr<Reviews> ReviewsOf(int64_t number, const std::vector<std::string>&) override {
    ASSIGN_OR_RETURN(const auto reviewers, api_.List(PathOf(number) + "/reviewers?per_page=100"));
    Reviews reviews;
    for (const Json& reviewer : reviewers) {
      if (Text(reviewer, "state") != "requested_changes") continue;
      ASSIGN_OR_RETURN(const bool is_writer, CanWrite("", Number(reviewer, "user.id")));
      if (!is_writer) continue;
      ASSIGN_OR_RETURN(const auto threads, api_.List(PathOf(number) + "/discussions?per_page=100"));
      reviews.requests.push_back(RequestBy(At(reviewer, "user"), threads));
    }
    return reviews;
  }

  absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) override {
    ASSIGN_OR_RETURN(const Json before, api_.Get(PathOf(wish.number)));
    if (IsOneOf(Text(before, "detailed_merge_status"),
                {"unchecked", "checking", "preparing", "approvals_syncing", "ci_still_running"})) {
      return absl::UnavailableError("GitLab is still working out whether it can be merged");
    }
    const Json request = {{"sha", wish.head},
                          {"squash", rules.merge_methods.front() == "squash"},
                          {"squash_commit_message", wish.subject + "\n\n" + wish.body}};
    RETURN_IF_ERROR(api_.Write("PUT", PathOf(wish.number) + "/merge", request).status());
    return MergeOutcome::kMerged;
  }

  absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) override {
    ASSIGN_OR_RETURN(const std::vector<Json> statuses,
                     api_.List(absl::StrCat(project_, "/repository/commits/", commit,
                                            "/statuses?per_page=100")));
    std::map<std::string, CheckRun> newest;
    for (const Json& status : statuses) {
      CheckRun& check = newest[Text(status, "name")];
      if (Number(status, "id") < check.id) continue;
      const std::string state = Text(status, "status");
      check = {.name = Text(status, "name"),
               .state = IsOneOf(state, {"success", "skipped"}) || Flag(status, "allow_failure")
                            ? CheckRun::kPassed
                        : IsOneOf(state, {"failed", "canceled"}) ? CheckRun::kFailed
                                                                 : CheckRun::kRunning,
               .summary = Text(status, "description"),
               .url = Text(status, "target_url"),
               .id = Number(status, "id"),
               .is_job = true};
    }
    std::vector<CheckRun> checks;
    checks.reserve(newest.size());
    for (auto& [name, check] : newest) checks.push_back(std::move(check));
    return checks;
  }

  absl::StatusOr<std::string> LogOf(const CheckRun& check, const std::string&) override {
    return api_.GetText(absl::StrCat(project_, "/jobs/", check.id, "/trace"));
  }

  absl::Status Rerun(const std::vector<CheckRun>& failed) override {
    for (const CheckRun& check : failed) {
      const std::string path = absl::StrCat(project_, "/jobs/", check.id, "/retry");
      RETURN_IF_ERROR(api_.Write("POST", path, Json::object()).status());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Issue>> OpenIssues(const std::string& label) override {
    ASSIGN_OR_RETURN(
        const std::vector<Json> entries,
        api_.List(project_ + "/issues?state=opened&per_page=100&labels=" + Escaped(label)));
    std::vector<Issue> issues;
    for (const Json& entry : entries) {
      ASSIGN_OR_RETURN(issues.emplace_back(), ReadIssue(entry));
    }
    return issues;
  }

  absl::StatusOr<Issue> GetIssue(int64_t number) override {
    ASSIGN_OR_RETURN(const Json json, api_.Get(IssuePath(number)));
    return ReadIssue(json);
  }

  absl::StatusOr<std::vector<int64_t>> BlockersOf(int64_t number) override {
    ASSIGN_OR_RETURN(const auto links, api_.List(IssuePath(number) + "/links?per_page=100"));
    std::vector<int64_t> numbers;
    for (const Json& link : links) {
      const int64_t other = Number(link, "iid");
      if (Text(link, "link_type") == "is_blocked_by" && Text(link, "state") == "opened" &&
          absl::EqualsIgnoreCase(Text(link, "references.full"), absl::StrCat(name_, "#", other))) {
        numbers.push_back(other);
      }
    }
    return numbers;
  }

  absl::StatusOr<bool> CanWrite(const std::string&, int64_t user_id) override {
    const absl::StatusOr<Json> member = api_.Get(absl::StrCat(project_, "/members/all/", user_id));
    if (absl::IsNotFound(member.status())) return false;
    RETURN_IF_ERROR(member.status());
    return Number(*member, "access_level") >= kDeveloper;
  }

  absl::Status CloseIssue(int64_t number) override {
    return api_.Write("PUT", IssuePath(number), {{"state_event", "close"}}).status();
  }

  absl::Status Comment(int64_t number, const std::string& marker, const std::string& text,
                       bool may_add) override {
    const std::string path = IssuePath(number) + "/notes";
    ASSIGN_OR_RETURN(const std::vector<Json> notes, api_.List(path + "?per_page=100"));
    for (const Json& note : notes) {
      if (!absl::StrContains(Text(note, "body"), marker)) continue;
      ASSIGN_OR_RETURN(const Json self, api_.Get("/user"));
      if (Number(self, "id") != Number(note, "author.id")) continue;
      if (Text(note, "body") == text) return absl::OkStatus();
      return api_.Write("PUT", absl::StrCat(path, "/", Number(note, "id")), {{"body", text}})
          .status();
    }
    return may_add ? api_.Write("POST", path, {{"body", text}}).status() : absl::OkStatus();
  }

 private:
  std::string PathOf(int64_t pull) const {
    return absl::StrCat(project_, "/merge_requests/", pull);
  }
  std::string IssuePath(int64_t issue) const { return absl::StrCat(project_, "/issues/", issue); }

  absl::StatusOr<std::vector<Pull>> ListPulls(const std::string& query, int pages) {
    ASSIGN_OR_RETURN(const std::vector<Json> entries,
                     api_.List(project_ + "/merge_requests?per_page=100&" + query, "", pages));
    std::vector<Pull> pulls;
    for (const Json& entry : entries) {
      ASSIGN_OR_RETURN(pulls.emplace_back(), ReadPull(entry));
    }
    return pulls;
  }

  Api api_;
  const std::string name_;
  const std::string project_;
};

}  // namespace

std::unique_ptr<Forge> NewGitlab(const Connection& connection) {
  return std::make_unique<Gitlab>(connection);
}

}  // namespace platy::forge
