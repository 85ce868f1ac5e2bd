#ifndef PLATY_COORDINATOR_SERVICE_WORK_QUEUE_H_
#define PLATY_COORDINATOR_SERVICE_WORK_QUEUE_H_

#include <string>

#include "coordinator/backlog/project.h"
#include "coordinator/state/state.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// The backlog in the terms of the Platypus queue. Lists at most `limit` runnable items, after
// `offset`. The overall state follows the first item that is ready, so none hides behind a blocked
// one.
v1::WorkQueue DescribeQueue(const ProjectView& view, State& state, const std::string& root,
                            int offset, int limit);

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_WORK_QUEUE_H_
