// Graphs as `platy status`, `why`, `logs` and `diff` see them.
#include "absl/strings/match.h"
#include "common/base/text.h"
#include "coordinator/graphs/graph.h"
#include "coordinator/rules/origins/origin.h"

namespace platy::graphs {
namespace {

v1::ItemState ItemStateOf(v1::PlatoState state) {
  switch (state) {
    case v1::PLATO_STATE_QUEUED:
      return v1::ITEM_STATE_QUEUED;
    case v1::PLATO_STATE_RUNNING:
      return v1::ITEM_STATE_RUNNING;
    case v1::PLATO_STATE_COMPLETED:
      return v1::ITEM_STATE_CLOSED;
    case v1::PLATO_STATE_FAILED:
      return v1::ITEM_STATE_FAILED;
    default:
      return v1::ITEM_STATE_BLOCKED;
  }
}

// A landing stands for its whole graph.
absl::StatusOr<Graph> FindInternal(Services& services, const std::string& id) {
  const std::string graph_id = id.substr(0, id.find('-'));
  return FindByInternalId(services, id == LandingIdOf(graph_id) ? graph_id : id);
}

}  // namespace

v1::ItemStatus AsItem(const Graph& graph) {
  const v1::PlatoTask& task = graph.named_task();
  v1::ItemStatus item;
  item.set_item_id(graph.record.id());
  item.set_title(OneLine(task.task_id() + ": " + task.prompt(), 100));
  item.set_state(ItemStateOf(task.state()));
  item.set_reason(Or(task.reason(), absl::StrCat("its work is on ", task.branch(), "; `platy land ",
                                                 graph.parent.task_id(), "` lands that on ",
                                                 graph.record.target())));
  return item;
}

absl::StatusOr<std::vector<v1::ItemStatus>> OpenGraphs(Services& services) {
  ASSIGN_OR_RETURN(const std::vector<Graph> graphs, ListGraphs(services, /*only_unfinished=*/true));
  std::vector<v1::ItemStatus> items;
  for (const Graph& graph : graphs) {
    if (!graph.record.is_draft() || graph.Outcome() == v1::PLATO_CLASS_UNSPECIFIED)
      items.push_back(AsItem(graph));
  }
  return items;
}

absl::StatusOr<v1::ItemStatus> StatusOf(Services& services, const std::string& id) {
  ASSIGN_OR_RETURN(const Graph graph, FindInternal(services, id));
  return AsItem(graph);
}

absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ChangesOf(Services& services,
                                                                           const std::string& id) {
  ASSIGN_OR_RETURN(const Graph graph, FindInternal(services, id));
  std::vector<std::pair<std::string, std::string>> changes;
  for (const Member* member : graph.Named()) {
    const v1::Task& task = member->task;
    if (!task.landed_commit().empty())
      changes.emplace_back(task.landed_commit() + "^", task.landed_commit());
    if (task.has_work()) changes.emplace_back(task.work().base(), task.work().commit());
  }
  return changes;
}

}  // namespace platy::graphs
