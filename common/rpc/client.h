// A gRPC client that takes plain messages, so that callers need no gRPC header.
#ifndef PLATY_COMMON_RPC_CLIENT_H_
#define PLATY_COMMON_RPC_CLIENT_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/process/linux.h"
#include "common/rpc/api.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace platy::v1 {
class Join;
}  // namespace platy::v1

namespace platy::rpc {

// One call of any kind. Cancel may be called from any thread; the rest from one.
class Stream {
 public:
  // Cancels the call if it has not finished.
  virtual ~Stream() = default;
  // Both return false once the call is over; Finish then says why.
  virtual bool Write(const Message& message) = 0;
  virtual bool Read(Message& message) = 0;
  virtual void EndWrites() = 0;
  virtual absl::Status Finish() = 0;
  virtual void Cancel() = 0;
};

// Spends the time between two tries to reach a server. Returns whether to try again.
using Pause = std::function<bool(const absl::Status& cause, absl::Duration time)>;

// Lets another thread end the calls that are made with it, one at a time. Thread-safe.
class Cancellation {
 public:
  void Cancel();
  bool cancelled() const;
  // Ends them too, but not by the wish of whoever waits for the answer, who should still get one.
  void Abort();

 private:
  friend class Client;
  void Attach(grpc::ClientContext* context);

  mutable absl::Mutex mutex_;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  bool aborted_ ABSL_GUARDED_BY(mutex_) = false;
  grpc::ClientContext* context_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

// Thread-safe. The type of the request selects the method. UNAVAILABLE means that the server was
// not reached or went away; the client then reconnects by itself.
class Client {
 public:
  explicit Client(const std::string& socket_path);
  explicit Client(std::shared_ptr<grpc::Channel> channel);
  // Over TLS, to whichever of the addresses answers. A worker gives the id in its directory.
  explicit Client(const v1::Join& join, std::string worker_id = "");

  // A client on the same connection that may do only what the token allows, which for an empty one
  // is nothing.
  Client WithToken(const std::string& token) const;

  absl::Status Call(const Message& request, Message& response,
                    absl::Duration timeout = absl::InfiniteDuration(),
                    Cancellation* cancellation = nullptr) const;

  // Sends the first request, and leaves the stream open for more if the method takes them.
  std::unique_ptr<Stream> Open(const Message& request) const;

 private:
  // Gives the channel for the next call.
  class Route;

  void Introduce(grpc::ClientContext& context) const;

  std::shared_ptr<Route> route_;
  // Empty: the caller is the project's owner.
  std::string token_;
  std::string worker_id_;
};

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_CLIENT_H_
