// A server on loopback that answers as a test says.
#ifndef PLATY_TESTS_COORDINATOR_FORGE_TEST_SERVER_H_
#define PLATY_TESTS_COORDINATOR_FORGE_TEST_SERVER_H_

#include <atomic>
#include <functional>
#include <memory>

#include "common/git/repository.h"
#include "coordinator/forge/forge.h"
#include "coordinator/http/listener.h"
#include "tests/support/checks.h"

namespace platy::forge {

// Like GitHub, it gives each answer an ETag.
class TestServer {
 public:
  static constexpr char kToken[] = "made-up-token-123";

  explicit TestServer(std::function<http::Response(const http::Request&)> answer)
      : listener_(Must(http::Listener::Start(
            {"127.0.0.1", 0}, std::nullopt,
            [this, answer = std::move(answer)](const http::Request& request, auto) {
              ++requests_;
              http::Response response = answer(request);
              if (response.status != 200) return response;
              const std::string etag = response.headers["ETag"] = git::HashBlob(response.body);
              if (request.Header("if-none-match") != etag) return response;
              ++unchanged_;
              return http::Response{304};
            }))) {}

  std::string origin() const { return listener_->origin(); }
  int requests() const { return requests_; }
  // How many of them were answered with 304, which GitHub does not count.
  int unchanged() const { return unchanged_; }

  Connection connection(http::Client::Limits limits = {}) const {
    v1::ForgeSettings settings;
    settings.set_url(origin());
    settings.set_repository("team/shop");
    return {settings, kToken, {}, hang_up_, limits};
  }

 private:
  std::atomic<int> requests_ = 0, unchanged_ = 0;
  Latch hang_up_;
  std::unique_ptr<http::Listener> listener_;
};

}  // namespace platy::forge

#endif  // PLATY_TESTS_COORDINATOR_FORGE_TEST_SERVER_H_
