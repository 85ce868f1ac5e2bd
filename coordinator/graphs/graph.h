// A graph is an item with no file: `G7`, whose tasks are `G7-T001` and on. Its record maps the
// caller's ids to those, and everything else about it is read off its tasks.
#ifndef PLATY_COORDINATOR_GRAPHS_GRAPH_H_
#define PLATY_COORDINATOR_GRAPHS_GRAPH_H_

#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/graphs/as_items.h"
#include "platy/v1/plato_shapes.pb.h"

namespace platy::graphs {

// One of the tasks that an agent works.
struct Member {
  v1::PlatoTask shown;
  v1::Task task;
  // Both are set once it has ended.
  v1::PlatoClass outcome = v1::PLATO_CLASS_UNSPECIFIED;
  std::string error_code;

  const std::string& id() const { return shown.execution().backend_task_id(); }
};

// A graph or a lone task at one moment.
struct Graph {
  v1::PlatoRecord record;
  // The task itself, if it is alone.
  v1::PlatoTask parent;
  std::vector<Member> members;
  // The member that was asked for, if one was.
  std::optional<size_t> named;
  // It reflects the log up to here.
  int64_t last_event = 0;

  bool is_lone() const { return !record.tasks(0).has_decomposition(); }
  const v1::PlatoTask& named_task() const { return named ? members[*named].shown : parent; }
  // The member that was asked for, or else all.
  std::vector<const Member*> Named() const;
  // The worst of the members' outcomes. Unspecified until all have ended.
  v1::PlatoClass Outcome() const;
};

// By a caller's id or an internal one, of a parent or a child. NOT_FOUND if there is none.
absl::StatusOr<Graph> FindGraph(Services& services, const std::string& id);
absl::StatusOr<Graph> FindByInternalId(Services& services, const std::string& id);

// Oldest first, from among the newest `most`.
absl::StatusOr<std::vector<Graph>> ListGraphs(Services& services, bool only_unfinished = false,
                                              int most = INT_MAX);

// As `platy status` lists it.
v1::ItemStatus AsItem(const Graph& graph);

// Callers hold `writing_files` from here until the record is kept.
absl::StatusOr<std::string> NextGraphId(Store& store);

// The newest records of one kind that an item has, oldest first.
template <typename Record>
absl::StatusOr<std::vector<Record>> HistoryOf(Store& store, RowKind kind, const std::string& id) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values, store.History(kind, id, 100'000));
  std::vector<Record> records;
  for (const std::string& value : values) {
    if (!records.emplace_back().ParseFromString(value)) return DamagedRow({kind, id});
  }
  return records;
}

// Plato's code for a failure.
const char* ErrorCodeOf(v1::FailureKind kind);

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_GRAPH_H_
