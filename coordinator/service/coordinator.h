// A project's coordinator, put together.
#ifndef PLATY_COORDINATOR_SERVICE_COORDINATOR_H_
#define PLATY_COORDINATOR_SERVICE_COORDINATOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/base/layout.h"
#include "common/rpc/client.h"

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

  // Fails if the project has a coordinator already.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(const Layout& layout, Mode mode);

  // Leaves runs and workers going, for the next coordinator.
  virtual ~Coordinator() = default;

  // Returns when the coordinator should be destroyed, with the error that forces it if any.
  virtual absl::Status Wait() = 0;
  // Makes Wait return. Thread-safe.
  virtual void RequestExit() = 0;

  // A client inside this process. It must not outlive the coordinator.
  virtual std::unique_ptr<rpc::Client> NewClient() = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_COORDINATOR_H_
