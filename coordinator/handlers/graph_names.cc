#include "coordinator/handlers/graph_names.h"

#include "platy/v1/plato.pb.h"

namespace platy {

absl::StatusOr<std::string> GraphNaming(Store& store, const std::string& task_id) {
  ASSIGN_OR_RETURN(const std::optional<Row> name,
                   store.Get(RowKind::kGraphName, GraphNameKey(task_id)));
  return name ? name->value : "";
}

std::string InternalId(Services& services, const std::string& typed) {
  const std::string graph_id = GraphNaming(services.store, typed).value_or("");
  if (graph_id.empty() || services.project.View().backlog->Resolve(typed).ok()) return typed;
  const std::optional<Row> row =
      services.store.Get(RowKind::kGraph, graph_id).value_or(std::nullopt);
  v1::PlatoRecord record;
  if (!row || !record.ParseFromString(row->value)) return typed;
  for (const v1::PlatoTask& task : record.tasks()) {
    if (task.task_id() == typed) return task.execution().backend_task_id();
  }
  return graph_id;
}

}  // namespace platy
