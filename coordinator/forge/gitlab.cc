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
constexpr int kGitlabPagesOfEnded = 3;

bool IsOneOf(const std::string& word, std::initializer_list<absl::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsOauthToken(const std::string& token) {
  return token.size() == 64 && std::all_of(token.begin(), token.end(), absl::ascii_isxdigit);
}

absl::StatusOr<Pull> ReadPull(const JsonValue& json) {
  const std::string state = json["state"].text();
  Pull pull = {.number = json["iid"].count(),
               .state = state == "merged"   ? Pull::kMerged
                        : state == "closed" ? Pull::kClosed
                                            : Pull::kOpen,
               .url = OneLine(json["web_url"].text(), 2000),
               .body = json["description"].text(),
               .head = json["sha"].text(),
               .base = json["target_branch"].text()};
  if (pull.number <= 0 || pull.base.empty() ||
      !IsOneOf(state, {"opened", "locked", "merged", "closed"})) {
    return Nonsense("a merge request");
  }
  if (json["source_project_id"].count() == json["target_project_id"].count())
    pull.branch = json["source_branch"].text();
  // A fast-forward makes no commit.
  pull.merge_commit =
      Or(json["merge_commit_sha"].text(), Or(json["squash_commit_sha"].text(), pull.head));
  if (!git::IsObjectId(pull.merge_commit)) pull.merge_commit.clear();
  pull.stamp = absl::StrCat(json["updated_at"].text(), " ", state, " ", pull.head);
  const std::string status = json["detailed_merge_status"].text();
  if (!IsOneOf(status, {"", "mergeable", "need_rebase", "unchecked", "checking", "preparing",
                        "approvals_syncing", "ci_still_running"})) {
    pull.hindrance = "GitLab says: " + absl::StrReplaceAll(OneLine(status, 60), {{"_", " "}});
  }
  return pull;
}

absl::StatusOr<Issue> ReadGitlabIssue(const JsonValue& json) {
  Issue issue = {.number = json["iid"].count(),
                 .is_open = json["state"].text() == "opened",
                 .url = json["web_url"].text(),
                 .title = json["title"].text(),
                 .body = json["description"].text(),
                 .author = json["author"]["username"].text(),
                 .author_id = json["author"]["id"].count()};
  if (issue.number <= 0 || json["state"].text().empty()) return Nonsense("an issue");
  for (const JsonValue& label : json["labels"].elements()) issue.labels.push_back(label.text());
  return issue;
}

// The user's notes that nobody has resolved. A newer note makes it another request.
ChangeRequest RequestBy(const JsonValue& user, const std::vector<JsonValue>& discussions) {
  ChangeRequest request = {.author = user["username"].text()};
  int64_t newest = 0;
  for (const JsonValue& discussion : discussions) {
    for (const JsonValue& note : discussion["notes"].elements()) {
      if (note["author"]["id"].count() != user["id"].count() || note["system"].is(true)) continue;
      newest = std::max(newest, note["id"].count());
      if (note["resolved"].is(true)) continue;
      if (const std::string path = note["position"]["new_path"].text(); !path.empty())
        absl::StrAppend(&request.text, path, ":", note["position"]["new_line"].count(), ": ");
      absl::StrAppend(&request.text, note["body"].text(), "\n\n");
    }
  }
  request.id = absl::StrCat(user["id"].count(), "/", newest);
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
    ASSIGN_OR_RETURN(const JsonValue project, api_.Get(project_));
    if (!project.has("path_with_namespace")) return Nonsense("a project");
    ASSIGN_OR_RETURN(const JsonValue seen,
                     api_.Get(project_ + "/repository/branches/" + Escaped(branch)));
    const std::string method = project["merge_method"].text();
    BranchRules rules = {
        .can_push =
            seen["can_push"].is(true) ||
            std::max(project["permissions"]["project_access"]["access_level"].count(),
                     project["permissions"]["group_access"]["access_level"].count()) >= kDeveloper,
        .is_protected = seen["protected"].is(true),
        .guards_base = method == "ff" || method == "rebase_merge",
        .merge_methods = {project["squash_option"].text() == "always" ? "squash" : method}};
    if (project["only_allow_merge_if_pipeline_succeeds"].is(true)) rules.required_checks = {"*"};
    return rules;
  }

  absl::StatusOr<std::vector<Pull>> RecentPulls() override {
    return ListPulls("state=all&order_by=updated_at", 1);
  }

  absl::StatusOr<std::vector<Pull>> EndedPulls() override {
    return ListPulls("state=merged&order_by=updated_at", kGitlabPagesOfEnded);
  }

  absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch) override {
    return ListPulls("state=all&source_branch=" + Escaped(branch), 0);
  }

  absl::StatusOr<Pull> GetPull(int64_t number) override {
    ASSIGN_OR_RETURN(const JsonValue json, api_.Get(PathOf(number)));
    if (json["iid"].count() != number) return Nonsense("the merge request that was asked for");
    return ReadPull(json);
  }

  absl::StatusOr<Pull> OpenPull(const std::string& branch, const PullText& text) override {
    ASSIGN_OR_RETURN(const JsonValue json, api_.Write("POST", project_ + "/merge_requests",
                                                      {{"source_branch", branch},
                                                       {"target_branch", text.base},
                                                       {"title", text.title},
                                                       {"description", text.body}}));
    return ReadPull(json);
  }

  absl::Status EditPull(int64_t number, const PullText& text) override {
    Body edit = Body::object();
    if (!text.base.empty()) edit["target_branch"] = text.base;
    if (!text.title.empty()) edit["title"] = text.title;
    if (!text.body.empty()) edit["description"] = text.body;
    return api_.Write("PUT", PathOf(number), edit).status();
  }

  absl::StatusOr<Reviews> ReviewsOf(int64_t number, const std::vector<std::string>&) override {
    ASSIGN_OR_RETURN(const auto reviewers, api_.List(PathOf(number) + "/reviewers?per_page=100"));
    Reviews reviews;
    for (const JsonValue& reviewer : reviewers) {
      if (reviewer["state"].text() != "requested_changes") continue;
      ASSIGN_OR_RETURN(const bool is_writer, CanWrite("", reviewer["user"]["id"].count()));
      if (!is_writer) continue;
      ASSIGN_OR_RETURN(const auto threads, api_.List(PathOf(number) + "/discussions?per_page=100"));
      reviews.requests.push_back(RequestBy(reviewer["user"], threads));
    }
    return reviews;
  }

  absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) override {
    ASSIGN_OR_RETURN(const JsonValue before, api_.Get(PathOf(wish.number)));
    if (IsOneOf(before["detailed_merge_status"].text(),
                {"unchecked", "checking", "preparing", "approvals_syncing", "ci_still_running"})) {
      return absl::UnavailableError("GitLab is still working out whether it can be merged");
    }
    const Body request = {{"sha", wish.head},
                          {"squash", rules.merge_methods.front() == "squash"},
                          {"squash_commit_message", wish.subject + "\n\n" + wish.body}};
    RETURN_IF_ERROR(api_.Write("PUT", PathOf(wish.number) + "/merge", request).status());
    return MergeOutcome::kMerged;
  }

  absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) override {
    ASSIGN_OR_RETURN(const std::vector<JsonValue> statuses,
                     api_.List(absl::StrCat(project_, "/repository/commits/", commit,
                                            "/statuses?per_page=100")));
    std::map<std::string, CheckRun> newest;
    for (const JsonValue& status : statuses) {
      CheckRun& check = newest[status["name"].text()];
      if (status["id"].count() < check.id) continue;
      const std::string state = status["status"].text();
      check = {.name = status["name"].text(),
               .state = IsOneOf(state, {"success", "skipped"}) || status["allow_failure"].is(true)
                            ? CheckRun::kPassed
                        : IsOneOf(state, {"failed", "canceled"}) ? CheckRun::kFailed
                                                                 : CheckRun::kRunning,
               .summary = status["description"].text(),
               .url = status["target_url"].text(),
               .id = status["id"].count(),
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
      RETURN_IF_ERROR(api_.Write("POST", path, Body::object()).status());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Issue>> OpenIssues(const std::string& label) override {
    ASSIGN_OR_RETURN(
        const std::vector<JsonValue> entries,
        api_.List(project_ + "/issues?state=opened&per_page=100&labels=" + Escaped(label)));
    std::vector<Issue> issues;
    for (const JsonValue& entry : entries) {
      ASSIGN_OR_RETURN(issues.emplace_back(), ReadGitlabIssue(entry));
    }
    return issues;
  }

  absl::StatusOr<Issue> GetIssue(int64_t number) override {
    ASSIGN_OR_RETURN(const JsonValue json, api_.Get(IssuePath(number)));
    return ReadGitlabIssue(json);
  }

  absl::StatusOr<std::vector<int64_t>> BlockersOf(int64_t number) override {
    ASSIGN_OR_RETURN(const auto links, api_.List(IssuePath(number) + "/links?per_page=100"));
    std::vector<int64_t> numbers;
    for (const JsonValue& link : links) {
      const int64_t other = link["iid"].count();
      if (link["link_type"].text() == "is_blocked_by" && link["state"].text() == "opened" &&
          absl::EqualsIgnoreCase(link["references"]["full"].text(),
                                 absl::StrCat(name_, "#", other))) {
        numbers.push_back(other);
      }
    }
    return numbers;
  }

  absl::StatusOr<bool> CanWrite(const std::string&, int64_t user_id) override {
    const absl::StatusOr<JsonValue> member =
        api_.Get(absl::StrCat(project_, "/members/all/", user_id));
    if (absl::IsNotFound(member.status())) return false;
    RETURN_IF_ERROR(member.status());
    return (*member)["access_level"].count() >= kDeveloper;
  }

  absl::Status CloseIssue(int64_t number) override {
    return api_.Write("PUT", IssuePath(number), {{"state_event", "close"}}).status();
  }

  absl::Status Comment(int64_t number, const std::string& marker, const std::string& text,
                       bool may_add) override {
    const std::string path = IssuePath(number) + "/notes";
    ASSIGN_OR_RETURN(const std::vector<JsonValue> notes, api_.List(path + "?per_page=100"));
    for (const JsonValue& note : notes) {
      if (!absl::StrContains(note["body"].text(), marker)) continue;
      ASSIGN_OR_RETURN(const JsonValue self, api_.Get("/user"));
      if (self["id"].count() != note["author"]["id"].count()) continue;
      if (note["body"].text() == text) return absl::OkStatus();
      return api_.Write("PUT", absl::StrCat(path, "/", note["id"].count()), {{"body", text}})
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
    ASSIGN_OR_RETURN(const std::vector<JsonValue> entries,
                     api_.List(project_ + "/merge_requests?per_page=100&" + query, "", pages));
    std::vector<Pull> pulls;
    for (const JsonValue& entry : entries) {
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
