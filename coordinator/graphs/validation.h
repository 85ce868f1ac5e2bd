// The rules that a plan must meet, and the tools that it may name. Nothing here reads a file.
#ifndef PLATY_COORDINATOR_GRAPHS_VALIDATION_H_
#define PLATY_COORDINATOR_GRAPHS_VALIDATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/plato_shapes.pb.h"

namespace platy::graphs {

using WorkerTools = std::vector<v1::PlatoWorkerTool>;

const WorkerTools& WorkerToolCatalog();

v1::PlatoValidation Validate(const v1::PlatoPlan& plan,
                             const WorkerTools& catalog = WorkerToolCatalog());

// Only the rules about ids and dependencies, for children that come without a plan. The error
// starts with the code of the first that is broken.
absl::Status CheckStructure(const v1::PlatoPlan& plan);

v1::PlatoPlanReview ReviewOf(const v1::PlatoPlan& plan);

// A path of a write scope as a surface. It may be absolute if it lies in the workspace.
absl::StatusOr<std::string> SurfaceOf(absl::string_view path, absl::string_view workspace);

bool Writes(const v1::PlatoPlannedChild& child);

// An error whose message starts with a code for programs to read.
absl::Status Coded(absl::StatusCode kind, absl::string_view code, absl::string_view message);

// An agent's plan may not widen the caller's scope, or drop the caller's commands.
absl::Status CheckAgainstBrief(const v1::PlatoPlan& plan, const v1::PlatoWishes& wishes);

}  // namespace platy::graphs

#endif  // PLATY_COORDINATOR_GRAPHS_VALIDATION_H_
