#include "coordinator/dashboard/project_watch.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/standing.h"
#include "coordinator/dashboard/history.h"
#include "coordinator/dashboard/project_summary.h"
#include "coordinator/engine/backlog_follower.h"
#include "coordinator/fleet/worker_status.h"
#include "coordinator/graphs/as_items.h"
#include "coordinator/graphs/graph.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/records/approvals.h"

namespace platy::dashboard {
namespace {

constexpr absl::Duration kHistory = absl::Hours(7 * 24);
constexpr int kMostQueuedChanges = 100;
constexpr size_t kMostDetailBytes = 64 << 10;
// An edit to a file and an agent's activity are no events, so they have to be looked for.
constexpr absl::Duration kLongestPause = absl::Seconds(1);
constexpr absl::Duration kShortestPause = absl::Milliseconds(100);
// Up to kLongestPause, a watcher rests this many times as long as it has just worked.
constexpr int kRestPerWork = 10;

bool NeedsWords(v1::ItemState state) {
  return state == v1::ITEM_STATE_RUNNING || state == v1::ITEM_STATE_MERGING ||
         state == v1::ITEM_STATE_FAILED || state == v1::ITEM_STATE_CANCELLED ||
         state == v1::ITEM_STATE_BLOCKED;
}

v1::ItemRow RowOf(const v1::ItemStatus& graph) {
  v1::ItemRow row;
  row.set_is_graph(true);
  row.set_title(graph.title());
  row.set_state(graph.state());
  row.set_reason(graph.reason());
  return row;
}

void AddQuestions(const State& state, const TaskEntry& task, v1::ItemRow& row) {
  for (const v1::Approval* approval : QuestionsOf(state, task)) {
    v1::OpenQuestion& question = *row.add_questions();
    question.set_id(approval->id());
    question.set_scope(approval->scope());
    question.set_title(approval->title());
    question.set_detail(Head(approval->summary(), kMostDetailBytes));
  }
  if (task.record.pause() != v1::PAUSE_QUESTION) return;
  v1::OpenQuestion& question = *row.add_questions();
  question.set_id(task.id());
  question.set_scope("answer");
  question.set_title(absl::StrCat(task.id(), " asks: ", OneLine(task.record.question(), 200)));
  question.set_detail(Head(task.record.question(), kMostDetailBytes));
}

void AddPlanQuestion(const BacklogItem& item, v1::ItemRow& row) {
  v1::OpenQuestion& question = *row.add_questions();
  question.set_id(item.id());
  question.set_scope(kPlanningScope);
  question.set_title("asks for approval of its task plan");
  std::string detail = absl::StrCat(item.plan->path(), "\n", item.plan->design());
  for (const v1::PlannedTask& task : item.plan->tasks()) {
    absl::StrAppend(&detail, "\n\n", task.id(), ": ", task.title(), "\n", task.goal(),
                    "\nChanges: ", absl::StrJoin(task.owned_surfaces(), ", "));
    for (const std::string& check : task.verification())
      absl::StrAppend(&detail, "\nRuns: ", check);
  }
  question.set_detail(Head(detail, kMostDetailBytes));
}

// Remembers what one watcher has been told, so as to tell it only what has changed.
class ProjectWatch {
 public:
  ProjectWatch(Services& services, const Lender& lender, std::string token_hash)
      : services_(services),
        lender_(lender),
        token_hash_(std::move(token_hash)),
        history_(services.store) {}

  absl::Status Begin() {
    int64_t beginning = absl::ToUnixMillis(absl::Now() - kHistory);
    int64_t last_event = 0;
    RETURN_IF_ERROR(services_.engine.Read([&](const State& state) {
      if (const v1::Run* run = state.runs.Find(""))
        beginning = std::min(beginning, run->started_at());
      for (const v1::Worker& worker : state.pool.Workers()) {
        history_.NoteWorker(worker.id(), worker.name());
      }
      last_event = state.ledger.last_event();
    }));
    return history_.SkipTo(beginning, last_event);
  }

  // Nothing if nothing has changed.
  absl::StatusOr<std::optional<v1::ProjectUpdate>> Next() {
    v1::ProjectUpdate update;
    RETURN_IF_ERROR(history_.CatchUp(update));
    const ProjectView view = services_.project.View();
    v1::ProjectSummary& summary = *update.mutable_summary();
    std::string stamp;
    RETURN_IF_ERROR(services_.engine.Read([&](const State& state) {
      AddRuns(state, summary);
      for (const v1::Worker& worker : state.pool.KnownWorkers()) {
        *summary.add_workers() = WorkerStatusOf(state.pool, worker);
      }
      stamp = absl::StrCat(history_.cursor(), " ", view.branch, " ", view.tip.value_or(""),
                           PlanningStamp(view, state.records.decisions()));
      if (!state.runs.active().empty() || !state.pool.leases().empty()) stamp_.clear();
    }));
    if (std::exchange(stamp_, stamp) != stamp) RETURN_IF_ERROR(LookAtItems(view, update));

    summary.set_name(CleanUtf8(BaseName(services_.project.layout().root)));
    summary.set_branch(view.branch);
    DescribeMeans(view, summary);
    summary.set_queue_length(static_cast<int>(queue_.size()));
    for (const v1::QueuedChange& change : queue_) {
      if (summary.queue_size() < kMostQueuedChanges) *summary.add_queue() = change;
    }
    AddWarnings(view, summary);
    const std::string bytes = summary.SerializeAsString();
    if (std::exchange(told_summary_, bytes) == bytes && update.items().empty() &&
        update.spans().empty() && update.removed_items().empty()) {
      return std::nullopt;
    }
    update.set_now(absl::ToUnixMillis(absl::Now()));
    return update;
  }

 private:
  struct Told {
    // The row, serialized without what its file says.
    std::string standing;
    const v1::Item* file = nullptr;
    bool was_merging = false;
    int64_t look = 0;
  };

  // What a run that this watcher starts would have. A later `platy ui` can change that.
  void DescribeMeans(const ProjectView& view, v1::ProjectSummary& summary) const {
    const std::shared_ptr<const Strings> variables = lender_.EnvironmentOf(token_hash_);
    summary.set_starts_workers(variables != nullptr);
    const std::string path = variables != nullptr ? EnvironmentFrom(*variables)["PATH"] : "";
    AddAgents(view.config, services_.project.layout().root, variables != nullptr ? &path : nullptr,
              summary);
  }

  absl::Status LookAtItems(const ProjectView& view, v1::ProjectUpdate& update) {
    ASSIGN_OR_RETURN(const std::vector<v1::ItemStatus> graphs, graphs::OpenGraphs(services_));
    RETURN_IF_ERROR(LookAtUnlandedGraphs(view, graphs));
    ++look_;
    queue_.clear();
    v1::ItemRow row;
    RETURN_IF_ERROR(services_.engine.Read([&](const State& state) {
      for (const BacklogItem& item : view.backlog->items()) {
        if (item.closed()) continue;
        row.Clear();
        DescribeOpen(item, view, state, row);
        Tell(item.id(), row, item.file, update);
      }
      for (const v1::ItemStatus& graph : graphs) {
        row = RowOf(graph);
        DescribeTasks(state, state.tasks.TasksOf(graph.item_id()), row);
        Tell(graph.item_id(), row, nullptr, update);
      }
    }));
    for (const v1::ItemStatus& graph : unlanded_graphs_)
      Tell(graph.item_id(), RowOf(graph), nullptr, update);
    const int64_t now_ms = absl::ToUnixMillis(absl::Now());
    for (const BacklogItem* item : view.backlog->closed()) {
      row.Clear();
      row.set_state(v1::ITEM_STATE_CLOSED);
      // The branch moves a moment before the event is logged.
      if (told_[item->id()].was_merging) history_.NoteLanding(item->id(), now_ms);
      if (const auto time = history_.LandedAt(item->id())) row.set_landed_at(*time);
      if (!item->closed_by.empty()) row.set_commit(item->closed_by);
      Tell(item->id(), row, item->file, update);
    }
    absl::erase_if(told_, [&](const auto& entry) {
      if (entry.second.look != look_) update.add_removed_items(entry.first);
      return entry.second.look != look_;
    });
    told_backlog_ = view.backlog;
    std::stable_sort(queue_.begin(), queue_.end(), [&](const auto& a, const auto& b) {
      return history_.TicketOf(a.task_id()) < history_.TicketOf(b.task_id());
    });
    return absl::OkStatus();
  }

  // That asks git, so it is done only when a graph may have completed or landed.
  absl::Status LookAtUnlandedGraphs(const ProjectView& view,
                                    const std::vector<v1::ItemStatus>& open) {
    std::string occasion = absl::StrCat(view.tip.value_or("none"), " ",
                                        graphs::NextGraphId(services_.store).value_or(""));
    for (const v1::ItemStatus& graph : open) absl::StrAppend(&occasion, " ", graph.item_id());
    if (std::exchange(graphs_occasion_, occasion) == occasion) return absl::OkStatus();
    ASSIGN_OR_RETURN(unlanded_graphs_, graphs::UnlandedGraphs(services_));
    return absl::OkStatus();
  }

  void DescribeOpen(const BacklogItem& item, const ProjectView& view, const State& state,
                    v1::ItemRow& row) {
    const Standing standing(item, view, state);
    const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(item.id());
    row.set_state(standing.state());
    if (NeedsWords(standing.state())) row.set_reason(standing.Reason(state));
    DescribeTasks(state, tasks, row);
    if (standing.state() == v1::ITEM_STATE_BLOCKED && row.questions().empty() &&
        standing.gate().verdict == Gate::kPlanUnapproved) {
      AddPlanQuestion(item, row);
    }
    // It has landed since the view was taken, and must not show as ready for a moment.
    if (row.in_run() && row.task_state() == v1::TASK_STATE_LANDED) {
      row.set_state(v1::ITEM_STATE_MERGING);
    }
  }

  // Also finds those of them that are in a merge queue.
  void DescribeTasks(const State& state, const std::vector<const TaskEntry*>& tasks,
                     v1::ItemRow& row) {
    if (tasks.empty()) return;
    const TaskEntry& foremost = Foremost(tasks);
    row.set_in_run(foremost.owner() != nullptr);
    row.set_task_state(foremost.state());
    row.set_pause(foremost.record.pause());
    for (const TaskEntry* task : tasks) {
      AddQuestions(state, *task, row);
      if (task->record.parked() && task->record.interrupted()) row.set_parked(true);
      if (task->record.pull_request().number() != 0) {
        row.mutable_pull_request()->set_number(task->record.pull_request().number());
        row.mutable_pull_request()->set_url(task->record.pull_request().url());
      }
      if (task->record.pause() != v1::PAUSE_UNSPECIFIED) {
        v1::PausedTask& paused = *row.add_paused_tasks();
        paused.set_task_id(task->id());
        paused.set_pause(task->record.pause());
      }
      const bool blocked = task->state() == v1::TASK_STATE_BLOCKED;
      if (!blocked && task->state() != v1::TASK_STATE_MERGING) continue;
      v1::QueuedChange& change = queue_.emplace_back();
      change.set_item_id(task->spec().item_id());
      change.set_task_id(task->id());
      change.set_blocked(blocked);
      change.set_reason(ReasonFor(state, *task));
    }
  }

  // Adds the row, with what the file says, unless the watcher has it.
  void Tell(const std::string& id, const v1::ItemRow& row, const v1::Item* file,
            v1::ProjectUpdate& update) {
    Told& told = told_[id];
    told.look = look_;
    told.was_merging = row.state() == v1::ITEM_STATE_MERGING;
    if (row.SerializeToString(&scratch_) && told.file == file && told.standing == scratch_) return;
    told.file = file;
    told.standing = scratch_;
    v1::ItemRow& added = *update.add_items() = row;
    added.set_id(id);
    if (file == nullptr) return;
    added.set_title(file->title());
    *added.mutable_depends_on() = file->depends_on();
  }

  Services& services_;
  const Lender& lender_;
  const std::string token_hash_;
  History history_;
  // With no work going on, the items are as they were for as long as this is.
  std::string stamp_;
  int64_t look_ = 0;
  std::vector<v1::QueuedChange> queue_;
  std::string told_summary_;
  std::string graphs_occasion_;
  std::vector<v1::ItemStatus> unlanded_graphs_;
  absl::flat_hash_map<std::string, Told> told_;
  // Keeps the files of `told_` alive, so that no other file can have the address of one.
  std::shared_ptr<const Backlog> told_backlog_;
  std::string scratch_;
};

}  // namespace

absl::Status WatchProject(Services& services, const Lender& lender,
                          const v1::WatchProjectRequest& request, rpc::Call& call) {
  ProjectWatch watch(services, lender, request.token_hash());
  RETURN_IF_ERROR(watch.Begin());
  Patience patience = {.call = &call, .longest_pause = kLongestPause};
  const auto send = [&]() -> absl::StatusOr<bool> {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const std::optional<v1::ProjectUpdate> update, watch.Next());
    if (update) call.Send(*update);
    patience.shortest_pause =
        std::clamp((absl::Now() - start) * kRestPerWork, kShortestPause, kLongestPause);
    return !call.Flush();
  };
  return services.engine.Await(send, patience).status();
}

}  // namespace platy::dashboard
