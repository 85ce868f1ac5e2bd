// A gRPC server for a set of handlers, with server reflection and the standard health service.
#ifndef PLATY_COMMON_RPC_SERVER_H_
#define PLATY_COMMON_RPC_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/rpc/client.h"
#include "common/rpc/handlers.h"

namespace platy::rpc {

class Server {
 public:
  // With an empty `socket_path`, the server is reached only through NewClient.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Handlers handlers,
                                                       const std::string& socket_path);

  // Closes every call and waits for the handlers. Their clients see UNAVAILABLE.
  virtual ~Server() = default;

  // A client inside this process. It must not outlive the server.
  virtual std::unique_ptr<Client> NewClient() = 0;

  // For how long there has been no call; zero while there is one.
  virtual absl::Duration IdleTime() = 0;
};

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_SERVER_H_
