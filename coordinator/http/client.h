// Requests to another server, within limits on time and size.
#ifndef PLATY_COORDINATOR_HTTP_CLIENT_H_
#define PLATY_COORDINATOR_HTTP_CLIENT_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"

namespace httplib {
class Client;
}

namespace platy::http {

struct Url {
  // Nothing unless it is an http or https address with a host. A user and password are dropped.
  static std::optional<Url> Parse(absl::string_view text);

  std::string origin() const;

  bool is_secure = false;
  // In lower case.
  std::string host;
  // 0 for the scheme's own.
  int port = 0;
  // With the query. It may be empty.
  std::string path;
};

struct Outgoing {
  std::string method;
  Url url;
  std::map<std::string, std::string> headers;
  // JSON, if it is not empty.
  std::string body;
  // Of a reply that is too long, keep the end. Otherwise such a reply is an error.
  bool keep_end = false;
};

struct Reply {
  // "" if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

// Follows no redirect, checks certificates against the system's, and uses the proxy that the
// environment names. Not thread-safe.
class Client {
 public:
  struct Limits {
    // For a whole request.
    absl::Duration time = absl::Seconds(60);
    size_t bytes = 32 << 20;
  };

  // Raising `hang_up` ends a request that is under way.
  Client(const Environment& env, const Latch& hang_up, Limits limits);
  ~Client();

  // UNAVAILABLE if no whole reply came. Any HTTP status is a reply.
  absl::StatusOr<Reply> Send(const Outgoing& outgoing);

 private:
  httplib::Client& ConnectionTo(const Url& url);

  const Latch& hang_up_;
  const Limits limits_;
  const std::optional<Url> https_proxy_;
  const std::string no_proxy_;
  std::string origin_;
  std::unique_ptr<httplib::Client> connection_;
};

}  // namespace platy::http

#endif  // PLATY_COORDINATOR_HTTP_CLIENT_H_
