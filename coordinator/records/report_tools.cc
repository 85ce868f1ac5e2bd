// Reports to the tracker that an item came from. The host sends them; Platy keeps the record.
#include "absl/algorithm/container.h"
#include "common/base/enums.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/standing.h"
#include "coordinator/records/events.h"
#include "coordinator/records/handlers.h"
#include "platy/v1/external.pb.h"

namespace platy {
namespace {

constexpr char kReportScope[] = "external_report";

bool LooksSecret(const std::string& key) {
  const std::string lower = absl::AsciiStrToLower(key);
  for (const char* word : {"token", "secret", "password", "cookie", "authorization"}) {
    if (absl::StrContains(lower, word)) return true;
  }
  return false;
}

// Of a draft, or of a dispatch, which has the same fields.
template <typename Report>
std::string KeyOf(const Report& report, const std::string& item_id) {
  return absl::StrCat(report.provider(), ":", report.kind(), ":", report.external_id(), ":",
                      Spell(report.report_type()), ":", item_id);
}

void WriteBody(const Records& records, const BacklogItem& item,
               const v1::DraftExternalReportRequest& request,
               v1::DraftExternalReportResponse& response) {
  v1::ReportDraft& draft = *response.mutable_draft();
  std::string& body = *draft.mutable_body() =
      absl::StrCat(item.id(), " (", item.file->title(), ") is ",
                   item.closed() ? ClosedReason(item) : "open", ".\n");
  for (const v1::Evidence* evidence : records.EvidenceOf(item.id())) {
    if (response.evidence_size() == request.evidence_limit()) break;
    if (!draft.source_task_id().empty() && evidence->source_task_id() != draft.source_task_id())
      continue;
    absl::StrAppend(&body, response.evidence().empty() ? "\n" : "", "- ", Spell(evidence->kind()),
                    ": ", OneLine(evidence->summary()), "\n");
    *response.add_evidence() = *evidence;
    draft.add_evidence_refs(evidence->id());
  }
  for (const v1::Finding& finding : records.findings().all()) {
    if (draft.report_type() != v1::REPORT_TYPE_FINDING || finding.source_item_id() != item.id())
      continue;
    absl::StrAppend(&body, "\nFinding (", Spell(finding.severity()), ", ", Spell(finding.status()),
                    "): ", OneLine(finding.title()), "\n");
    draft.add_local_refs("finding:" + finding.id());
  }
}

absl::Status DraftExternalReport(ToolCall& call, const v1::DraftExternalReportRequest& request,
                                 v1::DraftExternalReportResponse& response) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.source_item_id()));
  const auto allows = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  const auto& refs = item->file->external_refs();
  const auto ref = absl::c_find_if(refs, [&](const v1::ExternalRef& each) {
    return allows(request.provider(), each.provider()) && allows(request.kind(), each.kind()) &&
           allows(request.external_id(), each.id());
  });
  if (ref == refs.end())
    return Skipped(absl::NotFoundError(item->id() + " has no such external ref."),
                   "Add one with update_backlog_item.");
  v1::ReportDraft& draft = *response.mutable_draft();
  draft.set_provider(ref->provider());
  draft.set_kind(ref->kind());
  draft.set_external_id(ref->id());
  draft.set_external_url(ref->url());
  draft.set_report_type(request.report_type() != 0 ? request.report_type()
                                                   : v1::REPORT_TYPE_COMMENT);
  draft.set_source_item_id(item->id());
  draft.set_source_task_id(CleanId(request.source_task_id()));
  draft.set_report_key(KeyOf(draft, item->id()));
  draft.set_title(
      Or(OneLine(request.title()), absl::StrCat(item->id(), ": ", item->file->title())));
  draft.add_local_refs("item:" + item->id());
  draft.add_safety_notes(
      "Nothing has been sent. Read the body for anything private before you ask for approval.");
  draft.set_requires_approval(true);
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    WriteBody(state.records, *item, request, response);
    if (const v1::Handoff* handoff = state.records.handoffs().Find(draft.source_task_id()))
      *response.mutable_task() = handoff->task();
  }));
  return call.Done("Drafted " + draft.report_key() + ".",
                   "Call request_external_report_approval with the draft.");
}

absl::Status RequestExternalReportApproval(ToolCall& call,
                                           const v1::RequestExternalReportApprovalRequest& request,
                                           v1::RequestExternalReportApprovalResponse& response) {
  const v1::ReportDraft& draft = request.draft();
  const std::string item_id = CleanId(draft.source_item_id());
  response.set_report_key(KeyOf(draft, item_id));
  v1::Approval question;
  question.set_scope(kReportScope);
  question.set_title(absl::StrCat("Send to ", OneLine(draft.provider()), " ",
                                  OneLine(draft.external_id()), ": ", OneLine(draft.title())));
  question.set_summary(draft.body());
  question.set_requested_by(OneLine(request.requested_by()));
  question.set_metadata(JsonObject()
                            .Text("report_key", response.report_key())
                            .Text("provider", draft.provider())
                            .Text("kind", draft.kind())
                            .Text("external_id", draft.external_id())
                            .Text("report_type", Spell(draft.report_type()))
                            .Text("source_item_id", item_id)
                            .Text("source_task_id", CleanId(draft.source_task_id()))
                            .Build());
  return call.Conclude([&](Rules& rules) {
    *response.mutable_approval() = rules.approvals.Ask(question);
    return call.Done("Asked for " + response.approval().id() + ".",
                     "Show the report to the user, then call approval_respond with their answer.");
  });
}

absl::Status RecordExternalReportDispatch(ToolCall& call,
                                          const v1::RecordExternalReportDispatchRequest& request,
                                          v1::RecordExternalReportDispatchResponse& response) {
  ASSIGN_OR_RETURN(const std::string summary, NotBlank("summary", request.summary()));
  const std::string id = CleanId(request.approval_id());
  return call.Conclude([&](Rules& rules) {
    const v1::Approval* approval = rules.state.records.approvals().Find(id);
    if (approval == nullptr)
      return Skipped(absl::NotFoundError("There is no approval " + id + "."),
                     "Call request_external_report_approval.");
    if (approval->status() != v1::APPROVAL_STATUS_APPROVED)
      return Skipped(NotNow(id, " is ", Spell(approval->status()), ", so nothing may be sent."));
    const std::string item_id = JsonValue::Parse(approval->metadata())["source_item_id"].text();
    response.set_report_key(KeyOf(request, item_id));
    if (approval->scope() != kReportScope ||
        response.report_key() != JsonValue::Parse(approval->metadata())["report_key"].text()) {
      return Invalid(id, " approved something else: ", approval->title());
    }
    const std::string details =
        JsonObject()
            .Text("approval_id", id)
            .Text("report_key", response.report_key())
            .Text("status", Spell(request.status()))
            .Text("outbound_ref", request.outbound_ref())
            .Text("error", request.error())
            .Json("metadata", JsonValue::Parse(request.metadata()).Redacted(LooksSecret))
            .Build();
    v1::Evidence evidence;
    evidence.set_source_item_id(item_id);
    evidence.set_source_task_id(JsonValue::Parse(approval->metadata())["source_task_id"].text());
    evidence.set_kind(v1::EVIDENCE_KIND_EXTERNAL_REPORT);
    evidence.set_summary(summary);
    evidence.add_refs("approval:" + id);
    if (!request.outbound_ref().empty()) evidence.add_refs(request.outbound_ref());
    evidence.set_metadata(details);
    *response.mutable_evidence() = rules.records.AddEvidence(evidence);
    *response.mutable_event() =
        Replayed(rules.records.Log({"external_report_dispatch", item_id, evidence.source_task_id(),
                                    OneLine(summary), kReportScope, details}));
    *response.mutable_approval() = *approval;
    response.set_status(request.status());
    response.set_outbound_ref(request.outbound_ref());
    return call.Done(
        absl::StrCat("Recorded ", response.report_key(), " as ", Spell(request.status()), "."));
  });
}

}  // namespace

void AddExternalReportTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, DraftExternalReport);
  Serve(services, handlers, RequestExternalReportApproval);
  Serve(services, handlers, RecordExternalReportDispatch);
}

}  // namespace platy
