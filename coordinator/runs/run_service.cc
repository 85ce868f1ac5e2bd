#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "common/base/text.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/engine/backlog_follower.h"
#include "coordinator/engine/notifier.h"
#include "coordinator/handlers/services.h"
#include "coordinator/jobs/conversations.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/runs/rehearsal.h"
#include "coordinator/runs/handlers.h"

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

absl::StatusOr<v1::StartRunResponse> PrepareAndOpenRun(Services& services,
                                                       const v1::StartRunRequest& request) {
  v1::StartRunResponse planned;
  ASSIGN_OR_RETURN(const bool answered, services.engine.Recall(request.request_id(), planned));
  if (answered) return planned;
  Decisions decisions;
  std::vector<std::string> parked;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    decisions = state.records.decisions();
    parked = state.tasks.ParkedItems();
  }));

  ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(v1::Run run, Preflight(services.project, view, request));
  RETURN_IF_ERROR(PrepareBacklogRun(services.project, view, request, run));
  // What has just been fetched may close items.
  if (!run.settings().remote().empty()) view = services.project.View();
  ASSIGN_OR_RETURN(std::vector<std::string> ids,
                   ChooseItems(*view.backlog, request.item_ids(), parked));
  if (!request.item_ids().empty()) run.mutable_named_items()->Assign(ids.begin(), ids.end());
  if (request.with_dependants()) AddDependants(*view.backlog, ids);
  std::vector<ItemWork> work = PlanWork(*view.backlog, ids, view.config.workflow, decisions);
  std::erase_if(parked, [&](const std::string& id) {
    const BacklogItem* item = view.backlog->Find(id);
    const auto is_it = [&](const ItemWork& one) { return one.item_id == id; };
    return item == nullptr || item->closed() ||
           (!request.item_ids().empty() && std::none_of(work.begin(), work.end(), is_it));
  });
  if (!parked.empty())
    run.add_warnings("parked, and left out until `platy resume ID`: " + ListSome(parked));
  if (const absl::Status verified =
          RequireVerification(services.project.layout().root, request.no_verify(), run);
      !verified.ok()) {
    if (!request.dry_run() && !ids.empty()) return verified;
    run.add_warnings("a real run would be refused: " + MessageOf(verified));
  }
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
    SetOutcome(planned.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
               absl::StrCat("A run would work ", Count(planned.order_size(), "task"), "; ",
                            Count(planned.blocked_size(), "item"), " blocked."));
    return planned;
  }
  RETURN_IF_ERROR(services.archive.KeepBacklog(*view.backlog));
  const Environment env = EnvironmentFrom(request.environment());
  services.effects.forge().NoteCaller(env);
  services.notifier.NoteCaller(env);
  return services.engine.ApplyOnce<v1::StartRunResponse>(
      request.request_id(), [&](Rules& rules, v1::StartRunResponse& response) {
        response = planned;
        response.set_cursor(rules.state.ledger.last_event());
        const RunEntry* active = request.join() ? rules.state.runs.FindLike(run) : nullptr;
        response.set_joined(active != nullptr);
        if (active != nullptr) {
          response.set_run_id(active->id());
          rules.runs.Widen(active->id(), run.named_items(), std::move(work));
        } else {
          ASSIGN_OR_RETURN(
              *response.mutable_run_id(),
              rules.runs.Start(run, std::move(work), {.files = PlanningStamp(view, decisions)}));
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
  ASSIGN_OR_RETURN(v1::StartRunResponse response, PrepareAndOpenRun(services, request));
  if (response.joined()) return response;
  RETURN_IF_ERROR(
      StartLocalWorker(services, response.run_id(), EnvironmentFrom(request.environment())));
  return response;
}

absl::StatusOr<v1::WaitRunResponse> WaitRun(Services& services, const v1::WaitRunRequest& request,
                                            rpc::Call& call) {
  v1::WaitRunResponse response;
  v1::RunReport& report = *response.mutable_report();
  std::string run_id = request.run_id();
  const auto has_ended = [&](const State& state) -> absl::StatusOr<bool> {
    const v1::Run* run = state.runs.Find(run_id);
    if (run == nullptr) return UnknownRun(run_id);
    run_id = run->id();
    if (run->has_report()) report = run->report();
    return run->has_report();
  };
  ASSIGN_OR_RETURN(const bool ended,
                   services.engine.Await([&] { return services.engine.Read(has_ended); },
                                         {absl::Seconds(request.timeout_seconds()), &call}));
  if (!ended) {
    RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
      if (const RunEntry* run = state.runs.FindActive(run_id)) report = ReportOn(state, *run);
      return has_ended(state).status();
    }));
  }
  response.set_done(HasEnded(report.state()));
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
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    const v1::Run* run = state.runs.Find(run_id);
    if (run == nullptr) return UnknownRun(run_id);
    last_event = state.ledger.last_event();
    if (run->has_report()) {
      *standing.mutable_report() = run->report();
    } else {
      *standing.mutable_progress() = ProgressOf(state, *state.runs.FindActive(run->id()));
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
    services.engine.Post([&](Rules& rules) {
      has_come ? rules.runs.WatcherCame(request.run_id())
               : rules.runs.WatcherLeft(request.run_id(), request.may_return());
    });
  };
  ++services.watchers;
  tell(/*has_come=*/true);
  const absl::Cleanup leave = [&] {
    tell(/*has_come=*/false);
    --services.watchers;
  };
  int64_t cursor = request.cursor();
  const auto send = [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const bool ended, SendUpdate(services, request.run_id(), cursor, call));
    return !call.Flush() || ended;
  };
  return services.engine
      .Await(send,
             {.call = &call, .longest_pause = kLongestSilence, .shortest_pause = kShortestSilence})
      .status();
}

absl::StatusOr<v1::StopRunResponse> StopRun(Services& services, const v1::StopRunRequest& request,
                                            rpc::Call&) {
  return services.engine.ApplyOnce<v1::StopRunResponse>(
      request.request_id(), [&](Rules& rules, v1::StopRunResponse& response) {
        const v1::Run* run = rules.state.runs.Find(request.run_id());
        if (run == nullptr) return UnknownRun(request.run_id());
        if (run->has_report()) {
          SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_SKIPPED,
                     run->id() + " has ended already.");
        } else {
          rules.runs.Stop(run->id(), "on request");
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
}

}  // namespace platy
