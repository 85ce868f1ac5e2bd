// What an agent is asked for when it drafts items, and what is required of its draft.
#ifndef PLATY_COORDINATOR_BACKLOG_DRAFTING_H_
#define PLATY_COORDINATOR_BACKLOG_DRAFTING_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "coordinator/backlog/config.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// At the top of the agent's worktree. It is the only file that the agent may change.
inline constexpr char kDraftFile[] = "platy-plan.json";
inline constexpr size_t kLongestGoal = 200 << 10;

// `mistakes` is empty for a first draft. Otherwise it says why the draft `refused` was.
std::string DraftingPrompt(const Config& config, const std::string& goal,
                           const std::string& refused, const std::string& mistakes);

// Names what a drafted item needs beyond what CreateItems requires, and what it may not set.
absl::Status CheckDraft(const v1::CreateBacklogItemsRequest& draft);

// For each item, the length of the longest chain of these items that ends with it.
std::vector<int> StepsOf(const v1::CreateBacklogItemsResponse& created);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_DRAFTING_H_
