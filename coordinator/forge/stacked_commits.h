// The commits of a pull request: what they build on, and how other people's are kept.
#ifndef PLATY_COORDINATOR_FORGE_STACKED_COMMITS_H_
#define PLATY_COORDINATOR_FORGE_STACKED_COMMITS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "coordinator/landing/lander.h"

namespace platy::forge {

// How long a fetch for a pull request may take.
inline constexpr absl::Duration kFetchPatience = absl::Minutes(2);

// "" if they have none.
std::string MergeBase(const Project& project, const std::string& one, const std::string& other);

// The commit that a task builds on: `tip`, or one that has all of `under`. That takes in `tip` only
// if it would lack a dependency that has landed, so a stacked pull request shows only its own
// change. Nothing if they conflict.
absl::StatusOr<std::optional<std::string>> FoundationOf(Project& project, const v1::TaskSpec& task,
                                                        const v1::RunSettings& settings,
                                                        const std::vector<std::string>& under,
                                                        const v1::Identity& author,
                                                        const v1::Identity& committer);

// Lander::Build for a landing that has a proposal.
BuildResult BuildForPullRequest(Project& project, Lander& lander, BuildCandidate order);

// kPushedTo, for a pull request whose branch somebody else has moved to `theirs`.
absl::StatusOr<PullNews> TakeInPush(Project& project, const PullOrder& order,
                                    const std::string& theirs, const std::string& tip);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_STACKED_COMMITS_H_
