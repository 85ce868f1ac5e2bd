// Finds out how this machine can confine a job.
#ifndef PLATY_COMMON_PROCESS_CONFINEMENT_H_
#define PLATY_COMMON_PROCESS_CONFINEMENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/process/subprocess.h"

namespace platy {

struct Confinement {
  // The path of bubblewrap. If it is empty, Landlock is used.
  std::string bubblewrap;
  std::string why_not_bubblewrap;
};

// An error, with the remedy, if neither works.
absl::StatusOr<Confinement> FindConfinement(Environment env);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_CONFINEMENT_H_
