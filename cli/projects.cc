#include "cli/projects.h"

#include <map>
#include <memory>

#include "cli/connection.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"

namespace platy::cli {
namespace {

// Thread-safe.
class Projects {
 public:
  Projects(std::string default_root, bool confined)
      : default_root_(std::move(default_root)), confined_(confined) {}

  absl::Status Call(const std::string& root, rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation& cancellation) {
    ASSIGN_OR_RETURN(const Layout layout, Find(root));
    const bool named =
        !root.empty() || !default_root_.empty() || !GetEnv("PLATYPUS_MCP_ROOT").empty();
    const auto* cwd = request.GetDescriptor()->FindFieldByName("cwd");
    if (cwd != nullptr && !named)
      request.GetReflection()->SetString(&request, cwd, RealPath(".").value_or(""));
    return ConnectionTo(layout).Call(request, response, &cancellation);
  }

 private:
  absl::StatusOr<Layout> Find(const std::string& root) const {
    if (root.empty()) return FindProject(default_root_);
    if (root.find('\0') != std::string::npos)
      return absl::InvalidArgumentError("root holds a NUL character");
    absl::StatusOr<Layout> named = FindProject(root);
    if (!confined_) return named;
    ASSIGN_OR_RETURN(Layout own, FindProject(default_root_));
    if (named.ok() && named->root == own.root) return own;
    return absl::PermissionDeniedError(absl::StrCat(
        "this server is confined to ", OneLine(own.root), ", and does not serve ", OneLine(root)));
  }

  Connection& ConnectionTo(const Layout& layout) {
    absl::MutexLock lock(&mutex_);
    return connections_.try_emplace(layout.root, layout).first->second;
  }

  const std::string default_root_;
  const bool confined_;
  absl::Mutex mutex_;
  std::map<std::string, Connection> connections_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

mcp::Backend RouteToProjects(std::string default_root, bool confined) {
  return std::bind_front(&Projects::Call,
                         std::make_shared<Projects>(std::move(default_root), confined));
}

}  // namespace platy::cli
