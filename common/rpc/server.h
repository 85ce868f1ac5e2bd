// A gRPC server for a set of handlers, with the standard health service.
#ifndef PLATY_COMMON_RPC_SERVER_H_
#define PLATY_COMMON_RPC_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/rpc/client.h"
#include "common/rpc/handlers.h"

namespace platy::rpc {

// What a client says of itself. Each is empty if it says nothing.
struct Claims {
  std::string token;
  std::string worker_id;
  std::string protocol;
};

// Looks at a call's first message, and may change it, before the handler does. Null passes all.
using Screen = std::function<absl::Status(Message&)>;
// Decides on a call before any of it is read. Neither may block. On a socket, a call without a
// token does not go through the gate.
using Gate = std::function<absl::StatusOr<Screen>(const Claims&, const Method*, const CallPtr&)>;

struct TlsListener {
  // HOST:PORT. Port 0 takes a free one.
  std::string address;
  // In PEM.
  std::string key;
  std::string chain;
};

class Server {
 public:
  // On a Unix socket, with server reflection. With an empty `socket_path`, the server is reached
  // only through NewClient.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Handlers handlers,
                                                       const std::string& socket_path,
                                                       Gate gate = nullptr);
  static absl::StatusOr<std::unique_ptr<Server>> StartTls(Handlers handlers,
                                                          const TlsListener& listener, Gate gate);

  // Closes every call and waits for the handlers. Their clients see UNAVAILABLE.
  virtual ~Server() = default;

  // A client inside this process. It must not outlive the server.
  virtual std::unique_ptr<Client> NewClient() = 0;

  // Of a TLS listener.
  virtual int port() const = 0;

  // For how long there has been no call; zero while there is one.
  virtual absl::Duration IdleTime() = 0;
};

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_SERVER_H_
