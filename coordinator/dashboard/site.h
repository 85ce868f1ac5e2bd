// What is served over HTTP: the page, the API in JSON, MCP and metrics.
#ifndef PLATY_COORDINATOR_DASHBOARD_SITE_H_
#define PLATY_COORDINATOR_DASHBOARD_SITE_H_

#include <set>

#include "absl/synchronization/mutex.h"
#include "coordinator/http/listener.h"

namespace platy::dashboard {

// It knows no rules: each request becomes RPCs that carry the request's token. Thread-safe.
class Site {
 public:
  // `coordinator` is never called without a token.
  Site(rpc::Client coordinator, http::Interpreter& interpreter)
      : coordinator_(std::move(coordinator)), interpreter_(interpreter) {}

  http::Response Answer(const http::Request& request, http::Listener::ReadBody read_body);

  // Cancels the calls that are being made, and refuses later ones.
  void Close();

 private:
  http::Response Route(const http::Request& request, http::Listener::ReadBody read_body);
  http::Response AnswerApi(const rpc::Client& client, const http::Request& request);
  absl::Status Call(const rpc::Client& client, rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation& cancellation);

  const rpc::Client coordinator_;
  http::Interpreter& interpreter_;
  absl::Mutex mutex_;
  std::set<rpc::Cancellation*> calls_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_SITE_H_
