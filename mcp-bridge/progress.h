#ifndef PLATY_MCP_BRIDGE_PROGRESS_H_
#define PLATY_MCP_BRIDGE_PROGRESS_H_

#include <functional>
#include <string>
#include <thread>

#include "absl/synchronization/notification.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// While it lives, reports on a tool call at each interval, from a thread of its own. `progress` is
// the milliseconds that have passed, because it must rise each time; `message` says the rest.
// The arguments must outlive it.
class ProgressReporter {
 public:
  ProgressReporter(const Backend& backend, const ServerOptions& options, const std::string& tool,
                   const Json& arguments, std::function<void(Json)> report);
  // Nothing is reported once this returns.
  ~ProgressReporter();

 private:
  absl::Notification ended_;
  rpc::Cancellation looking_;
  std::thread thread_;
};

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_PROGRESS_H_
