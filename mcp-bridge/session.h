// One MCP client, of either era, whatever carries its messages.
#ifndef PLATY_MCP_BRIDGE_SESSION_H_
#define PLATY_MCP_BRIDGE_SESSION_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/synchronization/mutex.h"
#include "common/base/thread_pool.h"
#include "mcp-bridge/bridge.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

class Session {
 public:
  // `send` takes one JSON-RPC message, and is called from any thread.
  Session(Backend backend, ServerOptions options, std::function<void(const std::string&)> send);
  // Lets the calls that were sent finish, and cancels those that take long.
  ~Session();

  // Does not wait for a tool: calls run in parallel.
  void Receive(absl::string_view text);
  // Answers input that the transport could not take.
  void Refuse(const std::string& why);

 private:
  // Called once for each message, with nothing if it needs no answer.
  using Answer = std::function<void(std::optional<Json>)>;

  void ReceiveBatch(const Json& batch);
  void Handle(const Json& message, const Answer& answer);
  void StartCall(const Json& id, const Json& params, bool stateless, const Answer& answer);
  void Cancel(const Json& id);

  const Backend backend_;
  const ServerOptions options_;
  const std::function<void(const std::string&)> send_;

  absl::Mutex mutex_;
  // By the request's id, as JSON text.
  std::multimap<std::string, std::shared_ptr<rpc::Cancellation>> calls_ ABSL_GUARDED_BY(mutex_);
  ThreadPool threads_;
};

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_SESSION_H_
