// A project's coordinator, put together.
#ifndef PLATY_COORDINATOR_APP_COORDINATOR_H_
#define PLATY_COORDINATOR_APP_COORDINATOR_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/layout.h"
#include "common/rpc/client.h"
#include "common/rpc/http.h"
#include "coordinator/access/certificate.h"
#include "coordinator/store/store.h"

namespace platy {

class Coordinator {
 public:
  enum class Mode {
    // Started by a person. It serves until it is told to stop.
    kForeground,
    // Started by a command. It also exits when idle, or for a newer binary.
    kOnDemand,
    // For a folder that is no project: no socket, no lock, and state in memory only.
    kEphemeral,
  };

  struct Options {
    Mode mode = Mode::kForeground;
    // An address as in coordinator/store/stores.h. Empty: the project's own.
    std::string store;
    // HOST:PORT for TLS, if any.
    std::string listen;
    // Unset: the generated one.
    std::optional<TlsIdentity> identity;
    // Neither may block. One is told news of the process, as a type and a sentence; the other, each
    // event.
    std::function<void(const std::string&, const std::string&)> note = [](auto&, auto&) {};
    std::function<void(const v1::Event&)> on_event = [](auto&) {};
    // Without it there is no dashboard. With HOST:PORT, that is served from the start.
    std::shared_ptr<http::Interpreter> interpreter;
    std::string http;
  };

  // On SQLite. Fails if the project has a coordinator already.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(const Layout& layout,
                                                            const Options& options);
  // The caller holds the project's lock, and the store, for longer than the coordinator lives.
  static absl::StatusOr<std::unique_ptr<Coordinator>> StartOnShared(const Layout& layout,
                                                                    const Options& options,
                                                                    Store& store);

  // Leaves runs and workers going, for the next coordinator.
  virtual ~Coordinator() = default;

  // Returns when the coordinator should be destroyed, with the error that forces it if any.
  virtual absl::Status Wait() = 0;
  // Makes Wait return, with `cause`. Thread-safe.
  virtual void RequestExit(const absl::Status& cause) = 0;

  // A client inside this process. It must not outlive the coordinator.
  virtual std::unique_ptr<rpc::Client> NewClient() = 0;
};

// Whoever holds this is the clone's one coordinator.
absl::StatusOr<Fd> LockProject(const Layout& layout);

}  // namespace platy

#endif  // PLATY_COORDINATOR_APP_COORDINATOR_H_
