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
  // Called once for each message or batch, from any thread, with nothing if it needs no answer.
  using Answer = std::function<void(std::optional<Json>)>;

  // `send` takes one JSON-RPC message, and is called from any thread.
  Session(Backend backend, ServerOptions options, std::function<void(const std::string&)> send);
  // Lets the calls that were sent finish, and cancels those that take long.
  ~Session();

  // Called from one thread. Does not wait for a tool: calls run in parallel.
  void Receive(absl::string_view text);
  // The same, but only notifications go to `send`.
  void Receive(const Json& message, const Answer& answer);
  // From any thread. An unknown id is ignored.
  void CancelCall(const Json& id);
  // Answers input that the transport could not take.
  void Refuse(const std::string& why);

 private:
  struct Request {
    Json id;
    Json params;
    // Of the era without a handshake.
    bool stateless = false;
  };
  // Makes the reply to a request that may take long.
  using Work = Json (Session::*)(const Request&, rpc::Cancellation&) const;

  void ReceiveBatch(const Json& batch, const Answer& answer);
  void Handle(const Json& message, const Answer& answer);
  void Dispatch(const Json& method, const Request& request, const Answer& answer);
  void Start(Work work, const Request& request, const Answer& answer);
  Json Call(const Request& request, rpc::Cancellation& cancellation) const;
  Json Read(const Request& request, rpc::Cancellation& cancellation) const;
  void Subscribe(const Json& id);
  void Cancel(const Json& id);
  Json Reply(const Request& request, Json result) const;

  const Backend backend_;
  const ServerOptions options_;
  const std::function<void(const std::string&)> send_;
  // The ids of the open `subscriptions/listen` requests, by their JSON text.
  std::map<std::string, Json> subscriptions_;

  absl::Mutex mutex_;
  // By the request's id, as JSON text.
  std::multimap<std::string, std::shared_ptr<rpc::Cancellation>> calls_ ABSL_GUARDED_BY(mutex_);
  ThreadPool threads_;
};

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_SESSION_H_
