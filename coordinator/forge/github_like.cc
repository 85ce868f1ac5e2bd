#include "coordinator/forge/github_like.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"

namespace platy::forge {
namespace {

constexpr size_t kLongestHunk = 600;

absl::StatusOr<Issue> ReadIssue(const Json& json) {
  Issue issue = {.number = Number(json, "number"),
                 .is_open = Text(json, "state") == "open",
                 .url = Text(json, "html_url"),
                 .title = Text(json, "title"),
                 .body = Text(json, "body"),
                 .author = Text(json, "user.login"),
                 .author_id = Number(json, "user.id"),
                 .may_be_blocked = At(json, "issue_dependencies_summary.total_blocked_by") != 0};
  if (issue.number <= 0 || Text(json, "state").empty()) return Nonsense("an issue");
  for (const Json& label : Entries(json, "labels"))
    issue.labels.push_back(Or(Text(label), Text(label, "name")));
  return issue;
}

bool IsPull(const Json& issue) { return At(issue, "pull_request").is_object(); }

}  // namespace

GithubLike::GithubLike(const Connection& connection, const std::string& root,
                       std::map<std::string, std::string> headers, absl::Duration write_spacing,
                       std::string page_size)
    : api_(connection, root, std::move(headers), write_spacing),
      repo_("/repos/" + connection.settings.repository()),
      page_size_(std::move(page_size)) {}

absl::StatusOr<Pull> GithubLike::GetPull(int64_t number) {
  ASSIGN_OR_RETURN(const Json json, api_.Get(absl::StrCat(repo_, "/pulls/", number)));
  if (Number(json, "number") != number) return Nonsense("the pull request that was asked for");
  return ReadPull(json);
}

absl::StatusOr<Pull> GithubLike::OpenPull(const std::string& branch, const PullText& text) {
  ASSIGN_OR_RETURN(
      const Json json,
      api_.Write(
          "POST", repo_ + "/pulls",
          {{"head", branch}, {"base", text.base}, {"title", text.title}, {"body", text.body}}));
  return ReadPull(json);
}

absl::Status GithubLike::EditPull(int64_t number, const PullText& text) {
  Json edit = Json::object();
  if (!text.base.empty()) edit["base"] = text.base;
  if (!text.title.empty()) edit["title"] = text.title;
  if (!text.body.empty()) edit["body"] = text.body;
  return api_.Write("PATCH", absl::StrCat(repo_, "/pulls/", number), edit).status();
}

absl::StatusOr<Reviews> GithubLike::ReviewsOf(int64_t number,
                                              const std::vector<std::string>& heard) {
  ASSIGN_OR_RETURN(const std::vector<Json> all, List(absl::StrCat("/pulls/", number, "/reviews")));
  // By author: the last approval, or the requests for changes since then.
  std::map<std::string, std::vector<const Json*>> verdicts;
  const auto approves = [](const Json* review) { return Text(*review, "state") == "APPROVED"; };
  for (const Json& review : all) {
    const std::string state = Text(review, "state");
    const bool objects = state == "CHANGES_REQUESTED" || state == "REQUEST_CHANGES";
    if (!objects && state != "APPROVED" && state != "DISMISSED") continue;
    std::vector<const Json*>& own = verdicts[Text(review, "user.login")];
    if (!objects || (!own.empty() && approves(own.back()))) own.clear();
    if (state != "DISMISSED" && !Flag(review, "dismissed")) own.push_back(&review);
  }
  Reviews reviews;
  for (const auto& [author, own] : verdicts) {
    if (own.empty() || author.empty()) continue;
    ASSIGN_OR_RETURN(const bool is_writer, IsByWriter(*own.back()));
    if (!is_writer) continue;
    if (approves(own.back())) {
      ++reviews.approvals;
      continue;
    }
    for (const Json* review : own) {
      ChangeRequest request = {absl::StrCat(Number(*review, "id")), author};
      if (std::count(heard.begin(), heard.end(), request.id) == 0) {
        ASSIGN_OR_RETURN(request.text, TextOfReview(number, *review));
      }
      reviews.requests.push_back(std::move(request));
    }
  }
  return reviews;
}

absl::StatusOr<std::string> GithubLike::TextOfReview(int64_t number, const Json& review) {
  ASSIGN_OR_RETURN(
      const std::vector<Json> comments,
      List(absl::StrCat("/pulls/", number, "/reviews/", Number(review, "id"), "/comments")));
  std::string text = Text(review, "body");
  for (const Json& comment : comments) {
    // On GitHub, `position` counts the lines of a diff. The hunk's last line is the one meant.
    int64_t line = std::max(Number(comment, "line"), Number(comment, "original_line"));
    if (comment.contains("resolver")) line = Number(comment, "position");
    absl::StrAppend(&text, "\n\n", Text(comment, "path"), line > 0 ? absl::StrCat(":", line) : "",
                    ": ", Text(comment, "body"), "\n",
                    Tail(Text(comment, "diff_hunk"), kLongestHunk));
  }
  return text;
}

absl::StatusOr<Issue> GithubLike::GetIssue(int64_t number) {
  ASSIGN_OR_RETURN(const Json json, api_.Get(absl::StrCat(repo_, "/issues/", number)));
  if (IsPull(json)) return absl::NotFoundError(absl::StrCat("#", number, " is a pull request"));
  return ReadIssue(json);
}

absl::Status GithubLike::CloseIssue(int64_t number) {
  return api_.Write("PATCH", absl::StrCat(repo_, "/issues/", number), {{"state", "closed"}})
      .status();
}

absl::Status GithubLike::Comment(int64_t number, const std::string& marker, const std::string& text,
                                 bool may_add) {
  const std::string path = absl::StrCat("/issues/", number, "/comments");
  ASSIGN_OR_RETURN(const std::vector<Json> comments, List(path));
  for (const Json& comment : comments) {
    if (!absl::StrContains(Text(comment, "body"), marker)) continue;
    // An app's token has no user, and its comments are a bot's.
    const absl::StatusOr<Json> self = api_.Get("/user");
    if (!self.ok() && !absl::IsPermissionDenied(self.status())) return self.status();
    if (self.ok() ? Number(*self, "id") != Number(comment, "user.id")
                  : Text(comment, "user.type") != "Bot") {
      continue;
    }
    if (Text(comment, "body") == text) return absl::OkStatus();
    return api_
        .Write("PATCH", absl::StrCat(repo_, "/issues/comments/", Number(comment, "id")),
               {{"body", text}})
        .status();
  }
  return may_add ? api_.Write("POST", repo_ + path, {{"body", text}}).status() : absl::OkStatus();
}

absl::StatusOr<std::vector<Json>> GithubLike::List(const std::string& path, const std::string& key,
                                                   int pages) {
  return api_.List(absl::StrCat(repo_, path, absl::StrContains(path, '?') ? "&" : "?", page_size_),
                   key, pages);
}

absl::StatusOr<std::vector<Pull>> GithubLike::ListPulls(const std::string& query, int pages) {
  ASSIGN_OR_RETURN(const std::vector<Json> entries, List("/pulls?" + query, "", pages));
  std::vector<Pull> pulls;
  for (const Json& entry : entries) {
    ASSIGN_OR_RETURN(pulls.emplace_back(), ReadPull(entry));
  }
  return pulls;
}

absl::StatusOr<std::vector<Issue>> GithubLike::ListIssues(const std::string& query) {
  ASSIGN_OR_RETURN(const std::vector<Json> entries, List("/issues?state=open&" + query));
  std::vector<Issue> issues;
  for (const Json& entry : entries) {
    if (IsPull(entry)) continue;
    ASSIGN_OR_RETURN(issues.emplace_back(), ReadIssue(entry));
  }
  return issues;
}

absl::StatusOr<std::vector<CheckRun>> GithubLike::StatusesOf(const std::string& commit,
                                                             const char* state_key) {
  ASSIGN_OR_RETURN(const std::vector<Json> statuses,
                   List(absl::StrCat("/commits/", commit, "/status"), "statuses"));
  std::vector<CheckRun> checks;
  for (const Json& status : statuses) {
    const std::string state = Text(status, state_key);
    const bool passed = state == "success" || state == "skipped" || state == "warning";
    checks.push_back({.name = Text(status, "context"),
                      .state = passed                                   ? CheckRun::kPassed
                               : state == "failure" || state == "error" ? CheckRun::kFailed
                                                                        : CheckRun::kRunning,
                      .summary = Text(status, "description"),
                      .url = Text(status, "target_url"),
                      .id = Number(status, "id")});
  }
  return checks;
}

absl::StatusOr<std::vector<int64_t>> GithubLike::ListBlockers(const std::string& path) {
  const absl::StatusOr<std::vector<Json>> entries = List(path);
  std::vector<int64_t> numbers;
  // The server is too old for dependencies, or has them turned off.
  if (absl::IsNotFound(entries.status())) return numbers;
  RETURN_IF_ERROR(entries.status());
  for (const Json& entry : *entries) {
    const int64_t number = Number(entry, "number");
    const std::string own = absl::StrCat(repo_, "/issues/", number);
    if (Text(entry, "state") == "open" && !IsPull(entry) &&
        absl::EndsWithIgnoreCase(Text(entry, "url"), own)) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

absl::StatusOr<bool> GithubLike::HasWritePermission(const std::string& user) {
  if (user.empty()) return false;
  const absl::StatusOr<Json> json =
      api_.Get(absl::StrCat(repo_, "/collaborators/", Escaped(user), "/permission"));
  if (absl::IsNotFound(json.status())) return false;
  RETURN_IF_ERROR(json.status());
  const std::string permission = Text(*json, "permission");
  if (permission.empty()) return Nonsense("a permission");
  return permission == "write" || permission == "admin" || permission == "owner";
}

absl::StatusOr<Pull> GithubLike::ReadPull(const Json& json) const {
  const std::string state = Text(json, "state");
  Pull pull = {.number = Number(json, "number"),
               .state = state == "open"                   ? Pull::kOpen
                        : Text(json, "merged_at").empty() ? Pull::kClosed
                                                          : Pull::kMerged,
               .url = OneLine(Text(json, "html_url"), 2000),
               .body = Text(json, "body"),
               .head = Text(json, "head.sha"),
               .base = Text(json, "base.ref"),
               .merge_commit = Text(json, "merge_commit_sha")};
  if (pull.number <= 0 || (state != "open" && state != "closed") || pull.base.empty())
    return Nonsense("a pull request");
  if (!git::IsObjectId(pull.merge_commit)) pull.merge_commit.clear();
  if (Number(json, "head.repo.id") == Number(json, "base.repo.id")) pull.branch = BranchOf(json);
  pull.stamp = absl::StrCat(Text(json, "updated_at"), " ", state, " ", pull.head);
  if (Text(json, "mergeable_state") == "blocked")
    pull.hindrance = "a rule of the branch is not met";
  if (Flag(json, "draft")) pull.hindrance = "it is a draft";
  return pull;
}

std::string ChooseMethod(const BranchRules& rules, const std::vector<std::string>& preferred) {
  const auto found = std::find_first_of(preferred.begin(), preferred.end(),
                                        rules.merge_methods.begin(), rules.merge_methods.end());
  return found != preferred.end() ? *found : preferred.front();
}

}  // namespace platy::forge
