// Building the commit that a branch would move to.
#ifndef PLATY_COORDINATOR_LANDING_CANDIDATE_H_
#define PLATY_COORDINATOR_LANDING_CANDIDATE_H_

#include "absl/status/statusor.h"
#include "common/git/repository.h"
#include "coordinator/rules/merge_queue/merge_queue.h"

namespace platy {

// The commit that the next landing builds on. With a remote, that is what was last seen there, so
// that no landing publishes the user's own commits.
absl::StatusOr<std::string> LandingTip(const git::Repository& repository, const std::string& remote,
                                       const std::string& branch);

// Signed if the user's git configuration says so.
absl::StatusOr<std::string> CommitAsConfigured(git::Repository& repository,
                                               const git::NewCommit& commit);

// Takes the work through the gates, and merges it onto its parent. Only the work's tree is used:
// nothing that an agent wrote in a commit message reaches the branch.
absl::StatusOr<BuildResult> BuildCandidateCommit(git::Repository& repository,
                                                 const BuildCandidate& order, bool closes_item);

struct StartingPoint {
  // The branch's tip, or the commit that PrepareStart was given in its place.
  std::string head;
  // A commit whose tree is the saved work merged with `head`; `head` itself if there is none.
  std::string start;
  std::vector<std::string> conflicts;
  // Git's own words on them.
  std::string explanation;
};

absl::StatusOr<StartingPoint> PrepareStart(git::Repository& repository,
                                           const v1::RunSettings& settings, const v1::Work& saved,
                                           const v1::Identity& author,
                                           const std::string& head = "");

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_CANDIDATE_H_
