#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/standing.h"
#include "coordinator/graphs/as_items.h"
#include "coordinator/handlers/graph_names.h"
#include "coordinator/handlers/services.h"
#include "coordinator/jobs/task_logs.h"
#include "coordinator/rules/explain.h"
#include "coordinator/status/handlers.h"

namespace platy {
namespace {

constexpr int kHistoryShown = 20;
constexpr int kMostWarnings = 20;
constexpr int kMostDiffFiles = 1000;
constexpr absl::Duration kLogInterval = absl::Milliseconds(100);

v1::ItemStatus WithAgentsNews(const State& state, v1::ItemStatus item) {
  for (const TaskEntry* task : state.tasks.TasksOf(item.item_id())) {
    if (task->record.has_usage()) AddUsage(task->record.usage(), *item.mutable_usage());
    if (!task->record.answer().empty()) item.set_answer(OneLine(task->record.answer(), 200));
  }
  return item;
}

absl::StatusOr<v1::GetStatusResponse> GetStatus(Services& services,
                                                const v1::GetStatusRequest& request, rpc::Call&) {
  const ProjectView view = services.project.View();
  v1::GetStatusResponse response;
  response.set_branch(view.branch);
  response.set_closed_count(static_cast<int>(view.backlog->closed().size()));
  if (!view.tip.ok()) response.add_warnings(MessageOf(view.tip.status()));
  response.mutable_warnings()->MergeFrom(view.config.problems);
  response.mutable_warnings()->MergeFrom(view.config.run_problems);
  for (const std::string& warning : view.backlog->warnings()) {
    if (response.warnings_size() < kMostWarnings) response.add_warnings(warning);
  }
  std::map<v1::ItemState, std::vector<Standing>> by_state;
  ASSIGN_OR_RETURN(const std::vector<v1::ItemStatus> graphs, graphs::OpenGraphs(services));
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    for (const RunEntry& run : state.runs.active()) *response.add_runs() = ProgressOf(state, run);
    for (v1::Worker& worker : state.pool.Workers()) *response.add_workers() = std::move(worker);
    for (const BacklogItem& item : view.backlog->items()) {
      if (item.closed()) continue;
      const Standing standing(item, view, state);
      by_state[standing.state()].push_back(standing);
    }
    // Counts one more open item, and says whether it is on the page.
    const auto count = [&] {
      response.set_open_count(response.open_count() + 1);
      if (response.open_count() <= request.offset()) return false;
      response.set_truncated(response.items_size() >= request.limit());
      return !response.truncated();
    };
    for (const v1::ItemStatus& graph : graphs) {
      if (count()) *response.add_items() = WithAgentsNews(state, graph);
    }
    for (const auto& [item_state, standings] : by_state) {
      for (const Standing& standing : standings) {
        if (count()) *response.add_items() = WithAgentsNews(state, standing.ToStatus(state));
      }
    }
    return absl::OkStatus();
  }));
  std::string summary =
      absl::StrCat(response.closed_count(), " closed, ", response.open_count(), " open");
  const char* separator = ": ";
  for (const auto& [state, standings] : by_state) {
    absl::StrAppend(&summary, std::exchange(separator, ", "), standings.size(), " ", Spell(state));
  }
  if (!graphs.empty()) absl::StrAppend(&summary, separator, Count(graphs.size(), "task graph"));
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED, summary + ".");
  return response;
}

template <typename Record>
absl::Status LoadHistory(Store& store, RowKind kind, const std::string& item_id,
                         google::protobuf::RepeatedPtrField<Record>* records) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values,
                   store.History(kind, item_id, kHistoryShown));
  for (const std::string& value : values) {
    if (!records->Add()->ParseFromString(value)) return DamagedRow({kind, item_id});
  }
  return absl::OkStatus();
}

v1::TaskStatus StatusOf(const State& state, const TaskEntry& task) {
  v1::TaskStatus status;
  status.set_task_id(task.id());
  status.set_state(task.state());
  status.set_reason(ReasonFor(state, task));

  if (task.record.has_work())
    status.set_saved_ref(git::WorkRef(task.id(), task.record.work().commit()));
  if (!task.record.landed_commit().empty()) status.set_landed_commit(task.record.landed_commit());
  if (task.record.has_failure()) *status.mutable_failure() = task.record.failure();
  if (task.record.has_review()) *status.mutable_review() = task.record.review();
  return status;
}

// What a caller's `item_id` names: an item of the backlog or a task graph, or one of their tasks.
struct Subject {
  // As the state has it.
  std::string id;
  std::string item_id;
  // Null for a graph.
  const BacklogItem* item = nullptr;
  v1::ItemStatus graph;
};

absl::StatusOr<Subject> FindSubject(Services& services, const ProjectView& view,
                                    const std::string& typed) {
  const absl::StatusOr<const BacklogItem*> item = view.backlog->Resolve(typed);
  if (item.ok()) return Subject{absl::AsciiStrToUpper(typed), (*item)->id(), *item};
  const std::string id = InternalId(services, typed);
  const absl::StatusOr<v1::ItemStatus> graph = graphs::StatusOf(services, id);
  if (!graph.ok()) return absl::IsNotFound(graph.status()) ? item.status() : graph.status();
  return Subject{id, graph->item_id(), nullptr, *graph};
}

absl::StatusOr<v1::ExplainItemResponse> ExplainItem(Services& services,
                                                    const v1::ExplainItemRequest& request,
                                                    rpc::Call&) {
  const ProjectView view = services.project.View();
  v1::ExplainItemResponse response;
  ASSIGN_OR_RETURN(const Subject subject, FindSubject(services, view, request.item_id()));
  const std::string& id = subject.item_id;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    *response.mutable_item() = subject.item != nullptr
                                   ? Standing(*subject.item, view, state).ToStatus(state)
                                   : subject.graph;
    const bool closed = response.item().state() == v1::ITEM_STATE_CLOSED;
    for (const TaskEntry* task : state.tasks.TasksOf(id)) {
      // Outside a run, only what has happened to a task is still true of it.
      if (!closed && (task->owner() != nullptr || task->record.attempts() > 0)) {
        *response.add_tasks() = StatusOf(state, *task);
      }
    }
  }));
  RETURN_IF_ERROR(LoadHistory(services.store, RowKind::kAttempt, id, response.mutable_attempts()));
  RETURN_IF_ERROR(LoadHistory(services.store, RowKind::kLanding, id, response.mutable_landings()));
  SetOutcome(
      response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
      absl::StrCat(id, " is ", Spell(response.item().state()), ": ", response.item().reason()));
  return response;
}

absl::StatusOr<std::string> KnownId(Services& services, const std::string& typed) {
  ASSIGN_OR_RETURN(const Subject subject, FindSubject(services, services.project.View(), typed));
  return subject.id;
}

absl::StatusOr<v1::ReadLogResponse> ReadLog(Services& services, const v1::ReadLogRequest& request,
                                            rpc::Call&) {
  ASSIGN_OR_RETURN(const std::string id, KnownId(services, request.item_id()));
  const std::string dir = services.project.layout().logs_dir();
  const size_t limit = request.max_bytes();
  std::string text;
  for (const std::string& task_id : TasksWithLogs(dir, id)) {
    LogReader reader(dir, task_id);
    for (std::string piece; !(piece = reader.Next()).empty();) {
      text += piece;
      if (text.size() > 4 * limit) text.erase(0, text.size() - 2 * limit);
    }
  }
  v1::ReadLogResponse response;
  response.set_text(Tail(text, limit));
  response.set_truncated(text.size() > limit);
  SetOutcome(response.mutable_outcome(),
             text.empty() ? v1::OUTCOME_STATUS_SKIPPED : v1::OUTCOME_STATUS_COMPLETED,
             text.empty() ? id + " has no log yet." : "The log of " + id + ".");
  return response;
}

absl::Status StreamLog(Services& services, const v1::StreamLogRequest& request, rpc::Call& call) {
  ASSIGN_OR_RETURN(const std::string id, KnownId(services, request.item_id()));
  const std::string dir = services.project.layout().logs_dir();
  std::map<std::string, LogReader> readers;
  const auto has_more_to_come = [&](const State& state) {
    return absl::c_any_of(state.tasks.TasksOf(id), [](const TaskEntry* task) {
      return task->state() == v1::TASK_STATE_RUNNING ||
             (task->owner() != nullptr && !IsSettled(task->state()));
    });
  };
  const auto send = [&]() -> absl::StatusOr<bool> {
    // Settled before reading, so that the last lines are not missed.
    ASSIGN_OR_RETURN(const bool more_to_come, services.engine.Read(has_more_to_come));
    for (const std::string& task_id : TasksWithLogs(dir, id)) {
      LogReader& reader = readers.try_emplace(task_id, dir, task_id).first->second;
      v1::LogChunk chunk;
      chunk.set_task_id(task_id);
      while (call.Flush() && !(*chunk.mutable_text() = reader.Next()).empty()) call.Send(chunk);
    }
    return !request.follow() || !more_to_come;
  };
  return services.engine
      .Await(send, {.call = &call, .longest_pause = kLogInterval, .shortest_pause = kLogInterval})
      .status();
}

// Pairs of commits whose differences are the work on `id`: what has landed, then what is saved.
absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ChangesOf(
    Services& services, const std::string& typed) {
  const ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(const Subject subject, FindSubject(services, view, typed));
  const std::string& id = subject.id;
  const BacklogItem* item = subject.item;
  if (item == nullptr) return graphs::ChangesOf(services, id);
  std::vector<std::pair<std::string, std::string>> changes;
  for (const auto& [task_id, commit] : item->landed_tasks) {
    if (id == item->id() || id == task_id) changes.emplace_back(commit + "^", commit);
  }
  if (item->closed()) {
    if (changes.empty() && !item->closed_by.empty())
      changes.emplace_back(item->closed_by + "^", item->closed_by);
    return changes;
  }
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    for (const TaskEntry* task : state.tasks.TasksOf(id)) {
      const v1::Work& work = task->record.work();
      if (task->record.has_work()) changes.emplace_back(work.base(), work.commit());
    }
  }));
  return changes;
}

absl::StatusOr<v1::GetDiffResponse> GetDiff(Services& services, const v1::GetDiffRequest& request,
                                            rpc::Call&) {
  ASSIGN_OR_RETURN(const auto changes, ChangesOf(services, request.item_id()));
  const git::Git git(services.project.layout().root);
  const size_t limit = request.max_bytes();
  v1::GetDiffResponse response;
  std::string& patch = *response.mutable_patch();
  std::set<std::string> files;
  for (const auto& [from, to] : changes) {
    ASSIGN_OR_RETURN(const auto names,
                     git.List({"diff-tree", "-r", "-z", "--name-only", from, to}));
    files.insert(names.begin(), names.end());
    const auto done =
        git.Run({"diff-tree", "-p", "-M", from, to}, {.on_output = [&](absl::string_view piece) {
                  patch.append(piece.data(), piece.size());
                  return patch.size() <= limit;
                }});
    if (patch.size() <= limit) RETURN_IF_ERROR(done.status());
  }
  response.set_truncated(patch.size() > limit || files.size() > kMostDiffFiles);
  patch.resize(std::min(patch.size(), limit));
  for (const std::string& name : files) {
    if (response.files_size() < kMostDiffFiles) response.add_files(CleanUtf8(name));
  }
  SetOutcome(response.mutable_outcome(),
             changes.empty() ? v1::OUTCOME_STATUS_SKIPPED : v1::OUTCOME_STATUS_COMPLETED,
             changes.empty()
                 ? "Nothing has landed or been saved yet; work is saved when an attempt ends."
                 : Count(files.size(), "file") + " changed.");
  return response;
}

absl::StatusOr<v1::ListEventsResponse> ListEvents(Services& services,
                                                  const v1::ListEventsRequest& request,
                                                  rpc::Call& call) {
  std::string item_id;
  if (!request.item_id().empty()) {
    ASSIGN_OR_RETURN(const Subject subject,
                     FindSubject(services, services.project.View(), request.item_id()));
    item_id = subject.item_id;
  }
  std::vector<v1::Event> events;
  const auto has_any = [&]() -> absl::StatusOr<bool> {
    // What has been logged is in the store once a read returns.
    RETURN_IF_ERROR(services.engine.Read([](const State&) {}));
    ASSIGN_OR_RETURN(events, services.store.Events(request.cursor(), item_id, request.limit() + 1));
    return !events.empty();
  };
  RETURN_IF_ERROR(
      services.engine.Await(has_any, {absl::Seconds(request.wait_seconds()), &call}).status());

  v1::ListEventsResponse response;
  response.set_has_more(static_cast<int>(events.size()) > request.limit());
  if (response.has_more()) events.pop_back();
  response.set_next_cursor(events.empty() ? request.cursor() : events.back().sequence());
  response.mutable_events()->Add(events.begin(), events.end());
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
             Count(events.size(), "event") + ".");
  return response;
}

}  // namespace

void AddInspectService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, GetStatus);
  Serve(services, handlers, ExplainItem);
  Serve(services, handlers, ReadLog);
  Serve(services, handlers, StreamLog);
  Serve(services, handlers, GetDiff);
  Serve(services, handlers, ListEvents);
}

}  // namespace platy
