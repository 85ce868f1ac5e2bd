// Something that is wrong with a project, and how it gets into a diagnosis.
#ifndef PLATY_COORDINATOR_UPKEEP_AILMENT_H_
#define PLATY_COORDINATOR_UPKEEP_AILMENT_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/queue_shapes.pb.h"

namespace platy::upkeep {

inline constexpr char kRepaired[] = "repaired";
inline constexpr char kStoreCheck[] = "store";

struct Ailment {
  std::string summary;
  // Without `mend`: what a person can do, as a sentence. With it: what that does, as in "removes
  // it".
  std::string remedy;
  // Returns what it did. An ailment that has one is a failure until it is mended, and any other is
  // a warning.
  std::function<absl::StatusOr<std::string>()> mend;
  // It is only a warning even though it has a `mend`.
  bool harmless = false;
};

using Ailments = std::vector<Ailment>;

// Adds an entry for each ailment, or one that says `healthy`. With `repair` it mends them first.
void Report(const char* name, const char* healthy, const absl::StatusOr<Ailments>& found,
            bool repair, v1::Doctor& doctor);

void AddStoreFailure(const absl::Status& error, v1::Doctor& doctor);

}  // namespace platy::upkeep

#endif  // PLATY_COORDINATOR_UPKEEP_AILMENT_H_
