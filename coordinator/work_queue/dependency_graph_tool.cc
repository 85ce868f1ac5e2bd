#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/work_queue/handlers.h"
#include "platy/v1/queue.pb.h"

namespace platy {
namespace {

using Response = v1::InspectDependencyGraphResponse;

// Nodes are the positions of the backlog's items.
struct Graph {
  Dependencies dependencies, dependents;
  std::vector<bool> included;
};

Graph GraphOf(const Backlog& backlog, bool include_closed) {
  const std::vector<BacklogItem>& items = backlog.items();
  Graph graph = {Dependencies(items.size()), Dependencies(items.size())};
  for (const BacklogItem& item : items) graph.included.push_back(include_closed || !item.closed());
  for (size_t i = 0; i < items.size(); ++i) {
    for (const std::string& id : items[i].file->depends_on()) {
      const BacklogItem* dependency = backlog.Find(id);
      if (!graph.included[i] || dependency == nullptr || !graph.included[dependency - items.data()])
        continue;
      graph.dependencies[i].push_back(static_cast<int>(dependency - items.data()));
      graph.dependents[graph.dependencies[i].back()].push_back(static_cast<int>(i));
    }
  }
  return graph;
}

void KeepComponentOf(int focus, Graph& graph) {
  std::vector<bool> reached(graph.included.size());
  reached[focus] = true;
  for (std::vector<int> pending = {focus}; !pending.empty();) {
    const int node = pending.back();
    pending.pop_back();
    for (const Dependencies* edges : {&graph.dependencies, &graph.dependents}) {
      for (const int next : (*edges)[node]) {
        if (!reached[next]) pending.push_back(next);
        reached[next] = true;
      }
    }
  }
  for (size_t i = 0; i < reached.size(); ++i) graph.included[i] = graph.included[i] && reached[i];
}

// From the roots on. Nodes in or behind a cycle are left out.
std::vector<int> BreadthFirstOrder(const Graph& graph) {
  std::vector<int> order;
  std::vector<size_t> unmet;
  for (size_t i = 0; i < graph.included.size(); ++i) {
    unmet.push_back(graph.dependencies[i].size());
    if (graph.included[i] && unmet[i] == 0) order.push_back(static_cast<int>(i));
  }
  for (size_t next = 0; next < order.size(); ++next) {
    for (const int dependent : graph.dependents[order[next]]) {
      if (--unmet[dependent] == 0) order.push_back(dependent);
    }
  }
  return order;
}

void AddNode(const Backlog& backlog, const Graph& graph, size_t index, Response& response) {
  const std::vector<BacklogItem>& items = backlog.items();
  const BacklogItem& item = items[index];
  Response::Node& node = *response.add_nodes();
  node.set_item_id(item.id());
  node.set_title(item.file->title());
  node.set_priority(item.file->priority());
  node.set_type(item.file->type());
  node.set_area(item.file->area());
  node.set_closed(item.closed());
  node.set_runnable(item.runnable());
  *node.mutable_depends_on() = item.file->depends_on();
  for (const int dependent : graph.dependents[index]) node.add_dependents(items[dependent].id());
  for (const BacklogItem* open : item.open_dependencies) node.add_blocked_by(open->id());
  for (const int dependency : graph.dependencies[index]) {
    Response::Edge& edge = *response.add_edges();
    edge.set_dependency(items[dependency].id());
    edge.set_dependent(item.id());
  }
  for (const std::string& id : item.file->depends_on()) {
    if (backlog.Find(id) != nullptr) continue;
    node.add_missing_dependencies(id);
    Response::Missing& missing = *response.add_missing_dependencies();
    missing.set_item_id(item.id());
    missing.set_missing_dependency(id);
  }
  if (graph.dependencies[index].empty()) response.add_roots(item.id());
  if (graph.dependents[index].empty()) response.add_leaves(item.id());
  (item.closed()     ? response.add_closed_nodes()
   : item.runnable() ? response.add_runnable_nodes()
                     : response.add_blocked_nodes())
      ->assign(item.id());
}

absl::Status InspectDependencyGraph(ToolCall& call,
                                    const v1::InspectDependencyGraphRequest& request,
                                    Response& response) {
  const Backlog& backlog = *call.view().backlog;
  const std::vector<BacklogItem>& items = backlog.items();
  response.set_include_closed(!request.has_include_closed() || request.include_closed());
  response.set_limit(request.limit());
  Graph graph = GraphOf(backlog, response.include_closed());
  if (!request.focus_item_id().empty()) {
    ASSIGN_OR_RETURN(const BacklogItem* focus, call.Item(request.focus_item_id()));
    response.set_focus_item_id(focus->id());
    KeepComponentOf(static_cast<int>(focus - items.data()), graph);
  }
  Pager pager(request, response.mutable_page());
  std::vector<bool> shown(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    shown[i] = graph.included[i] && pager.Takes();
    if (shown[i]) AddNode(backlog, graph, i, response);
  }
  response.set_truncated(response.page().has_next_offset());
  for (const int node : BreadthFirstOrder(graph)) {
    if (shown[node]) response.add_topological_order(items[node].id());
  }
  for (const std::vector<int>& cycle : Order(graph.dependencies).cycles) {
    if (std::none_of(cycle.begin(), cycle.end(), [&](int node) { return shown[node]; })) continue;
    v1::TextList& ids = *response.add_cycles();
    const size_t length = std::min(cycle.size(), kLongestShownCycle + 1);
    for (size_t i = 0; i < length; ++i) ids.add_values(items[cycle[i]].id());
    if (length < cycle.size()) response.set_truncated(true);
  }
  *response.mutable_validation_errors() = Validate(call.view(), call.root()).errors();
  if (response.validation_errors().empty()) return Listed(call, response.page(), "item");
  return call.Fail(Invalid(absl::StrJoin(response.validation_errors(), "\n")),
                   "Correct those files.");
}

}  // namespace

void AddDependencyGraphTool(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InspectDependencyGraph);
}

}  // namespace platy
