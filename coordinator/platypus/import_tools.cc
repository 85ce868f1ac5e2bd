// Items from other trackers.
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/platypus/tool_call.h"
#include "platy/v1/external.pb.h"

namespace platy::platypus {
namespace {

constexpr size_t kMostBodyBytes = 100'000;

std::string KeyOf(const v1::ExternalRef& ref) {
  return absl::StrCat(ref.provider(), ":", ref.kind(), ":", ref.id());
}

// Turns records into drafts, and skips those that the backlog has or that came before.
class Drafter {
 public:
  Drafter(const Backlog& backlog, const Strings& surfaces, const Strings& verification)
      : surfaces_(surfaces), verification_(verification) {
    for (const BacklogItem& item : backlog.items()) {
      for (const v1::ExternalRef& ref : item.file->external_refs())
        known_[absl::AsciiStrToLower(KeyOf(ref))] = "it is " + item.id() + " already";
    }
  }

  absl::StatusOr<v1::ItemDraft> Draft(const std::string& provider,
                                      const v1::ExternalRecord& record) {
    v1::ItemDraft draft;
    v1::ExternalRef& ref = *draft.mutable_external_ref();
    ref.set_provider(OneLine(provider));
    ref.set_kind(OneLine(record.kind()));
    ref.set_id(OneLine(record.id()));
    if (!record.url().empty()) ref.set_url(OneLine(record.url(), 2000));
    if (!record.locator().empty()) ref.set_locator(OneLine(record.locator(), 2000));
    if (!record.source_hash().empty()) ref.set_source_hash(OneLine(record.source_hash()));
    draft.set_candidate_id(KeyOf(ref));
    if (!ref.has_url() && !ref.has_locator())
      return Invalid(draft.candidate_id(), " needs a url or a locator");
    ASSIGN_OR_RETURN(*draft.mutable_title(), NotBlank("title", OneLine(record.title())));
    draft.set_objective(Or(Head(record.body(), kMostBodyBytes), draft.title()));
    *draft.mutable_owned_surfaces() = surfaces_;
    *draft.mutable_verification_command() = verification_;
    *draft.mutable_labels() = record.labels();
    ReadLabels(draft);
    const auto [entry, is_new] =
        known_.emplace(absl::AsciiStrToLower(draft.candidate_id()), "it is given twice");
    draft.set_skipped(!is_new);
    if (!is_new) draft.set_skip_reason(entry->second);
    return draft;
  }

 private:
  static void ReadLabels(v1::ItemDraft& draft) {
    draft.set_priority(v1::PRIORITY_P1);
    draft.set_type(v1::ITEM_TYPE_FEATURE);
    draft.set_area("integrations");
    for (const std::string& label : draft.labels()) {
      const std::string word = absl::AsciiStrToLower(OneLine(label));
      const char* field = nullptr;
      if (const auto priority = ParseEnum(v1::Priority_descriptor(), word); priority.ok()) {
        draft.set_priority(static_cast<v1::Priority>(*priority));
        field = "priority";
      } else if (const auto type = ParseEnum(v1::ItemType_descriptor(), word); type.ok()) {
        draft.set_type(static_cast<v1::ItemType>(*type));
        field = "type";
      } else if (absl::string_view area = word; absl::ConsumePrefix(&area, "area:")) {
        draft.set_area(Or(area, draft.area()));
        field = "area";
      }
      if (field != nullptr)
        draft.add_mapping_reasons(absl::StrCat("the label ", word, " sets its ", field));
    }
  }

  const Strings surfaces_, verification_;
  // Why a record with this key is skipped.
  std::map<std::string, std::string> known_;
};

absl::Status DraftExternalBacklogItems(ToolCall& call,
                                       const v1::DraftExternalBacklogItemsRequest& request,
                                       v1::DraftExternalBacklogItemsResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_provider(), NotBlank("provider", request.provider()));
  Strings verification = request.verification_command();
  if (verification.empty()) {
    verification.Add("make");
    verification.Add("check");
  }
  Drafter drafter(*call.view().backlog, request.owned_surfaces(), verification);
  response.set_total(request.records_size());
  for (int i = 0; i < std::min(request.records_size(), request.limit()); ++i) {
    ASSIGN_OR_RETURN(*response.add_drafts(),
                     drafter.Draft(response.provider(), request.records(i)));
    response.drafts(i).skipped() ? response.set_skipped(response.skipped() + 1)
                                 : response.set_returned(response.returned() + 1);
  }
  if (response.returned() == 0) return call.Skip(absl::AlreadyExistsError("No record is new."));
  return call.Done(absl::StrCat("Drafted ", Count(response.returned(), "item"), " from ",
                                Count(response.total(), "record"), "."),
                   "Pass those that are wanted to create_backlog_items.");
}

std::string Fnv1a(absl::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return absl::StrFormat("fnv1a64:%016x", hash);
}

v1::ExternalRecord RecordOf(const std::string& owner, const std::string& repo,
                            const v1::GithubIssue& issue) {
  v1::ExternalRecord record;
  record.set_kind("issue");
  record.set_id(absl::AsciiStrToLower(absl::StrCat(owner, "/", repo, "#", issue.number())));
  record.set_title(issue.title());
  record.set_body(issue.body());
  record.set_url(Or(issue.url(), absl::StrCat("https://github.com/", owner, "/", repo, "/issues/",
                                              issue.number())));
  *record.mutable_labels() = issue.labels();
  const std::string parts[] = {
      owner,        repo,        absl::StrCat(issue.number()),      issue.title(),
      issue.body(), issue.url(), absl::StrJoin(issue.labels(), ",")};
  record.set_source_hash(
      Or(issue.source_hash(), Fnv1a(absl::StrJoin(parts, absl::string_view("\0", 1)))));
  return record;
}

v1::NewItem ItemOf(const v1::ItemDraft& draft) {
  v1::NewItem item;
  item.set_title(draft.title());
  item.set_goal(draft.objective());
  item.set_priority(draft.priority());
  item.set_type(draft.type());
  item.set_area(draft.area());
  *item.mutable_owned_surfaces() = draft.owned_surfaces();
  (*item.add_external_refs() = draft.external_ref())
      .set_imported_at(absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::Now(), absl::UTCTimeZone()));
  item.add_acceptance("What " + draft.external_ref().id() + " asks for is done.");
  if (!draft.verification_command().empty())
    item.add_acceptance("This passes: " + absl::StrJoin(draft.verification_command(), " "));
  return item;
}

absl::Status ImportGithubIssues(ToolCall& call, const v1::ImportGithubIssuesRequest& request,
                                v1::ImportGithubIssuesResponse& response) {
  ASSIGN_OR_RETURN(*response.mutable_owner(), NotBlank("owner", OneLine(request.owner())));
  ASSIGN_OR_RETURN(*response.mutable_repo(), NotBlank("repo", OneLine(request.repo())));
  const std::string wanted = absl::AsciiStrToLower(Or(request.state(), "open"));
  if (wanted != "open" && wanted != "closed" && wanted != "all")
    return Invalid("state must be open, closed or all");
  Drafter drafter(*call.view().backlog, request.owned_surfaces(), request.verification_command());
  v1::CreateBacklogItemsRequest batch;
  batch.set_id_prefix(Or(request.id_prefix(), "GH"));
  for (const v1::GithubIssue& issue : request.issues()) {
    if (issue.number() <= 0) return Invalid("an issue's number must be 1 or more");
    ASSIGN_OR_RETURN(const v1::ItemDraft draft,
                     drafter.Draft("github", RecordOf(response.owner(), response.repo(), issue)));
    const std::string state = absl::AsciiStrToLower(Or(OneLine(issue.state()), "open"));
    const std::string reason = wanted != "all" && state != wanted ? "it is " + state
                               : draft.skipped()                  ? draft.skip_reason()
                               : batch.items_size() == request.limit()
                                   ? "it is past the limit; call again"
                                   : "";
    if (!reason.empty()) {
      auto& skipped = *response.add_skipped();
      skipped.set_issue(issue.number());
      skipped.set_reason(reason);
      continue;
    }
    *batch.add_items() = ItemOf(draft);
    auto& imported = *response.add_imported();
    imported.set_issue(issue.number());
    imported.set_url(draft.external_ref().url());
  }
  response.set_imported_count(response.imported_size());
  response.set_skipped_count(response.skipped_size());
  if (batch.items().empty()) return call.Skip(absl::AlreadyExistsError("No issue is new."));
  ASSIGN_OR_RETURN(const auto created, CreateItems(call.services().project, batch));
  for (int i = 0; i < created.items_size(); ++i) {
    response.mutable_imported(i)->set_item_id(created.items(i).item_id());
    response.mutable_imported(i)->set_path(created.items(i).path());
  }
  return call.Done(absl::StrCat("Imported ", Count(response.imported_count(), "issue"),
                                "; skipped ", response.skipped_count(), "."),
                   "Call inspect_work_queue.");
}

}  // namespace

void AddImportTools(Services& services, rpc::Handlers& handlers) {
  ServeTool(services, handlers, DraftExternalBacklogItems);
  ServeTool(services, handlers, ImportGithubIssues);
}

}  // namespace platy::platypus
