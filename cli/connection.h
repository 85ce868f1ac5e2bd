// Finding a project, and reaching its coordinator.
#ifndef PLATY_CLI_CONNECTION_H_
#define PLATY_CLI_CONNECTION_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/folder_identity.h"
#include "common/base/layout.h"
#include "common/base/status.h"
#include "common/rpc/client.h"

namespace platy::cli {

// `root`, else $PLATYPUS_MCP_ROOT, else the git top level above the current directory, else that
// directory.
absl::StatusOr<Layout> FindProject(const std::string& root);

// The worktree of a handed-out task that the folder lies in, or "". It belongs to the project that
// handed it out.
std::string HandoffWorktreeAround(const std::string& folder);

// Has a coordinator that was started on demand exit, leaving its runs for the next. Fails if the
// project has one that a person started.
absl::Status TakeOverFromOnDemand(const Layout& layout);

// With a join string, it calls the coordinator that the string names. Otherwise it starts the
// coordinator if none answers, and replaces one that an older binary started. For a folder that is
// no project it runs one inside this process, which leaves nothing. Thread-safe.
class Connection {
 public:
  explicit Connection(const Layout& layout);
  // To the project's own coordinator, whatever join string there is.
  static Connection Local(const Layout& layout) { return {layout, false}; }

  const Layout& layout() const { return layout_; }
  bool remote() const { return remote_; }

  // The client that was last used, or a new one.
  absl::StatusOr<std::shared_ptr<rpc::Client>> Client(const rpc::Pause& pause = nullptr);
  // A client whose coordinator has just answered. If one has answered before, it waits a while for
  // a restart or a takeover; without a `pause`, it says so on stderr.
  absl::StatusOr<std::shared_ptr<rpc::Client>> Reconnect(const rpc::Pause& pause = nullptr);

  // Gives the request an id and this process's environment, where it has fields for them, and
  // repeats it if the coordinator goes away meanwhile.
  absl::Status Call(rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation* cancellation = nullptr);

 private:
  Connection(Layout layout, bool remote)
      : layout_(std::move(layout)), remote_(remote), folder_(layout_.root) {}

  absl::StatusOr<std::shared_ptr<rpc::Client>> Find();
  absl::StatusOr<std::shared_ptr<rpc::Client>> FindOrStart();
  absl::Status StartCoordinator();

  const Layout layout_;
  const bool remote_;
  const FolderIdentity folder_;
  absl::Mutex mutex_;
  // Null until the first call to a real coordinator.
  std::shared_ptr<rpc::Client> client_ ABSL_GUARDED_BY(mutex_);
  bool has_answered_ ABSL_GUARDED_BY(mutex_) = false;
};

// One call to the project's coordinator.
template <typename Response>
absl::StatusOr<Response> Ask(const std::string& root, rpc::Message& request) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(root));
  Response response;
  RETURN_IF_ERROR(Connection(layout).Call(request, response));
  return response;
}

}  // namespace platy::cli

#endif  // PLATY_CLI_CONNECTION_H_
