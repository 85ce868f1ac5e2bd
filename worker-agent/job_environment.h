// The environment of a job's commands.
#ifndef PLATY_WORKER_AGENT_JOB_ENVIRONMENT_H_
#define PLATY_WORKER_AGENT_JOB_ENVIRONMENT_H_

#include <string>

#include "common/process/subprocess.h"
#include "platy/v1/worker.pb.h"

namespace platy {

// `NAME=value` in the environment of all that runs under the lease, by which it can be found if
// its supervisor is killed.
std::string JobMark(const std::string& lease);

// The worker's own, less forge tokens. Search paths that lead into the user's checkout lead into
// `dir` instead, so that no job runs the checkout's code.
Environment JobEnvironment(const v1::Job& job, const v1::Lease& lease, const std::string& dir,
                           int port);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_JOB_ENVIRONMENT_H_
