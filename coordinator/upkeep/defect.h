// Something that is wrong with a project, and how it gets into a diagnosis.
#ifndef PLATY_COORDINATOR_UPKEEP_DEFECT_H_
#define PLATY_COORDINATOR_UPKEEP_DEFECT_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/queue_shapes.pb.h"

namespace platy::upkeep {

inline constexpr char kRepaired[] = "repaired";
inline constexpr char kStoreCheck[] = "store";

struct Defect {
  std::string summary;
  // Without `repair`: what a person can do, as a sentence. With it: what that does, as in "removes
  // it".
  std::string remedy;
  // Returns what it did. A defect that has one is a failure until it is repaired, and any other is
  // a warning.
  std::function<absl::StatusOr<std::string>()> repair;
  // It is only a warning even though it has a `repair`.
  bool harmless = false;
};

using Defects = std::vector<Defect>;

// Adds an entry for each defect, or one that says `healthy`. With `repair` it repairs them first.
void Report(const char* name, const char* healthy, const absl::StatusOr<Defects>& found,
            bool repair, v1::Doctor& doctor);

void AddStoreFailure(const absl::Status& error, v1::Doctor& doctor);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_DEFECT_H_
