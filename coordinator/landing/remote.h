// A branch on `run.remote`, through the git command and with the coordinator's credentials.
#ifndef PLATY_COORDINATOR_LANDING_REMOTE_H_
#define PLATY_COORDINATOR_LANDING_REMOTE_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "coordinator/backlog/project.h"

namespace platy {

// What it learns of the branch goes to git::RemoteRef. Thread-safe.
class RemoteBranch {
 public:
  // A connection that hangs must not hold up the merge queue for ever.
  static constexpr absl::Duration kLongestTalk = absl::Minutes(10);

  RemoteBranch(Project& project, std::string remote, std::string branch);

  // Says what to do if the repository has no such remote.
  absl::Status CheckConfigured() const;

  // Returns the branch's commit there, or "" if the remote has no such branch. UNAVAILABLE if the
  // remote cannot be read.
  absl::StatusOr<std::string> Fetch(absl::Duration patience = kLongestTalk) const;

  // Moves the branch to `to` if it is at `from`, or for an empty `from`, if it does not exist.
  // ABORTED if the remote refuses, and UNAVAILABLE if it cannot be reached. After an error, only a
  // fetch tells where the branch is.
  absl::Status Push(const std::string& from, const std::string& to) const;

 private:
  // Runs a command that reaches the remote.
  absl::Status Talk(const std::vector<std::string>& arguments, absl::Time deadline,
                    Plumbing plumbing = {}) const;
  void RemoveStaleLock() const;

  const git::Git git_;
  const Latch& hang_up_;
  const std::string remote_;
  const std::string branch_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_REMOTE_H_
