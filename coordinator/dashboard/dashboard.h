// The coordinator's HTTP side, put together.
#ifndef PLATY_COORDINATOR_DASHBOARD_DASHBOARD_H_
#define PLATY_COORDINATOR_DASHBOARD_DASHBOARD_H_

#include <memory>
#include <string>
#include <vector>

#include "common/rpc/server.h"
#include "coordinator/dashboard/lender.h"
#include "coordinator/dashboard/site.h"
#include "coordinator/handlers/services.h"

namespace platy::dashboard {

// It listens nowhere until it is asked to. Thread-safe. It must outlive the gRPC server.
class Dashboard {
 public:
  // Without an interpreter it cannot listen.
  Dashboard(Services& services, std::shared_ptr<http::Interpreter> interpreter);

  void AddHandlers(rpc::Handlers& handlers);
  // The same gate, except that a token from `platy ui` gets that command's environment.
  rpc::Gate Lending(rpc::Gate gate);

  // Gives it the server with those handlers and that gate. Close it before the server.
  void Connect(rpc::Server& server);
  void Close();

  // HOST:PORT: plain on loopback, and with the coordinator's certificate elsewhere. Returns the
  // origin.
  absl::StatusOr<std::string> Listen(const std::string& address);
  bool listening() const;

 private:
  absl::StatusOr<const http::Listener*> AddListener(const rpc::Address& address)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::string> OpenOnLoopback();

  Services& services_;
  const std::shared_ptr<http::Interpreter> interpreter_;
  Lender lender_;

  mutable absl::Mutex mutex_;
  bool ever_connected_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<Site> site_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<http::Listener>> listeners_ ABSL_GUARDED_BY(mutex_);
  std::string loopback_origin_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_DASHBOARD_H_
