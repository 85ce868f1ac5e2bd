#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "common/base/text.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/service/attempt_service.h"
#include "coordinator/service/backlog_follower.h"
#include "coordinator/service/conversations.h"
#include "coordinator/service/preflight.h"
#include "coordinator/service/report_service.h"
#include "coordinator/service/services.h"
#include "coordinator/service/steer_service.h"
#include "coordinator/service/work_archive.h"
#include "coordinator/state/explain.h"

namespace platy {
namespace {

constexpr int kEventsPerUpdate = 500;
// A watcher hears at least this often, for the jobs' activity, and at most that often.
constexpr absl::Duration kLongestSilence = absl::Milliseconds(250);
constexpr absl::Duration kShortestSilence = absl::Milliseconds(15);

absl::Status UnknownRun(const std::string& run_id) {
  return absl::NotFoundError(run_id.empty() ? "no run has been started; start one first"
                                            : "there is no recent run " + OneLine(run_id, 60));
}

absl::StatusOr<std::vector<std::string>> ChooseItems(const Backlog& backlog, const Strings& named,
                                                     const std::vector<std::string>& parked) {
  std::vector<std::string> ids;
  for (const std::string& name : named) {
    ASSIGN_OR_RETURN(const BacklogItem* item, backlog.Resolve(name));
    if (!item->closed()) ids.push_back(item->id());
  }
  for (const BacklogItem& item : backlog.items()) {
    if (named.empty() && !item.closed() &&
        !std::binary_search(parked.begin(), parked.end(), item.id()))
      ids.push_back(item.id());
  }
  return ids;
}

// Adds the open items that depend on those of `ids`, directly or not.
void AddDependants(const Backlog& backlog, std::vector<std::string>& ids) {
  std::multimap<std::string, std::string> dependants;
  for (const BacklogItem& item : backlog.items()) {
    for (const BacklogItem* dependency : item.open_dependencies)
      dependants.emplace(dependency->id(), item.id());
  }
  std::set<std::string> seen(ids.begin(), ids.end());
  for (size_t next = 0; next < ids.size(); ++next) {
    for (auto [row, end] = dependants.equal_range(ids[next]); row != end; ++row) {
      if (seen.insert(row->second).second) ids.push_back(row->second);
    }
  }
}

// Plays the run on a state of its own, in which every task lands at once.
absl::Status Rehearse(const v1::Run& run, const std::vector<ItemWork>& work,
                      v1::StartRunResponse& response) {
  ASSIGN_OR_RETURN(const std::unique_ptr<State> state, State::Restore("", {}, {}));
  ASSIGN_OR_RETURN(const std::string run_id, state->StartRun(run, work));
  RunEntry& entry = *state->FindActiveRun(run_id);
  // By task and by item.
  std::map<std::string, int> waves;
  while (TaskEntry* task = state->graph().Next(entry)) {
    response.add_order(task->id());
    v1::StartRunResponse::Step& step = *response.add_steps();
    step.set_item_id(task->spec().item_id());
    step.set_task_id(task->id());
    step.set_title(task->spec().title());
    step.set_wave(1);
    for (const std::string& id : task->spec().depends_on())
      step.set_wave(std::max(step.wave(), waves[id] + 1));
    for (const std::string& id : {step.task_id(), step.item_id()})
      waves[id] = std::max(waves[id], step.wave());
    state->graph().Land(*task, "");
  }
  std::stable_sort(response.mutable_steps()->pointer_begin(),
                   response.mutable_steps()->pointer_end(),
                   [](const auto* a, const auto* b) { return a->wave() < b->wave(); });
  state->Settle();
  *response.mutable_blocked() = state->FindRun(run_id)->report().blocked();
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
             absl::StrCat("A run would work ", Count(response.order_size(), "task"), "; ",
                          Count(response.blocked_size(), "item"), " blocked."));
  return absl::OkStatus();
}

absl::StatusOr<v1::StartRunResponse> OpenRun(Services& services,
                                             const v1::StartRunRequest& request) {
  v1::StartRunResponse planned;
  Decisions decisions;
  std::vector<std::string> parked;
  bool answered = false;
  RETURN_IF_ERROR(services.engine.Execute([&](State& state) {
    answered = state.receipts().Recall(request.request_id(), planned);
    decisions = state.decisions();
    parked = state.graph().ParkedItems();
    return absl::OkStatus();
  }));
  if (answered) return planned;

  ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(v1::Run run, Preflight(services.project, view, request));
  RETURN_IF_ERROR(PrepareBacklogRun(services.project, view, request, run));
  // What has just been fetched may close items.
  if (!run.settings().remote().empty()) view = services.project.View();
  ASSIGN_OR_RETURN(std::vector<std::string> ids,
                   ChooseItems(*view.backlog, request.item_ids(), parked));
  if (!request.item_ids().empty()) run.mutable_named_items()->Assign(ids.begin(), ids.end());
  if (request.with_dependants()) AddDependants(*view.backlog, ids);
  std::erase_if(parked, [&](const std::string& id) {
    const BacklogItem* item = view.backlog->Find(id);
    return item == nullptr || item->closed() || !request.item_ids().empty();
  });
  if (!parked.empty())
    run.add_warnings("parked, and left out until `platy resume ID`: " + ListSome(parked));
  if (const absl::Status verified =
          RequireVerification(services.project.layout().root, request.no_verify(), run);
      !verified.ok()) {
    if (!request.dry_run() && !ids.empty()) return verified;
    run.add_warnings("a real run would be refused: " + MessageOf(verified));
  }
  std::vector<ItemWork> work = PlanWork(*view.backlog, ids, view.config.workflow, decisions);
  planned.set_branch(view.branch);
  planned.set_agent(run.settings().agent().name());
  planned.set_workers(run.settings().workers());
  planned.set_verifiers(run.settings().verifiers());
  planned.set_item_count(static_cast<int>(work.size()));
  *planned.mutable_warnings() = run.warnings();
  if (work.empty()) {
    SetOutcome(planned.mutable_outcome(), v1::OUTCOME_STATUS_SKIPPED,
               !request.item_ids().empty() ? "Those items are closed already."
               : parked.empty()            ? "No item is open."
                                           : "Every open item is parked.",
               "Add items with create_backlog_items, or `platy add`.");
    return planned;
  }
  if (request.dry_run()) {
    RETURN_IF_ERROR(Rehearse(run, work, planned));
    return planned;
  }
  RETURN_IF_ERROR(services.archive.KeepBacklog(*view.backlog));
  services.effects.forge().NoteCaller(EnvironmentFrom(request.environment()));
  return services.engine.ExecuteOnce<v1::StartRunResponse>(
      request.request_id(), [&](State& state, v1::StartRunResponse& response) {
        response = planned;
        response.set_cursor(state.ledger().last_event());
        const RunEntry* active = request.join() ? state.FindRunLike(run) : nullptr;
        response.set_joined(active != nullptr);
        if (active != nullptr) {
          response.set_run_id(active->id());
          state.AddToRun(active->id(), run.named_items(), std::move(work));
        } else {
          ASSIGN_OR_RETURN(*response.mutable_run_id(), state.StartRun(run, std::move(work)));
          state.FindActiveRun(response.run_id())->planned_from = PlanningStamp(view, decisions);
        }
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   absl::StrCat(active != nullptr ? "Widened " : "Started ", response.run_id(),
                                active != nullptr ? " to " : " on ",
                                Count(planned.item_count(), "item"), "."),
                   "Call wait_run until it is done.");
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::StartRunResponse> StartRun(Services& services,
                                              const v1::StartRunRequest& request, rpc::Call&) {
  ASSIGN_OR_RETURN(v1::StartRunResponse response, OpenRun(services, request));
  if (response.joined()) return response;
  RETURN_IF_ERROR(
      StartLocalWorker(services, response.run_id(), EnvironmentFrom(request.environment())));
  return response;
}

// Returns the sequence number of the last event that the report reflects.
absl::StatusOr<int64_t> ReadReport(Engine& engine, std::string& run_id, bool even_if_active,
                                   v1::RunReport& report) {
  int64_t sequence = 0;
  RETURN_IF_ERROR(engine.Execute([&](State& state) {
    const v1::Run* run = state.FindRun(run_id);
    if (run == nullptr) return UnknownRun(run_id);
    run_id = run->id();
    sequence = state.ledger().last_event();
    if (run->has_report()) {
      report = run->report();
    } else if (even_if_active) {
      report = ReportOn(state, *state.FindActiveRun(run_id));
    }
    return absl::OkStatus();
  }));
  return sequence;
}

absl::StatusOr<v1::WaitRunResponse> WaitRun(Services& services, const v1::WaitRunRequest& request,
                                            rpc::Call& call) {
  const absl::Time deadline = absl::Now() + absl::Seconds(request.timeout_seconds());
  EventWaiter waiter(services.engine, call);
  v1::WaitRunResponse response;
  v1::RunReport& report = *response.mutable_report();
  std::string run_id = request.run_id();
  while (true) {
    ASSIGN_OR_RETURN(const int64_t sequence,
                     ReadReport(services.engine, run_id, absl::Now() >= deadline, report));
    if (!report.run_id().empty() || !waiter.Await(sequence, deadline - absl::Now())) break;
  }
  response.set_done(report.state() >= v1::RUN_STATE_FINISHED);
  if (response.done()) DropSpentConversations(services);
  const bool troubled = !report.failed().empty() || !report.blocked().empty();
  SetOutcome(
      response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
      absl::StrCat(run_id, response.done() ? " has ended: " : " goes on: ", Summarize(report), "."),
      !response.done() ? "Call wait_run again."
      : troubled       ? "Call explain_item for each item that did not land."
                       : "");
  const auto cut = [&](auto* list) {
    if (list->size() <= request.limit()) return;
    list->DeleteSubrange(request.limit(), list->size() - request.limit());
    response.set_truncated(true);
  };
  cut(report.mutable_landed());
  for (auto* list : {report.mutable_failed(), report.mutable_blocked(), report.mutable_pending()})
    cut(list);
  return response;
}

// Sends how the run stands, after all its events up to then. Returns whether it has ended.
absl::StatusOr<bool> SendUpdate(Services& services, const std::string& run_id, int64_t& cursor,
                                rpc::Call& call) {
  v1::RunUpdate standing;
  int64_t last_event = 0;
  RETURN_IF_ERROR(services.engine.Execute([&](State& state) {
    const v1::Run* run = state.FindRun(run_id);
    if (run == nullptr) return UnknownRun(run_id);
    last_event = state.ledger().last_event();
    if (run->has_report()) {
      *standing.mutable_report() = run->report();
    } else {
      *standing.mutable_progress() = ProgressOf(state, *state.FindActiveRun(run->id()));
    }
    return absl::OkStatus();
  }));
  while (cursor < last_event) {
    ASSIGN_OR_RETURN(std::vector<v1::Event> events,
                     services.store.Events(cursor, "", kEventsPerUpdate));
    if (standing.events_size() >= kEventsPerUpdate) {
      v1::RunUpdate earlier;
      earlier.mutable_events()->Swap(standing.mutable_events());
      call.Send(earlier);
      call.Flush();
    }
    cursor = events.empty() ? last_event : events.back().sequence();
    for (v1::Event& event : events) {
      if (event.run_id() == run_id) *standing.add_events() = std::move(event);
    }
  }
  if (standing.has_report()) DropSpentConversations(services);
  call.Send(standing);
  return standing.has_report();
}

absl::Status WatchRun(Services& services, const v1::WatchRunRequest& request, rpc::Call& call) {
  const auto tell = [&](bool has_come) {
    services.engine.Post([&](State& state) {
      has_come ? state.WatcherCame(request.run_id())
               : state.WatcherLeft(request.run_id(), request.may_return());
      return absl::OkStatus();
    });
  };
  ++services.watchers;
  tell(/*has_come=*/true);
  const absl::Cleanup leave = [&] {
    tell(/*has_come=*/false);
    --services.watchers;
  };
  EventWaiter waiter(services.engine, call);
  for (int64_t cursor = request.cursor(); true;) {
    ASSIGN_OR_RETURN(const bool ended, SendUpdate(services, request.run_id(), cursor, call));
    if (!call.Flush() || ended) return absl::OkStatus();
    absl::SleepFor(kShortestSilence);
    waiter.Await(cursor, kLongestSilence);
  }
}

absl::StatusOr<v1::StopRunResponse> StopRun(Services& services, const v1::StopRunRequest& request,
                                            rpc::Call&) {
  return services.engine.ExecuteOnce<v1::StopRunResponse>(
      request.request_id(), [&](State& state, v1::StopRunResponse& response) {
        const v1::Run* run = state.FindRun(request.run_id());
        if (run == nullptr) return UnknownRun(request.run_id());
        if (run->has_report()) {
          SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_SKIPPED,
                     run->id() + " has ended already.");
        } else {
          state.StopRun(run->id(), "on request");
          SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                     run->id() + " is saving its work and stopping.",
                     "Call wait_run for its report.");
        }
        return absl::OkStatus();
      });
}

}  // namespace

void AddRunService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, StartRun);
  Serve(services, handlers, WaitRun);
  Serve(services, handlers, WatchRun);
  Serve(services, handlers, StopRun);
  AddSteerService(services, handlers);
  AddReportService(services, handlers);
  AddAttemptService(services, handlers);
}

}  // namespace platy
