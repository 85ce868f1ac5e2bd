// A worker's own copy of the project's objects, fed over gRPC and shared by its slots.
#ifndef PLATY_WORKER_AGENT_MIRROR_H_
#define PLATY_WORKER_AGENT_MIRROR_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/git/command.h"
#include "common/rpc/client.h"
#include "platy/v1/worker.pb.h"

namespace platy {

// It has no refs and is never pruned. Several processes may use it at once.
class Mirror {
 public:
  explicit Mirror(const std::string& worker_dir) : Mirror(worker_dir, "") {}

  // The mirror of the submodule at this path of this one's commits.
  Mirror OfSubmodule(const std::string& path) const;

  const std::string& dir() const { return dir_; }
  const git::Git& git() const { return git_; }
  std::string large_files_dir() const { return dir_ + "/lfs"; }
  std::string submodules_dir() const { return dir_ + "/submodules"; }

  // Gets the commit and its history, unless they are here.
  absl::Status Fetch(const rpc::Client& client, const std::string& commit) const;

  // Gets what the clone's tags name, and returns them as the text of a packed-refs file. If they
  // have changed again meanwhile, or cannot be read, it returns those that were here before.
  absl::StatusOr<std::string> FetchTags(const rpc::Client& client,
                                        const v1::CloneFacts& clone) const;
  // The ids that the tags name.
  std::set<std::string> TaggedObjects() const;

  // Has git follow the clone's ignore rules and attributes.
  absl::Status AdoptRules(const v1::CloneFacts& clone) const;
  // The text of those ignore rules.
  std::string Excludes() const;

  // Has the coordinator keep a snapshot of the attempt under a ref.
  absl::Status Push(const rpc::Client& client, const std::string& task_id, const std::string& lease,
                    const v1::Work& work) const;

  // `git`, made to work on the files in `dir` with this mirror's objects. It checks Git LFS files
  // out as pointers.
  git::Git CheckoutAt(const git::Git& git, const std::string& dir, const std::string& index) const;
  // Replaces the pointers in such a checkout by what they point to.
  absl::Status FillLargeFiles(const rpc::Client& client, const git::Git& checkout,
                              const std::string& dir) const;

  // Gives `dir` a .git with these files, which borrows the mirror's objects.
  absl::Status Lend(const std::string& dir, std::map<std::string, std::string> files) const;
  // Writes the configuration of such a .git, ending with `more`. It comes after FillLargeFiles.
  absl::Status ConfigureBorrower(const std::string& dir, const std::string& more) const;

 private:
  Mirror(const std::string& folder, std::string submodule);

  std::string tips_file() const { return dir_ + "/platy-tips"; }
  std::string tags_file() const { return dir_ + "/platy-tags"; }
  // The newest commits that are here with all their history.
  std::vector<std::string> Tips() const;
  absl::Status Create() const;
  // Stores a pack. The caller holds the mirror's lock.
  absl::Status Receive(rpc::Stream& stream) const;
  // Has git run git-lfs from now on, whatever this machine's own configuration says.
  absl::Status UseLargeFiles() const;
  absl::Status PushLargeFiles(const rpc::Client& client, const std::string& lease,
                              const v1::Work& work) const;

  const std::string dir_;
  const git::Git git_;
  // Its path from the project's top. Empty for the project's own mirror.
  const std::string submodule_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_MIRROR_H_
