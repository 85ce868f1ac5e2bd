// Closing an item that was done in the user's own checkout.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/records/events.h"
#include "coordinator/records/handlers.h"
#include "coordinator/work_queue/queue.h"
#include "coordinator/worktrees/workspace.h"
#include "platy/v1/dispatch.pb.h"

namespace platy {
namespace {

using Request = v1::CompleteBacklogItemRequest;
using Response = v1::CompleteBacklogItemResponse;
// Why each is not met.
using UnmetGates = std::map<v1::CompletionGate, std::string>;

constexpr int kMostFilesInEvidence = 200;

bool WantsAutoEvidence(const Request& request) {
  return !request.has_record_auto_evidence() || request.record_auto_evidence();
}

// Without a word from the caller, the newest result on record counts.
bool VerificationFailed(const Records& records, const Request& request,
                        const std::string& item_id) {
  v1::VerificationStatus status = v1::VERIFICATION_STATUS_UNSPECIFIED;
  for (const v1::Evidence* evidence : records.EvidenceOf(item_id)) {
    if (evidence->verification_status() != 0 && evidence->source_task_id().empty())
      status = evidence->verification_status();
  }
  const bool said = request.verification_status() == v1::VERIFICATION_STATUS_PASSED ||
                    request.verification_status() == v1::VERIFICATION_STATUS_FAILED;
  return (said ? request.verification_status() : status) == v1::VERIFICATION_STATUS_FAILED;
}

UnmetGates CheckGates(const ProjectView& view, const State& state, const Request& request,
                      const BacklogItem& item) {
  UnmetGates unmet;
  if (!item.open_dependencies.empty())
    unmet[v1::COMPLETION_GATE_DEPENDENCIES] = "it " + DependencyReason(item);
  const Gate gate = GateOf(item, view.config.workflow, state.records.decisions());
  if (gate.verdict != Gate::kOpen) unmet[v1::COMPLETION_GATE_PLANNING] = HoldReason(item, gate);
  if (!gate.reserved_by.empty() && gate.reserved_by != Or(request.owner(), "")) {
    unmet[v1::COMPLETION_GATE_LEASE] = absl::StrCat(
        "it is leased to ", OneLine(gate.reserved_by, 80), "; if that is you, pass it as owner");
  }
  const std::vector<std::string> findings = state.records.BlockingFindings(item.id(), "");
  if (!findings.empty())
    unmet[v1::COMPLETION_GATE_FINDINGS] = "required findings are open: " + ListSome(findings);
  if (VerificationFailed(state.records, request, item.id()))
    unmet[v1::COMPLETION_GATE_VERIFICATION] = "its verification failed";
  return unmet;
}

absl::Status CheckEvidenceRefs(const Records& records, const Request& request,
                               const std::string& item_id) {
  if (WantsAutoEvidence(request)) return absl::OkStatus();
  if (request.evidence_refs().empty())
    return Invalid("without record_auto_evidence, evidence_refs is needed");
  for (const std::string& ref : request.evidence_refs()) {
    const v1::Evidence* evidence =
        records.evidence().Find(std::string(absl::StripPrefix(ref, "evidence:")));
    if (evidence == nullptr || evidence->source_item_id() != item_id)
      return Invalid(OneLine(ref, 60), " is no evidence of ", item_id);
  }
  return absl::OkStatus();
}

// Returns the gates that are passed only because the request overrides them.
absl::StatusOr<UnmetGates> PassGates(ToolCall& call, const Request& request,
                                     const BacklogItem& item) {
  UnmetGates unmet;
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const TaskEntry* task : state.tasks.TasksOf(item.id())) {
      if (task->busy())
        return Skipped(NotNow(task->id(), " is being worked, or waits to land."),
                       "Let it land, or call cancel_item first.");
    }
    unmet = CheckGates(call.view(), state, request, item);
    return CheckEvidenceRefs(state.records, request, item.id());
  }));
  for (const auto& [gate, why] : unmet) {
    if (absl::c_linear_search(request.override_gates(), gate)) continue;
    return Skipped(NotNow(item.id(), " cannot be completed: ", why, "."),
                   absl::StrCat("Repair that, or if the user agrees pass override_gates: [\"",
                                Spell(gate), "\"]."));
  }
  return unmet;
}

// Returns the uncommitted changes among the files that the request names, or all if it names none.
// `changed_files` also gets those that the last commit changed.
absl::StatusOr<std::vector<std::string>> FindChanges(ToolCall& call, const Request& request,
                                                     Response& response) {
  std::vector<std::string> named;
  for (const std::string& path : request.changed_files()) {
    ASSIGN_OR_RETURN(named.emplace_back(), NormalizePath(path));
    if (absl::StartsWith(path, "/") || Covers(".platy", named.back()))
      return Invalid("changed_files must be relative and outside .platy/, unlike ", OneLine(path));
  }
  if (request.commit() && named.empty()) return Invalid("commit needs changed_files");
  const git::Git git = call.Git(call.root());
  const absl::StatusOr<std::vector<std::string>> dirty =
      named.empty() ? ChangesBesidesPlanning(call) : ChangedPaths(git);
  if (!dirty.ok()) {
    if (request.commit()) return dirty.status();
    response.add_warnings("the changed files could not be checked: " + MessageOf(dirty.status()));
    response.mutable_changed_files()->Add(named.begin(), named.end());
    return named;
  }
  std::set<std::string> unmatched(named.begin(), named.end());
  const auto is_named = [&](const std::string& path) {
    const auto covers = [&](const std::string& name) {
      return name == "." || IsWithin(path, name);
    };
    std::erase_if(unmatched, covers);
    return absl::c_any_of(named, covers);
  };
  std::vector<std::string> uncommitted;
  absl::c_copy_if(*dirty, std::back_inserter(uncommitted),
                  [&](const std::string& path) { return named.empty() || is_named(path); });
  std::set<std::string> changed(uncommitted.begin(), uncommitted.end());
  if (!unmatched.empty()) {
    const auto last = git.List({"diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "HEAD"})
                          .value_or(std::vector<std::string>());
    absl::c_copy_if(last, std::inserter(changed, changed.end()), is_named);
  }
  for (const std::string& path : changed) response.add_changed_files(CleanUtf8(path));
  for (const std::string& name : unmatched)
    response.add_warnings(OneLine(name) + " is missing or unchanged");
  return uncommitted;
}

absl::Status Commit(ToolCall& call, const Request& request, const v1::Item& item,
                    const std::vector<std::string>& paths, Response& response) {
  Response::CommitOutcome& outcome = *response.mutable_commit_outcome();
  outcome.set_requested(request.commit());
  outcome.set_status(!request.commit() ? "not_requested" : paths.empty() ? "skipped" : "created");
  if (outcome.status() != "created") {
    if (request.commit()) outcome.set_reason("none of changed_files has uncommitted changes");
    return absl::OkStatus();
  }
  const std::string status = Spell(request.verification_status());
  const std::string detail = OneLine(request.verification_summary());
  const std::string message =
      absl::StrCat(AsCommitText(Or(request.commit_message(),
                                   absl::StrCat("Complete ", response.item_id(), " direct work"))),
                   "\n", kClosesTrailer, ": ", response.item_id(), "\n", IdentityTrailer(item),
                   kVerificationTrailer, ": self-reported: ",
                   status.empty() && detail.empty()
                       ? "direct completion recorded"
                       : absl::StrCat(status, status.empty() || detail.empty() ? "" : ": ", detail),
                   "\nPlatypus-Direct-Summary: ", OneLine(request.summary()), "\n");
  ASSIGN_OR_RETURN(*outcome.mutable_commit(), CommitPaths(call, paths, message));
  response.set_commit(outcome.commit());
  return absl::OkStatus();
}

void AddCompletionEvidence(RecordCommands& records, const Request& request, Response& response) {
  const auto add = [&](v1::EvidenceKind kind, const std::string& summary, const Strings& refs) {
    v1::Evidence evidence;
    evidence.set_source_item_id(response.item_id());
    evidence.set_kind(kind);
    evidence.set_summary(summary);
    *evidence.mutable_refs() = refs;
    evidence.set_metadata("{}");
    evidence.set_observed(kind == v1::EVIDENCE_KIND_COMMIT);
    if (kind == v1::EVIDENCE_KIND_VERIFICATION)
      evidence.set_verification_status(request.verification_status());
    *response.add_evidence() = records.AddEvidence(evidence);
    Response::Generated& generated = *response.add_generated_evidence();
    generated.set_id(response.evidence().rbegin()->id());
    generated.set_kind(kind);
    generated.set_summary(summary);
  };
  if (WantsAutoEvidence(request)) {
    Strings refs = request.evidence_refs();
    for (int i = 0; i < std::min(response.changed_files_size(), kMostFilesInEvidence); ++i)
      refs.Add("file:" + response.changed_files(i));
    for (const std::string& id : request.finding_refs())
      refs.Add(absl::StrCat("finding:", absl::StripPrefix(id, "finding:")));
    add(v1::EVIDENCE_KIND_NOTE, request.summary(), refs);
    const bool has_status = request.verification_status() != 0 &&
                            request.verification_status() != v1::VERIFICATION_STATUS_NOT_RUN;
    if (has_status || !request.verification_summary().empty() ||
        !request.verification_refs().empty()) {
      add(v1::EVIDENCE_KIND_VERIFICATION,
          Or(request.verification_summary(),
             "Self-reported: " + Or(Spell(request.verification_status()), "see its refs")),
          request.verification_refs());
    }
  }
  if (response.commit().empty()) return;
  Strings refs;
  refs.Add("commit:" + response.commit());
  add(v1::EVIDENCE_KIND_COMMIT, "The commit that closes " + response.item_id() + ".", refs);
}

void Close(RecordCommands& records, const Request& request, const UnmetGates& overridden,
           Response& response) {
  for (const auto& [gate, why] : overridden) {
    records.Log(OverrideOf(response.item_id(), "", Spell(gate), why));
    response.add_warnings(absl::StrCat("the gate ", Spell(gate), " was overridden: ", why));
  }
  AddCompletionEvidence(records, request, response);
  records.Complete(response.item_id(), response.commit());
  const std::string payload = JsonObject()
                                  .Text("item_id", response.item_id())
                                  .Text("commit", response.commit())
                                  .Texts("changed_files", {response.changed_files().begin(),
                                                           response.changed_files().end()})
                                  .Text("verification_status", Spell(request.verification_status()))
                                  .Build();
  *response.mutable_event() =
      Replayed(records.Log({"backlog_item_completed", response.item_id(), "",
                            OneLine(request.summary()), "backlog", payload}));

  Response::Closure& closure = *response.mutable_closure();
  closure.set_runtime_completion_recorded(true);
  closure.set_git_trailer_portable(!response.commit().empty());
  closure.set_source(closure.git_trailer_portable() ? "runtime_event_and_git_trailer"
                                                    : "runtime_event");
  closure.set_closure_commit(response.commit());
  closure.set_summary(
      closure.git_trailer_portable()
          ? "Its commit closes it in every clone."
          : "It is closed in this checkout only, until a commit has its Platypus-Closes trailer.");
  *closure.mutable_evidence_refs() = request.evidence_refs();
  for (const v1::Evidence& evidence : response.evidence()) closure.add_evidence_refs(evidence.id());
}

// Adds what follows from the closure, and the short form of it all.
absl::Status Summarize(ToolCall& call, const Request& request, Response& response) {
  const Queue queue(call);
  v1::QueueStatus status;
  RETURN_IF_ERROR(
      call.engine().Read([&](const State& state) { status = queue.Summarize(state, 5); }));
  const bool verbose = request.detail() == v1::DETAIL_VERBOSE;
  response.set_detail(verbose ? v1::DETAIL_VERBOSE : v1::DETAIL_COMPACT);
  if (verbose) *response.mutable_queue_status() = status;
  response.set_closed(true);
  response.mutable_closure()->set_closed(true);
  response.set_auto_evidence_enabled(WantsAutoEvidence(request));
  response.set_evidence_behavior(WantsAutoEvidence(request)
                                     ? "Evidence is recorded from this call."
                                     : "The evidence named in evidence_refs is used.");
  v1::HostAction& action = *response.mutable_host_action();
  action.set_kind("done");
  action.set_item_id(response.item_id());
  action.set_summary(
      absl::StrCat(response.item_id(), " is closed. ", response.closure().summary()));
  action.add_next_tools("inspect_work_queue");

  Response::Compact& compact = *response.mutable_compact();
  compact.set_item_id(response.item_id());
  compact.set_status_line(action.summary());
  compact.set_closed(true);
  compact.set_closure_source(response.closure().source());
  compact.set_commit_status(response.commit_outcome().status());
  compact.set_commit(response.commit());
  compact.set_auto_evidence_enabled(response.auto_evidence_enabled());
  *compact.mutable_generated_evidence() = response.generated_evidence();
  compact.set_evidence_behavior(response.evidence_behavior());
  *compact.mutable_warnings() = response.warnings();
  compact.set_queue_state(status.queue_state());
  compact.set_next_ready_item_id(status.next_ready_item_id());
  compact.set_recommended_tool(status.recommended_tool());
  compact.set_summary(response.summary());
  return absl::OkStatus();
}

absl::Status CompleteBacklogItem(ToolCall& call, const Request& request, Response& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  response.set_item_id(item->id());
  ASSIGN_OR_RETURN(*response.mutable_summary(), NotBlank("summary", request.summary()));
  if (item->closed()) {
    Response::Closure& closure = *response.mutable_closure();
    closure.set_source("already_closed");
    closure.set_closure_commit(item->closed_by);
    closure.set_git_trailer_portable(!item->closed_by.empty());
    closure.set_summary("It was " + ClosedReason(*item) + ".");
    response.mutable_commit_outcome()->set_requested(request.commit());
    response.mutable_commit_outcome()->set_status(request.commit() ? "skipped" : "not_requested");
    RETURN_IF_ERROR(Summarize(call, request, response));
    return call.Skip(absl::AlreadyExistsError(response.item_id() + " is closed already."),
                     "Call inspect_work_queue.");
  }
  if (!item->problems.empty()) return Invalid(item->problems.front());
  ASSIGN_OR_RETURN(const UnmetGates overridden, PassGates(call, request, *item));
  ASSIGN_OR_RETURN(const std::vector<std::string> uncommitted,
                   FindChanges(call, request, response));
  RETURN_IF_ERROR(Commit(call, request, *item->file, uncommitted, response));
  RETURN_IF_ERROR(call.engine().Apply(
      [&](Rules& rules) { Close(rules.records, request, overridden, response); }));
  call.services().project.NoteCompleted(response.item_id(), response.commit(), item->file);
  call.Refresh();
  RETURN_IF_ERROR(Summarize(call, request, response));
  return call.Done(response.compact().status_line(), "Call inspect_work_queue.");
}

}  // namespace

void AddCompletionTool(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, CompleteBacklogItem);
}

}  // namespace platy
