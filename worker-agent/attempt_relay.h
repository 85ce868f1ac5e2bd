// Passes the calls of an agent's MCP bridge on to the coordinator, under the attempt's lease.
#ifndef PLATY_WORKER_AGENT_ATTEMPT_RELAY_H_
#define PLATY_WORKER_AGENT_ATTEMPT_RELAY_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/server.h"
#include "worker-agent/agent_result.h"
#include "worker-agent/link.h"
#include "worker-agent/secrets.h"

namespace platy {

// The socket in the folder that `platy agent-mcp` is given.
std::string RelaySocket(const std::string& dir);

// Serves AttemptService there. `link` and `secrets` must outlive the server.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartRelay(const std::string& dir, Link& link,
                                                        const Secrets& secrets,
                                                        const ResultFile& result);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_ATTEMPT_RELAY_H_
