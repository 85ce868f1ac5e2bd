#include "coordinator/trackers/issue_service.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "common/base/enums.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/forge/access.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/trackers/issue_items.h"
#include "platy/v1/issues.pb.h"

namespace platy {
namespace {

IncomingIssue Incoming(const forge::Issue& issue) {
  static const LazyRE2 kBug = {R"((?i)(?:(?:kind|type)[:/ ]+)?bug)"};
  IncomingIssue incoming = {.blocked_by = BlockersNamedIn(issue.body, issue.url)};
  incoming.issue.set_number(issue.number);
  incoming.issue.set_title(Or(OneLine(issue.title), absl::StrCat("Issue ", issue.number)));
  incoming.issue.set_body(issue.body);
  incoming.issue.set_url(issue.url);
  for (const std::string& label : issue.labels)
    incoming.issue.add_labels(RE2::FullMatch(label, *kBug) ? "safety" : label);
  return incoming;
}

// Reads the issues that were asked for from the forge, and leaves out those that must not be
// worked.
class Selection {
 public:
  Selection(forge::Forge& forge, const v1::ImportIssuesRequest& request,
            std::map<int64_t, const BacklogItem*> known)
      : forge_(forge), request_(request), known_(std::move(known)) {}

  absl::Status Read() {
    std::map<int64_t, forge::Issue> found;
    for (const std::string& label : request_.labels()) {
      ASSIGN_OR_RETURN(const std::vector<forge::Issue> issues, forge_.OpenIssues(label));
      const auto is_label = [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, label);
      };
      for (const forge::Issue& issue : issues) {
        if (std::any_of(issue.labels.begin(), issue.labels.end(), is_label))
          found[issue.number] = issue;
      }
    }
    for (const int64_t number : request_.numbers()) {
      ASSIGN_OR_RETURN(found[number], forge_.GetIssue(number));
    }
    for (const auto& [number, issue] : found) RETURN_IF_ERROR(Consider(issue));
    // Leaving one out may block another.
    for (size_t before = 0; before != chosen_.size();) {
      before = chosen_.size();
      for (const auto& [number, issue] : found) RETURN_IF_ERROR(DropIfBlocked(number));
    }
    return absl::OkStatus();
  }

  std::vector<IncomingIssue> chosen() const {
    std::vector<IncomingIssue> issues;
    issues.reserve(chosen_.size());
    for (const auto& [number, issue] : chosen_) issues.push_back(issue);
    return issues;
  }
  // Both are by number.
  const std::map<int64_t, std::string>& skipped() const { return skipped_; }
  const std::map<int64_t, std::string>& warnings() const { return warnings_; }

 private:
  bool IsNamed(int64_t number) const {
    return std::count(request_.numbers().begin(), request_.numbers().end(), number) != 0;
  }

  absl::Status Consider(const forge::Issue& issue) {
    if (!issue.is_open) {
      skipped_[issue.number] = "it is closed";
      return absl::OkStatus();
    }
    if (!IsNamed(issue.number)) {
      if (writers_.count(issue.author) == 0) {
        ASSIGN_OR_RETURN(writers_[issue.author], forge_.CanWrite(issue.author, issue.author_id));
      }
      if (!writers_[issue.author]) {
        skipped_[issue.number] = absl::StrCat(
            "its author ", OneLine(issue.author, 80), " has no write access; read it, ",
            "and then name it: `platy import issues ", issue.number, "`");
        return absl::OkStatus();
      }
    }
    IncomingIssue& incoming = chosen_[issue.number] = Incoming(issue);
    if (!issue.may_be_blocked) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<int64_t> blockers, forge_.BlockersOf(issue.number));
    for (const int64_t number : blockers) {
      incoming.blocked_by.push_back(number);
      is_open_[number] = true;
    }
    return absl::OkStatus();
  }

  absl::Status DropIfBlocked(int64_t number) {
    if (chosen_.count(number) == 0) return absl::OkStatus();
    for (const int64_t blocker : std::vector(chosen_.at(number).blocked_by)) {
      if (chosen_.count(blocker) != 0 || known_.count(blocker) != 0) continue;
      if (is_open_.count(blocker) == 0) {
        const absl::StatusOr<forge::Issue> issue = forge_.GetIssue(blocker);
        if (!issue.ok() && !absl::IsNotFound(issue.status())) return issue.status();
        is_open_[blocker] = issue.ok() && issue->is_open;
      }
      if (!is_open_[blocker]) continue;
      const std::string why = absl::StrCat("it is blocked by #", blocker, ", which is no item");
      if (IsNamed(number)) {
        warnings_[number] = why + "; its item does not wait for that";
        continue;
      }
      skipped_[number] = absl::StrCat(
          why, "; import that too, or name this one: ", "`platy import issues ", number, "`");
      chosen_.erase(number);
      break;
    }
    return absl::OkStatus();
  }

  forge::Forge& forge_;
  const v1::ImportIssuesRequest& request_;
  const std::map<int64_t, const BacklogItem*> known_;
  std::map<int64_t, IncomingIssue> chosen_;
  std::map<int64_t, std::string> skipped_, warnings_;
  std::map<int64_t, bool> is_open_;
  std::map<std::string, bool> writers_;
};

absl::Status ImportIssues(ToolCall& call, const v1::ImportIssuesRequest& request,
                          v1::ImportResponse& response) {
  if (request.labels().empty() && request.numbers().empty())
    return Invalid("say which issues: --label NAME, or their numbers");
  Project& project = call.services().project;
  const ProjectView view = call.view();
  RETURN_IF_ERROR(call.CheckConfig());
  if (!view.config.run_problems.empty()) return Invalid(view.config.run_problems[0]);
  ASSIGN_OR_RETURN(const v1::ForgeSettings settings, forge::ForgeOf(call.root(), view.config));
  ASSIGN_OR_RETURN(const auto forge, forge::Connect(project, settings, call.env()));
  const IssueImport how = {.provider = Spell(settings.kind()),
                           .repository = settings.repository(),
                           .area = kGeneral,
                           .options = {.dry_run = request.dry_run()}};
  Selection selection(*forge, request, ItemsOfIssues(*view.backlog, how.provider, how.repository));
  absl::Status read;
  call.Yielding([&] { read = selection.Read(); });
  // To a client, the forge's own codes would say that the coordinator is gone or refuses it.
  if (!read.ok()) return NotNow(read.message());
  ASSIGN_OR_RETURN(const auto results, WriteIssues(project, how, selection.chosen()));

  std::map<int64_t, std::string> skipped = selection.skipped();
  for (const auto& [number, warning] : selection.warnings())
    response.add_warnings(absl::StrCat("#", number, ": ", warning));
  for (const ImportedIssue& result : results) {
    if (result.fate == ImportedIssue::kSkipped) {
      skipped[result.number] = result.note;
      continue;
    }
    const bool is_new = result.fate == ImportedIssue::kCreated;
    *(is_new ? response.add_created() : response.add_updated()) = result.id;
    response.add_lines(absl::StrCat(is_new ? "created  " : "updated  ", result.id, "  #",
                                    result.number, " ", result.title));
    if (!result.note.empty())
      response.add_warnings(absl::StrCat("#", result.number, ": ", result.note));
  }
  for (const auto& [number, reason] : skipped) {
    v1::ImportResponse::Skipped& entry = *response.add_skipped();
    entry.set_source(absl::StrCat(how.repository, "#", number));
    entry.set_reason(reason);
    response.add_lines(absl::StrCat("skipped  ", entry.source(), ": ", reason));
  }
  if (results.empty() && skipped.empty()) return call.Done("No open issue has that label.");
  return call.Done(absl::StrCat(
      request.dry_run() ? "Would create " : "Created ", Count(response.created_size(), "item"),
      "; ", response.updated_size(), " updated, ", response.skipped_size(), " skipped."));
}

}  // namespace

void AddIssueService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ImportIssues);
}

}  // namespace platy
