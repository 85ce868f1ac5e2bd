#ifndef PLATY_COORDINATOR_STATE_NEEDS_H_
#define PLATY_COORDINATOR_STATE_NEEDS_H_

#include <string>
#include <vector>

#include "platy/v1/model.pb.h"

namespace platy {

// What a job needs in order to start, beside a slot.
struct Needs {
  Needs() = default;
  explicit Needs(const v1::TaskSpec& spec)
      : agent(spec.agent()), labels(spec.worker_labels().begin(), spec.worker_labels().end()) {}
  auto operator<=>(const Needs&) const = default;

  // Empty: the run's.
  std::string agent;
  std::vector<std::string> labels;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_STATE_NEEDS_H_
