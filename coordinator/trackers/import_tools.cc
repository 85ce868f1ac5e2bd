// Items from other trackers.
#include <map>

#include "absl/strings/ascii.h"
#include "common/base/text.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/trackers/issue_items.h"
#include "coordinator/trackers/issue_service.h"
#include "platy/v1/external.pb.h"

namespace platy {
namespace {

constexpr char kArea[] = "integrations";

absl::Status DraftExternalBacklogItems(ToolCall& call,
                                       const v1::DraftExternalBacklogItemsRequest& request,
                                       v1::DraftExternalBacklogItemsResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_provider(), NotBlank("provider", request.provider()));
  Strings verification = request.verification_command();
  if (verification.empty()) {
    verification.Add("make");
    verification.Add("check");
  }
  // Why a record with this key is skipped.
  std::map<std::string, std::string> known;
  for (const BacklogItem& item : call.view().backlog->items()) {
    for (const v1::ExternalRef& ref : item.file->external_refs())
      known[absl::AsciiStrToLower(KeyOf(ref))] = "it is " + item.id() + " already";
  }
  response.set_total(request.records_size());
  for (int i = 0; i < std::min(request.records_size(), request.limit()); ++i) {
    v1::ItemDraft& draft = *response.add_drafts();
    ASSIGN_OR_RETURN(draft, DraftOf(response.provider(), request.records(i), kArea));
    *draft.mutable_owned_surfaces() = request.owned_surfaces();
    *draft.mutable_verification_command() = verification;
    const auto [entry, is_new] =
        known.emplace(absl::AsciiStrToLower(draft.candidate_id()), "it is given twice");
    if (is_new) {
      response.set_returned(response.returned() + 1);
    } else {
      draft.set_skipped(true);
      draft.set_skip_reason(entry->second);
      response.set_skipped(response.skipped() + 1);
    }
  }
  if (response.returned() == 0) return call.Skip(absl::AlreadyExistsError("No record is new."));
  return call.Done(absl::StrCat("Drafted ", Count(response.returned(), "item"), " from ",
                                Count(response.total(), "record"), "."),
                   "Pass those that are wanted to create_backlog_items.");
}

absl::Status ImportGithubIssues(ToolCall& call, const v1::ImportGithubIssuesRequest& request,
                                v1::ImportGithubIssuesResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_owner(), NotBlank("owner", OneLine(request.owner())));
  ASSIGN_OR_RETURN(*response.mutable_repo(), NotBlank("repo", OneLine(request.repo())));
  const std::string wanted = absl::AsciiStrToLower(Or(request.state(), "open"));
  if (wanted != "open" && wanted != "closed" && wanted != "all")
    return Invalid("state must be open, closed or all");
  const auto skip = [&](int64_t number, const std::string& reason) {
    auto& skipped = *response.add_skipped();
    skipped.set_issue(number);
    skipped.set_reason(reason);
  };
  std::vector<IncomingIssue> issues;
  for (const v1::GithubIssue& issue : request.issues()) {
    if (issue.number() <= 0) return Invalid("an issue's number must be 1 or more");
    const std::string state = absl::AsciiStrToLower(Or(OneLine(issue.state()), "open"));
    if (wanted == "all" || state == wanted) {
      issues.push_back({issue, BlockersNamedIn(issue.body(), issue.url())});
    } else {
      skip(issue.number(), "it is " + state);
    }
  }
  const IssueImport how = {
      .provider = "github",
      .repository = absl::StrCat(response.owner(), "/", response.repo()),
      .area = kArea,
      .surfaces = request.owned_surfaces(),
      .verification = request.verification_command(),
      .options = {.id_prefix = Or(request.id_prefix(), "GH"), .limit = request.limit()}};
  ASSIGN_OR_RETURN(const auto results, WriteIssues(call.services().project, how, issues));
  for (const ImportedIssue& result : results) {
    if (result.fate == ImportedIssue::kSkipped) {
      skip(result.number, result.note);
      continue;
    }
    auto& entry =
        result.fate == ImportedIssue::kCreated ? *response.add_imported() : *response.add_updated();
    entry.set_item_id(result.id);
    entry.set_path(CleanUtf8(call.root() + "/" + result.path));
    entry.set_issue(result.number);
    entry.set_url(result.url);
    if (!result.note.empty()) response.add_warnings(result.id + ": " + result.note);
  }
  response.set_imported_count(response.imported_size());
  response.set_skipped_count(response.skipped_size());
  if (response.imported().empty() && response.updated().empty())
    return call.Skip(absl::AlreadyExistsError("No issue is new."));
  return call.Done(
      absl::StrCat(
          "Imported ", Count(response.imported_count(), "issue"),
          response.updated().empty() ? "" : absl::StrCat("; updated ", response.updated_size()),
          "; skipped ", response.skipped_count(), "."),
      "Call inspect_work_queue.");
}

}  // namespace

void AddIssueImportTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, DraftExternalBacklogItems);
  Serve(services, handlers, ImportGithubIssues);
  AddIssueService(services, handlers);
}

}  // namespace platy
