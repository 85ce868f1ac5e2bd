// `platy report`.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "coordinator/backlog/standing.h"
#include "coordinator/rules/explain.h"
#include "coordinator/runs/handlers.h"
#include "platy/v1/report.pb.h"

namespace platy {
namespace {

using Response = v1::ReportRunResponse;

constexpr int kMostTasksOfItem = 100;

// With its report as it stands. Nothing if there is no such run.
absl::StatusOr<std::optional<v1::Run>> LoadRun(Services& services, const std::string& run_id) {
  std::optional<v1::Run> found;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    if (const v1::Run* run = state.runs.Find(run_id)) found = *run;
    if (found && !found->has_report())
      *found->mutable_report() = ReportOn(state, *state.runs.FindActive(found->id()));
  }));
  if (found) return found;
  ASSIGN_OR_RETURN(const std::optional<Row> row, services.store.Get(RowKind::kRun, run_id));
  if (row && !found.emplace().ParseFromString(row->value)) return DamagedRow(*row);
  return found;
}

absl::StatusOr<v1::Run> ChooseRun(Services& services, const std::string& typed) {
  int number = 0;
  ASSIGN_OR_RETURN(std::optional<v1::Run> run,
                   LoadRun(services, absl::SimpleAtoi(typed, &number) ? "run-" + typed : typed));
  // One that only landed a revert or a handoff, or drafted a plan, is not what a person comes back
  // to.
  while (typed.empty() && run && (run->lands_only() || run->drafts()) &&
         absl::SimpleAtoi(absl::StripPrefix(run->id(), "run-"), &number)) {
    ASSIGN_OR_RETURN(run, LoadRun(services, absl::StrCat("run-", number - 1)));
  }
  if (run) return *std::move(run);
  return absl::NotFoundError(typed.empty()
                                 ? "no run has worked items yet; start one with `platy run`"
                                 : "there is no run " + OneLine(typed, 60));
}

absl::Status Describe(Store& store, const Backlog& backlog, Response::Landed& entry) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values,
                   store.History(RowKind::kTask, entry.item_id(), kMostTasksOfItem));
  for (const std::string& value : values) {
    v1::Task task;
    if (!task.ParseFromString(value)) return DamagedRow({RowKind::kTask, entry.item_id()});
    if (task.state() != v1::TASK_STATE_LANDED) continue;
    entry.set_title(task.spec().title());
    if (!task.landed_commit().empty()) entry.add_commits(task.landed_commit());
    if (!task.answer().empty())
      absl::StrAppend(entry.mutable_summary(), entry.summary().empty() ? "" : "\n", task.answer());
  }
  if (const BacklogItem* item = backlog.Find(entry.item_id()))
    entry.set_title(item->file->title() + (item->closed() ? "" : " (open again since)"));
  return absl::OkStatus();
}

// The first command that the reason offers and that does more than look.
std::string CommandIn(absl::string_view reason, const std::string& item_id) {
  if (absl::StrContains(reason, "then `platy run`")) return "platy run";
  for (const char* verb : {"say", "approve", "resume", "retry", "close", "run"}) {
    const size_t start = reason.rfind(absl::StrCat("`platy ", verb));
    if (start != reason.npos)
      return std::string(reason.substr(start + 1, reason.find('`', start + 1) - start - 1));
  }
  return "platy why " + item_id;
}

void AddRoots(const BacklogItem& item, Response::Open& entry) {
  for (const BacklogItem* dependency : WithOpenDependencies(item.open_dependencies)) {
    if (dependency->open_dependencies.empty()) entry.add_behind(dependency->id());
  }
}

// Whether the dependency, answer or approval that the item was left waiting for has come since.
bool IsFreed(const State& state, const BacklogItem& item, const std::string& reason) {
  if (!item.runnable()) return false;
  if (absl::StartsWith(reason, "depends on ")) return true;
  const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(item.id());
  return (absl::StrContains(reason, "`platy say ") ||
          absl::StrContains(reason, "`platy approve ")) &&
         std::none_of(tasks.begin(), tasks.end(), [](const TaskEntry* task) {
           return task->state() == v1::TASK_STATE_HELD || task->state() == v1::TASK_STATE_BLOCKED;
         });
}

absl::StatusOr<Response> ReportRun(Services& services, const v1::ReportRunRequest& request,
                                   rpc::Call&) {
  ASSIGN_OR_RETURN(const v1::Run run, ChooseRun(services, request.run_id()));
  const v1::RunReport& report = run.report();
  const ProjectView view = services.project.View(report.branch());
  Response response;
  response.set_run_id(run.id());
  response.set_state(run.state());
  response.set_branch(report.branch());
  response.set_started_at(run.started_at());
  response.set_elapsed_ms(report.elapsed_ms());
  *response.mutable_usage() = report.usage();
  *response.mutable_flaky() = report.flaky();
  *response.mutable_warnings() = report.warnings();
  const auto has_room = [&](const auto& list) {
    if (list.size() >= request.limit()) response.set_truncated(true);
    return list.size() < request.limit();
  };

  for (const std::string& id : report.landed()) {
    if (!has_room(response.landed())) break;
    Response::Landed& entry = *response.add_landed();
    entry.set_item_id(id);
    RETURN_IF_ERROR(Describe(services.store, *view.backlog, entry));
  }
  for (const auto& [from, usual] : {std::pair(&report.blocked(), response.mutable_needs_you()),
                                    {&report.failed(), response.mutable_failed()},
                                    {&report.pending(), response.mutable_under_way()}}) {
    for (const v1::ItemReason& open : *from) {
      const BacklogItem* item = view.backlog->Find(open.item_id());
      const bool waits = item != nullptr && absl::StrContains(open.reason(), "depends on ") &&
                         !item->open_dependencies.empty();
      auto* list = waits ? response.mutable_waiting() : usual;
      if ((item != nullptr && item->closed()) || !has_room(*list)) continue;
      Response::Open& entry = *list->Add();
      entry.set_item_id(open.item_id());
      entry.set_reason(open.reason());
      if (item != nullptr) entry.set_title(item->file->title());
      const bool is_freed =
          item != nullptr && HasEnded(run.state()) && services.engine.Peek([&](const State& state) {
            return IsFreed(state, *item, open.reason());
          });
      if (is_freed) {
        entry.set_reason("nothing holds it up any more");
        entry.set_command("platy run");
      } else if (waits) {
        AddRoots(*item, entry);
      } else if (from != &report.pending()) {
        entry.set_command(from == &report.failed() ? "platy why " + open.item_id()
                                                   : CommandIn(open.reason(), open.item_id()));
      }
    }
  }
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
             absl::StrCat(run.id(), ": ", Summarize(report), "."));
  return response;
}

}  // namespace

void AddReportService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ReportRun);
}

}  // namespace platy
