// HTTP on one address. It hides cpp-httplib.
#ifndef PLATY_COORDINATOR_HTTP_LISTENER_H_
#define PLATY_COORDINATOR_HTTP_LISTENER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/rpc/http.h"
#include "common/rpc/join.h"

namespace platy::http {

// An IPv6 address has its brackets.
bool IsLoopback(const std::string& host);

// Refuses a request whose Host is not this server's, or that comes from another site's page.
class Listener {
 public:
  // Fills in the request's body, or gives the refusal to send. So a stranger's is never kept.
  using ReadBody = absl::FunctionRef<std::optional<Response>()>;
  // Called from many threads.
  using Handler = std::function<Response(const Request&, ReadBody)>;

  // Port 0 takes a free one. With a certificate it speaks TLS.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(
      const rpc::Address& address, const std::optional<v1::Certificate>& certificate,
      Handler handler);

  // Ends the event streams and waits for the handlers.
  virtual ~Listener() = default;

  // Such as "http://127.0.0.1:41234".
  virtual std::string origin() const = 0;
  virtual int port() const = 0;
};

}  // namespace platy::http

#endif  // PLATY_COORDINATOR_HTTP_LISTENER_H_
