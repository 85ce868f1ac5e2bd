// What a server does for each method. Handlers take and return plain messages.
#ifndef PLATY_COMMON_RPC_HANDLERS_H_
#define PLATY_COMMON_RPC_HANDLERS_H_

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "common/rpc/api.h"

namespace platy::rpc {

// The server's side of one call. Thread-safe. After the call is over, everything is ignored.
class Call {
 public:
  virtual ~Call() = default;

  // Queues a message, without waiting.
  virtual void Send(const Message& message) = 0;
  // Waits until the queue is empty. False if the client has gone.
  virtual bool Flush() = 0;
  // Waits for the client's next message. False after the last.
  virtual bool Read(Message& message) = 0;
  // Ends the call, after any queued messages.
  virtual void Finish(const absl::Status& status) = 0;
  // Sends the only response and ends the call.
  virtual void Reply(const Message& response) = 0;

  // Whether the call is over, or the client has gone.
  virtual bool closed() = 0;
  // Calls `callback` once that is so. It must not block.
  virtual void OnClosed(std::function<void()> callback) = 0;
};

using CallPtr = std::shared_ptr<Call>;

class Handlers {
 public:
  struct Handler {
    std::function<void(const Message&, const CallPtr&)> run;
    // Gets a thread of its own.
    bool blocks = false;
  };

  // `handle` runs on the transport's thread and must not block. It, or whoever it gives the call
  // to, must end the call.
  template <typename Request>
  void AddQuick(std::function<void(const Request&, const CallPtr&)> handle) {
    Insert<Request>(std::move(handle), false);
  }

  // `handle` may block. The call ends with the status that it returns.
  template <typename Request>
  void AddStream(std::function<absl::Status(const Request&, Call&)> handle) {
    Insert<Request>(
        [handle = std::move(handle)](const Request& request, const CallPtr& call) {
          call->Finish(handle(request, *call));
        },
        true);
  }

  // `handle(request, call)` may block, and returns a StatusOr of the response.
  template <typename Request, typename Function>
  void Add(Function handle) {
    Insert<Request>(
        [handle = std::move(handle)](const Request& request, const CallPtr& call) {
          const auto response = handle(request, *call);
          if (!response.ok()) return call->Finish(response.status());
          call->Reply(*response);
        },
        true);
  }

  const std::map<const Method*, Handler>& all() const { return handlers_; }

 private:
  template <typename Request>
  void Insert(std::function<void(const Request&, const CallPtr&)> handle, bool blocks) {
    handlers_[MethodTaking(Request::descriptor())] = {
        [handle = std::move(handle)](const Message& request, const CallPtr& call) {
          handle(static_cast<const Request&>(request), call);
        },
        blocks};
  }

  std::map<const Method*, Handler> handlers_;
};

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_HANDLERS_H_
