#include "coordinator/forge/github_like.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"

namespace platy::forge {
namespace {

constexpr size_t kLongestHunk = 600;

absl::StatusOr<Issue> ReadIssue(const JsonValue& json) {
  Issue issue = {
      .number = json["number"].count(),
      .is_open = json["state"].text() == "open",
      .url = json["html_url"].text(),
      .title = json["title"].text(),
      .body = json["body"].text(),
      .author = json["user"]["login"].text(),
      .author_id = json["user"]["id"].count(),
      .may_be_blocked = json["issue_dependencies_summary"]["total_blocked_by"].integer(1) != 0};
  if (issue.number <= 0 || json["state"].text().empty()) return Nonsense("an issue");
  for (const JsonValue& label : json["labels"].elements())
    issue.labels.push_back(Or(label.text(), label["name"].text()));
  return issue;
}

bool IsPull(const JsonValue& issue) { return issue["pull_request"].exists(); }

}  // namespace

GithubLike::GithubLike(const Connection& connection, const std::string& root,
                       std::map<std::string, std::string> headers, absl::Duration write_spacing,
                       std::string page_size)
    : api_(connection, root, std::move(headers), write_spacing),
      repo_("/repos/" + connection.settings.repository()),
      page_size_(std::move(page_size)) {}

absl::StatusOr<Pull> GithubLike::GetPull(int64_t number) {
  ASSIGN_OR_RETURN(const JsonValue json, api_.Get(absl::StrCat(repo_, "/pulls/", number)));
  if (json["number"].count() != number) return Nonsense("the pull request that was asked for");
  return ReadPull(json);
}

absl::StatusOr<Pull> GithubLike::OpenPull(const std::string& branch, const PullText& text) {
  ASSIGN_OR_RETURN(
      const JsonValue json,
      api_.Write(
          "POST", repo_ + "/pulls",
          {{"head", branch}, {"base", text.base}, {"title", text.title}, {"body", text.body}}));
  return ReadPull(json);
}

absl::Status GithubLike::EditPull(int64_t number, const PullText& text) {
  Body edit = Body::object();
  if (!text.base.empty()) edit["base"] = text.base;
  if (!text.title.empty()) edit["title"] = text.title;
  if (!text.body.empty()) edit["body"] = text.body;
  return api_.Write("PATCH", absl::StrCat(repo_, "/pulls/", number), edit).status();
}

absl::StatusOr<Reviews> GithubLike::ReviewsOf(int64_t number,
                                              const std::vector<std::string>& heard) {
  ASSIGN_OR_RETURN(const std::vector<JsonValue> all,
                   List(absl::StrCat("/pulls/", number, "/reviews")));
  // By author: the last approval, or the requests for changes since then.
  std::map<std::string, std::vector<JsonValue>> verdicts;
  const auto approves = [](const JsonValue& review) {
    return review["state"].text() == "APPROVED";
  };
  for (const JsonValue& review : all) {
    const std::string state = review["state"].text();
    const bool objects = state == "CHANGES_REQUESTED" || state == "REQUEST_CHANGES";
    if (!objects && state != "APPROVED" && state != "DISMISSED") continue;
    std::vector<JsonValue>& own = verdicts[review["user"]["login"].text()];
    if (!objects || (!own.empty() && approves(own.back()))) own.clear();
    if (state != "DISMISSED" && !review["dismissed"].is(true)) own.push_back(review);
  }
  Reviews reviews;
  for (const auto& [author, own] : verdicts) {
    if (own.empty() || author.empty()) continue;
    ASSIGN_OR_RETURN(const bool is_writer, IsByWriter(own.back()));
    if (!is_writer) continue;
    if (approves(own.back())) {
      ++reviews.approvals;
      continue;
    }
    for (const JsonValue& review : own) {
      ChangeRequest request = {absl::StrCat(review["id"].count()), author};
      if (std::count(heard.begin(), heard.end(), request.id) == 0) {
        ASSIGN_OR_RETURN(request.text, TextOfReview(number, review));
      }
      reviews.requests.push_back(std::move(request));
    }
  }
  return reviews;
}

absl::StatusOr<std::string> GithubLike::TextOfReview(int64_t number, const JsonValue& review) {
  ASSIGN_OR_RETURN(
      const std::vector<JsonValue> comments,
      List(absl::StrCat("/pulls/", number, "/reviews/", review["id"].count(), "/comments")));
  std::string text = review["body"].text();
  for (const JsonValue& comment : comments) {
    // On GitHub, `position` counts the lines of a diff. The hunk's last line is the one meant.
    int64_t line = std::max(comment["line"].count(), comment["original_line"].count());
    if (comment.has("resolver")) line = comment["position"].count();
    absl::StrAppend(&text, "\n\n", comment["path"].text(), line > 0 ? absl::StrCat(":", line) : "",
                    ": ", comment["body"].text(), "\n",
                    Tail(comment["diff_hunk"].text(), kLongestHunk));
  }
  return text;
}

absl::StatusOr<Issue> GithubLike::GetIssue(int64_t number) {
  ASSIGN_OR_RETURN(const JsonValue json, api_.Get(absl::StrCat(repo_, "/issues/", number)));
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
  ASSIGN_OR_RETURN(const std::vector<JsonValue> comments, List(path));
  for (const JsonValue& comment : comments) {
    if (!absl::StrContains(comment["body"].text(), marker)) continue;
    // An app's token has no user, and its comments are a bot's.
    const absl::StatusOr<JsonValue> self = api_.Get("/user");
    if (!self.ok() && !absl::IsPermissionDenied(self.status())) return self.status();
    if (self.ok() ? (*self)["id"].count() != comment["user"]["id"].count()
                  : comment["user"]["type"].text() != "Bot") {
      continue;
    }
    if (comment["body"].text() == text) return absl::OkStatus();
    return api_
        .Write("PATCH", absl::StrCat(repo_, "/issues/comments/", comment["id"].count()),
               {{"body", text}})
        .status();
  }
  return may_add ? api_.Write("POST", repo_ + path, {{"body", text}}).status() : absl::OkStatus();
}

absl::StatusOr<std::vector<JsonValue>> GithubLike::List(const std::string& path,
                                                        const std::string& key, int pages) {
  return api_.List(absl::StrCat(repo_, path, absl::StrContains(path, '?') ? "&" : "?", page_size_),
                   key, pages);
}

absl::StatusOr<std::vector<Pull>> GithubLike::ListPulls(const std::string& query, int pages) {
  ASSIGN_OR_RETURN(const std::vector<JsonValue> entries, List("/pulls?" + query, "", pages));
  std::vector<Pull> pulls;
  for (const JsonValue& entry : entries) {
    ASSIGN_OR_RETURN(pulls.emplace_back(), ReadPull(entry));
  }
  return pulls;
}

absl::StatusOr<std::vector<Issue>> GithubLike::ListIssues(const std::string& query) {
  ASSIGN_OR_RETURN(const std::vector<JsonValue> entries, List("/issues?state=open&" + query));
  std::vector<Issue> issues;
  for (const JsonValue& entry : entries) {
    if (IsPull(entry)) continue;
    ASSIGN_OR_RETURN(issues.emplace_back(), ReadIssue(entry));
  }
  return issues;
}

absl::StatusOr<std::vector<CheckRun>> GithubLike::StatusesOf(const std::string& commit,
                                                             const char* state_key) {
  ASSIGN_OR_RETURN(const std::vector<JsonValue> statuses,
                   List(absl::StrCat("/commits/", commit, "/status"), "statuses"));
  std::vector<CheckRun> checks;
  for (const JsonValue& status : statuses) {
    const std::string state = status[state_key].text();
    const bool passed = state == "success" || state == "skipped" || state == "warning";
    checks.push_back({.name = status["context"].text(),
                      .state = passed                                   ? CheckRun::kPassed
                               : state == "failure" || state == "error" ? CheckRun::kFailed
                                                                        : CheckRun::kRunning,
                      .summary = status["description"].text(),
                      .url = status["target_url"].text(),
                      .id = status["id"].count()});
  }
  return checks;
}

absl::StatusOr<std::vector<int64_t>> GithubLike::ListBlockers(const std::string& path) {
  const absl::StatusOr<std::vector<JsonValue>> entries = List(path);
  std::vector<int64_t> numbers;
  // The server is too old for dependencies, or has them turned off.
  if (absl::IsNotFound(entries.status())) return numbers;
  RETURN_IF_ERROR(entries.status());
  for (const JsonValue& entry : *entries) {
    const int64_t number = entry["number"].count();
    const std::string own = absl::StrCat(repo_, "/issues/", number);
    if (entry["state"].text() == "open" && !IsPull(entry) &&
        absl::EndsWithIgnoreCase(entry["url"].text(), own)) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

absl::StatusOr<bool> GithubLike::HasWritePermission(const std::string& user) {
  if (user.empty()) return false;
  const absl::StatusOr<JsonValue> json =
      api_.Get(absl::StrCat(repo_, "/collaborators/", Escaped(user), "/permission"));
  if (absl::IsNotFound(json.status())) return false;
  RETURN_IF_ERROR(json.status());
  const std::string permission = (*json)["permission"].text();
  if (permission.empty()) return Nonsense("a permission");
  return permission == "write" || permission == "admin" || permission == "owner";
}

absl::StatusOr<Pull> GithubLike::ReadPull(const JsonValue& json) const {
  const std::string state = json["state"].text();
  Pull pull = {.number = json["number"].count(),
               .state = state == "open"                    ? Pull::kOpen
                        : json["merged_at"].text().empty() ? Pull::kClosed
                                                           : Pull::kMerged,
               .url = OneLine(json["html_url"].text(), 2000),
               .body = json["body"].text(),
               .head = json["head"]["sha"].text(),
               .base = json["base"]["ref"].text(),
               .merge_commit = json["merge_commit_sha"].text()};
  if (pull.number <= 0 || (state != "open" && state != "closed") || pull.base.empty())
    return Nonsense("a pull request");
  if (!git::IsObjectId(pull.merge_commit)) pull.merge_commit.clear();
  if (json["head"]["repo"]["id"].count() == json["base"]["repo"]["id"].count())
    pull.branch = BranchOf(json);
  pull.stamp = absl::StrCat(json["updated_at"].text(), " ", state, " ", pull.head);
  if (json["mergeable_state"].text() == "blocked")
    pull.hindrance = "a rule of the branch is not met";
  if (json["draft"].is(true)) pull.hindrance = "it is a draft";
  return pull;
}

std::string ChooseMethod(const BranchRules& rules, const std::vector<std::string>& preferred) {
  const auto found = std::find_first_of(preferred.begin(), preferred.end(),
                                        rules.merge_methods.begin(), rules.merge_methods.end());
  return found != preferred.end() ? *found : preferred.front();
}

}  // namespace platy::forge
