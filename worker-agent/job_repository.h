// The .git of a job's worktree.
#ifndef PLATY_WORKER_AGENT_JOB_REPOSITORY_H_
#define PLATY_WORKER_AGENT_JOB_REPOSITORY_H_

#include <string>

#include "absl/status/status.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/filters.h"
#include "worker-agent/mirror.h"

namespace platy {

// Makes `dir` look like a topic branch in the user's clone: HEAD is a branch at the job's `head`,
// the target branch and its remote-tracking ref are at its `base`, and the clone's tags, ignore
// rules, attributes and filters are there. The remote is the repository itself. It has no index.
absl::Status CreateJobRepository(const rpc::Client& client, const Mirror& mirror,
                                 const v1::Job& job, const Filters& filters,
                                 const std::string& dir);

// The job's `base`, or its `head` if it has none.
const std::string& BaseOf(const v1::Job& job);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_JOB_REPOSITORY_H_
