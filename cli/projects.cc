#include "cli/projects.h"

#include <fcntl.h>

#include <map>
#include <memory>
#include <set>

#include "cli/connection.h"
#include "cli/joined.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "coordinator/graphs/planner.h"
#include "platy/v1/plato.pb.h"

namespace platy::cli {
namespace {

// The request's own `workspace_path`, or that of its start or parent. Null if it has none.
rpc::Message* HolderOfWorkspace(rpc::Message& message) {
  const auto& access = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->name() == "workspace_path") return &message;
    if (field->is_repeated() || field->message_type() == nullptr) continue;
    if (auto* holder = HolderOfWorkspace(*access.MutableMessage(&message, field))) return holder;
  }
  return nullptr;
}

// Makes the workspace absolute, since the coordinator has another current folder, and returns its
// repository, or "".
std::string SettleWorkspace(rpc::Message& holder) {
  const auto* field = holder.GetDescriptor()->FindFieldByName("workspace_path");
  const std::string path = holder.GetReflection()->GetString(holder, field);
  std::string repository = graphs::RepositoryOf(path);
  if (!repository.empty() && path[0] != '/')
    holder.GetReflection()->SetString(&holder, field, CleanUtf8(RealPath(path).value_or(path)));
  return repository;
}

// Thread-safe.
class Projects {
 public:
  Projects(std::string default_root, bool confined)
      : default_root_(std::move(default_root)), confined_(confined) {}

  absl::Status Call(const std::string& root, rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation& cancellation) {
    if (HasJoin()) {
      // The folders that a call names are not this machine's.
      ASSIGN_OR_RETURN(const Layout here, Find(""));
      Connection& joined = ConnectionTo(here);
      if (joined.remote()) return joined.Call(request, response, &cancellation);
    }
    if (request.GetDescriptor()->file() == v1::PlatoLookup::descriptor()->file())
      return CallAboutGraphs(root, request, response, cancellation);
    ASSIGN_OR_RETURN(const Layout layout, Find(root));
    const bool named =
        !root.empty() || !default_root_.empty() || !GetEnv("PLATYPUS_MCP_ROOT").empty();
    const auto* cwd = request.GetDescriptor()->FindFieldByName("cwd");
    if (cwd != nullptr && !named)
      request.GetReflection()->SetString(&request, cwd, RealPath(".").value_or(""));
    return ConnectionTo(layout).Call(request, response, &cancellation);
  }

 private:
  // A request with a workspace goes to that repository. Any other also reaches those in which this
  // server has started tasks: a list is of all, and a task comes from the first that has it.
  absl::Status CallAboutGraphs(const std::string& root, rpc::Message& request,
                               rpc::Message& response, rpc::Cancellation& cancellation) {
    rpc::Message* holder = HolderOfWorkspace(request);
    const std::string repository = holder != nullptr ? SettleWorkspace(*holder) : "";
    ASSIGN_OR_RETURN(const Layout layout, Find(repository.empty() ? root : repository));
    const bool starts =
        !repository.empty() && request.GetDescriptor()->FindFieldByName("environment") != nullptr;
    if (starts && !layout.IsProject()) {
      // Tasks need no backlog. An empty store is enough for the repository to get a coordinator.
      RETURN_IF_ERROR(layout.CreateStateDir());
      RETURN_IF_ERROR(OpenFile(layout.store(), O_WRONLY | O_CREAT).status());
    }
    absl::Status status = ConnectionTo(layout).Call(request, response, &cancellation);
    std::set<std::string> others;
    {
      absl::MutexLock lock(&mutex_);
      if (starts) workspaces_.insert(layout.root);
      if (holder == nullptr && root.empty()) others = workspaces_;
    }
    others.erase(layout.root);
    const bool is_list = response.GetDescriptor() == v1::PlatoTasks::descriptor() ||
                         response.GetDescriptor() == v1::PlatoEvents::descriptor();
    for (const std::string& other : others) {
      if (!is_list && !absl::IsNotFound(status)) break;
      const std::unique_ptr<rpc::Message> more = rpc::NewMessage(response.GetDescriptor());
      const absl::Status there = ConnectionTo({other}).Call(request, *more, &cancellation);
      if (there.ok()) response.MergeFrom(*more);
      if (!status.ok()) status = there;
    }
    return status;
  }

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
  std::set<std::string> workspaces_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Connection> connections_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

mcp::Backend RouteToProjects(std::string default_root, bool confined) {
  return std::bind_front(&Projects::Call,
                         std::make_shared<Projects>(std::move(default_root), confined));
}

}  // namespace platy::cli
