// A worker's own copy of the project's objects, fed over gRPC and shared by its slots.
#ifndef PLATY_WORKER_AGENT_MIRROR_H_
#define PLATY_WORKER_AGENT_MIRROR_H_

#include <string>

#include "absl/status/status.h"
#include "common/git/command.h"
#include "common/rpc/client.h"
#include "platy/v1/model.pb.h"

namespace platy {

// It has no refs and is never pruned. Several processes may use it at once.
class Mirror {
 public:
  explicit Mirror(const std::string& worker_dir);

  const std::string& dir() const { return dir_; }
  const git::Git& git() const { return git_; }

  // Gets the commit and its history, unless they are here.
  absl::Status Fetch(const rpc::Client& client, const std::string& commit) const;

  // Has the coordinator keep a snapshot of the attempt under a ref.
  absl::Status Push(const rpc::Client& client, const std::string& task_id, const std::string& lease,
                    const v1::Work& work) const;

 private:
  absl::Status Create() const;

  const std::string dir_;
  const git::Git git_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_MIRROR_H_
