#include "coordinator/graphs/graph.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "coordinator/graphs/validation.h"
#include "coordinator/handlers/graph_names.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/scheduling/scheduler.h"

namespace platy::graphs {
namespace {

absl::StatusOr<int> CountGraphs(Store& store) {
  ASSIGN_OR_RETURN(const std::optional<Row> newest,
                   store.Get(RowKind::kGraphName, kNewestGraphKey));
  int count = 0;
  return newest && absl::SimpleAtoi(absl::StripPrefix(newest->value, kGraphPrefix), &count) ? count
                                                                                            : 0;
}

v1::PlatoState StateOf(const State& state, const TaskEntry& task) {
  const RunEntry* run = task.owner();
  if (!QuestionsOf(state, task).empty()) return v1::PLATO_STATE_AWAITING_APPROVAL;
  switch (task.state()) {
    case v1::TASK_STATE_LANDED:
      return v1::PLATO_STATE_COMPLETED;
    case v1::TASK_STATE_FAILED:
    case v1::TASK_STATE_CANCELLED:
      return v1::PLATO_STATE_FAILED;
    case v1::TASK_STATE_RUNNING:
      return v1::PLATO_STATE_RUNNING;
    case v1::TASK_STATE_MERGING:
      return run != nullptr ? v1::PLATO_STATE_RUNNING : v1::PLATO_STATE_INTERRUPTED;
    case v1::TASK_STATE_QUEUED:
      return task.startable() &&
                     (run == nullptr || !WhyNoneCanStart(state, *run, task.needs()).empty())
                 ? v1::PLATO_STATE_INTERRUPTED
                 : v1::PLATO_STATE_QUEUED;
    default:
      return v1::PLATO_STATE_INTERRUPTED;
  }
}

void Observe(const State& state, const TaskEntry& task, Member& member) {
  member.task = task.record;
  v1::PlatoTask& shown = member.shown;
  shown.set_state(StateOf(state, task));
  if (task.state() != v1::TASK_STATE_LANDED) shown.set_reason(ReasonFor(state, task));
  if (const RunEntry* run = task.owner();
      run != nullptr && run->expects_client && run->settings().workers() > 0 && task.startable()) {
    shown.set_reason("its worker is starting");
  }
  if (task.state() == v1::TASK_STATE_RUNNING)
    shown.set_active_session_id(absl::StrCat(task.id(), ".", task.record.attempts()));
  if (const auto questions = QuestionsOf(state, task); !questions.empty()) {
    v1::PlatoTask::Question& question = *shown.mutable_pending_approval();
    question.set_approval_request_id(questions[0]->id());
    question.set_requested_action(questions[0]->title());
    question.set_reason(OneLine(questions[0]->summary(), 2000));
  }
}

void Classify(Member& member) {
  if (member.shown.state() == v1::PLATO_STATE_COMPLETED) member.outcome = v1::PLATO_CLASS_COMPLETED;
  if (member.shown.state() != v1::PLATO_STATE_FAILED) return;
  const v1::FailureKind kind = member.task.failure().kind();
  const bool rejected = kind == v1::FAILURE_KIND_REJECTED;
  const bool cancelled = member.task.state() == v1::TASK_STATE_CANCELLED && !rejected;
  const bool cut_short = cancelled || kind == v1::FAILURE_KIND_TIMEOUT ||
                         kind == v1::FAILURE_KIND_BUDGET || kind == v1::FAILURE_KIND_LOST;
  member.error_code = cancelled ? "TASK_CANCELLED" : ErrorCodeOf(kind);
  member.outcome = cut_short && member.task.has_work() ? v1::PLATO_CLASS_PARTIAL
                   : kind == v1::FAILURE_KIND_CONFLICT ? v1::PLATO_CLASS_CONFLICTED
                                                       : v1::PLATO_CLASS_FAILED;
  if (rejected) member.shown.set_reason(member.task.failure().summary());
}

// The scheduler only keeps them waiting, so that a retry of their dependency lets them go on.
void FailDependants(std::vector<Member>& members) {
  std::vector<std::string> failed;
  for (const Member& member : members) {
    if (member.shown.state() == v1::PLATO_STATE_FAILED) failed.push_back(member.shown.task_id());
  }
  for (size_t i = 0; i < failed.size(); ++i) {
    for (Member& member : members) {
      if (member.outcome != v1::PLATO_CLASS_UNSPECIFIED ||
          !absl::c_linear_search(member.shown.decomposition().dependency_task_ids(), failed[i])) {
        continue;
      }
      member.shown.set_state(v1::PLATO_STATE_FAILED);
      member.shown.set_reason("its dependency " + failed[i] + " failed");
      member.outcome = v1::PLATO_CLASS_FAILED;
      member.error_code = "TASK_GRAPH_DEPENDENCY_FAILED";
      failed.push_back(member.shown.task_id());
    }
  }
}

void ShowParent(Graph& graph) {
  graph.parent = graph.is_lone() ? graph.members[0].shown : graph.record.parent();
  if (graph.is_lone()) return;
  graph.parent.set_state(v1::PLATO_STATE_COMPLETED);
  for (const v1::PlatoState state :
       {v1::PLATO_STATE_FAILED, v1::PLATO_STATE_AWAITING_APPROVAL, v1::PLATO_STATE_RUNNING,
        v1::PLATO_STATE_INTERRUPTED, v1::PLATO_STATE_QUEUED}) {
    for (const Member& member : graph.members) {
      if (member.shown.state() != state) continue;
      graph.parent.set_state(state);
      graph.parent.set_reason(member.shown.task_id() + ": " + member.shown.reason());
      return;
    }
  }
}

absl::Status Missing(const std::string& id) {
  return Coded(absl::StatusCode::kNotFound, "TASK_NOT_FOUND",
               absl::StrCat("task \"", OneLine(id, 80), "\" not found; `platy task list` has all"));
}

absl::StatusOr<Graph> Load(Services& services, const std::string& graph_id) {
  ASSIGN_OR_RETURN(const std::optional<Row> row, services.store.Get(RowKind::kGraph, graph_id));
  if (!row) return Missing(graph_id);
  Graph graph;
  if (!graph.record.ParseFromString(row->value)) return DamagedRow(*row);
  for (const v1::PlatoTask& task : graph.record.tasks()) graph.members.push_back({task});
  std::map<std::string, Member*> forgotten;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    graph.last_event = state.ledger.last_event();
    for (Member& member : graph.members) {
      const TaskEntry* task = state.tasks.Find(member.id());
      if (task != nullptr) {
        Observe(state, *task, member);
      } else {
        forgotten[member.id()] = &member;
      }
    }
  }));
  // The state forgets an item's tasks once all have landed.
  if (!forgotten.empty()) {
    ASSIGN_OR_RETURN(auto tasks, HistoryOf<v1::Task>(services.store, RowKind::kTask, graph_id));
    for (v1::Task& task : tasks) {
      const auto found = forgotten.find(task.spec().id());
      if (found == forgotten.end()) continue;
      found->second->shown.set_state(v1::PLATO_STATE_COMPLETED);
      found->second->task = std::move(task);
    }
  }
  absl::c_for_each(graph.members, Classify);
  FailDependants(graph.members);
  ShowParent(graph);
  return graph;
}

}  // namespace

std::vector<const Member*> Graph::Named() const {
  if (named) return {&members[*named]};
  std::vector<const Member*> all;
  all.reserve(members.size());
  for (const Member& member : members) all.push_back(&member);
  return all;
}

v1::PlatoClass Graph::Outcome() const {
  v1::PlatoClass worst = v1::PLATO_CLASS_COMPLETED;
  for (const Member& member : members) {
    if (member.outcome == v1::PLATO_CLASS_UNSPECIFIED) return member.outcome;
    worst = std::max(worst, member.outcome);
  }
  return worst;
}

absl::StatusOr<Graph> FindGraph(Services& services, const std::string& id) {
  ASSIGN_OR_RETURN(const std::string graph_id, GraphNaming(services.store, id));
  if (graph_id.empty()) return FindByInternalId(services, id);
  ASSIGN_OR_RETURN(Graph graph, Load(services, graph_id));
  for (size_t i = 0; i < graph.members.size(); ++i) {
    if (graph.members[i].shown.task_id() == id) graph.named = i;
  }
  return graph;
}

absl::StatusOr<Graph> FindByInternalId(Services& services, const std::string& id) {
  absl::StatusOr<Graph> loaded = Load(services, id.substr(0, id.find('-')));
  if (absl::IsNotFound(loaded.status())) return Missing(id);
  ASSIGN_OR_RETURN(Graph graph, std::move(loaded));
  for (size_t i = 0; i < graph.members.size(); ++i) {
    if (graph.members[i].id() == id) graph.named = i;
  }
  if (!graph.named && id != graph.record.id()) return Missing(id);
  return graph;
}

absl::StatusOr<std::vector<Graph>> ListGraphs(Services& services, bool only_unfinished, int most) {
  ASSIGN_OR_RETURN(const int count, CountGraphs(services.store));
  std::vector<std::string> ids;
  for (int number = std::max(count - most, 0) + 1; number <= count; ++number)
    ids.push_back(absl::StrCat(kGraphPrefix, number));
  if (only_unfinished && count > 0) {
    RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
      std::erase_if(ids, [&](const std::string& id) { return state.tasks.IsClosed(id); });
      return absl::OkStatus();
    }));
  }
  std::vector<Graph> graphs;
  for (const std::string& id : ids) {
    absl::StatusOr<Graph> graph = Load(services, id);
    // A store that was rebuilt may have lost it.
    if (absl::IsNotFound(graph.status())) continue;
    ASSIGN_OR_RETURN(graphs.emplace_back(), std::move(graph));
  }
  return graphs;
}

absl::StatusOr<std::string> NextGraphId(Store& store) {
  ASSIGN_OR_RETURN(const int count, CountGraphs(store));
  return absl::StrCat(kGraphPrefix, count + 1);
}

const char* ErrorCodeOf(v1::FailureKind kind) {
  switch (kind) {
    case v1::FAILURE_KIND_SETUP:
      return "WORKTREE_PROVISIONING_FAILED";
    case v1::FAILURE_KIND_AGENT:
      return "TASK_EXIT_NON_ZERO";
    case v1::FAILURE_KIND_AGENT_UNUSABLE:
    case v1::FAILURE_KIND_SIGN_IN:
      return "CODEX_RUNTIME_FAILED";
    case v1::FAILURE_KIND_TIMEOUT:
      return "TASK_TIMED_OUT";
    case v1::FAILURE_KIND_NO_CHANGE:
      return "TASK_CHANGED_NOTHING";
    case v1::FAILURE_KIND_CHECK:
      return "TASK_VERIFICATION_FAILED";
    case v1::FAILURE_KIND_CONFLICT:
      return "TASK_MERGE_CONFLICT";
    case v1::FAILURE_KIND_SCOPE:
      return "TASK_WRITE_SCOPE_VIOLATION";
    case v1::FAILURE_KIND_LOST:
      return "TASK_RECOVERY_SESSION_ORPHANED";
    case v1::FAILURE_KIND_REJECTED:
      return "TASK_APPROVAL_REJECTED";
    default:
      return "TASK_FAILED";
  }
}

}  // namespace platy::graphs
