// The files that a project's milestones start from.
#ifndef PLATY_COORDINATOR_MILESTONES_TEMPLATES_H_
#define PLATY_COORDINATOR_MILESTONES_TEMPLATES_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "platy/v1/milestones.pb.h"

namespace platy::milestones {

struct PlanningFile {
  const char* path;
  // The gate at which it is written.
  const char* gate;
  const char* blank;
};

// In the order in which they are written.
absl::Span<const PlanningFile> PlanningFiles();

// Creates the files that `root` lacks, and changes no other. `ide` may be empty.
absl::StatusOr<v1::InitMilestonesResponse> CreateTemplates(const std::string& root,
                                                           const std::string& ide);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_TEMPLATES_H_
