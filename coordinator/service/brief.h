#ifndef PLATY_COORDINATOR_SERVICE_BRIEF_H_
#define PLATY_COORDINATOR_SERVICE_BRIEF_H_

#include <string>
#include <vector>

#include "platy/v1/model.pb.h"

namespace platy {

// What an agent is told, in Markdown: the task, its limits, and what went wrong before.
// `conflicts` are the files in which earlier work did not merge with the branch.
// `dependencies` are landed tasks whose answers it is to know.
std::string ComposeBrief(const v1::Task& task, const v1::RunSettings& settings,
                         const std::vector<std::string>& conflicts,
                         const std::vector<v1::Task>& dependencies = {});

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_BRIEF_H_
