// Carries out the merge queue's effects in git.
#ifndef PLATY_COORDINATOR_LANDING_LANDER_H_
#define PLATY_COORDINATOR_LANDING_LANDER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "coordinator/backlog/project.h"
#include "coordinator/rules/merge_queue/merge_queue.h"

namespace platy {

// Not thread-safe. It has a repository handle of its own, so that landing delays no reader. An
// error in git blocks the landings concerned, with its message as the reason.
class Lander {
 public:
  explicit Lander(Project& project) : project_(project) {}

  BuildResult Build(const BuildCandidate& order);
  MoveResult Move(const MoveBranch& order);
  // Whether the blocked landing is worth another try.
  bool Probe(const ProbeLanding& order);
  // Brings the local branch up to `tip` if that is a fast-forward. Returns why not, or "".
  std::string CatchUp(const v1::Landing& last, const std::string& tip);

 private:
  struct Contact {
    // When the remote was last asked, and how that went.
    absl::Time time;
    absl::Status outcome;
    // When it last worked, or first failed after that.
    absl::Time last_success;
    // Set while pushes do not reach it.
    std::optional<absl::Time> outage_began;
  };

  void NoteContact(const std::string& branch, absl::Status outcome);
  absl::Status OpenRepository();
  absl::StatusOr<BuildResult> TryBuild(const BuildCandidate& order);
  // UNAVAILABLE if the user is in the middle of something.
  absl::StatusOr<MoveResult> TryMove(const MoveBranch& order);
  absl::StatusOr<MoveResult> MoveLocally(const MoveBranch& order);
  absl::StatusOr<MoveResult> MoveOnRemote(const MoveBranch& order);
  absl::StatusOr<bool> TryProbe(const ProbeLanding& order);
  // Unless that was done a moment ago, in which case the outcome is the same.
  absl::Status FetchIfDue(const v1::Landing& landing);

  Project& project_;
  std::unique_ptr<git::Repository> repository_;
  // By branch.
  std::map<std::string, Contact> contacts_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_LANDER_H_
