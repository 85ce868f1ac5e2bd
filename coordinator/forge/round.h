// Carries out the merge queue's orders for pull requests, in git and on the forge.
#ifndef PLATY_COORDINATOR_FORGE_ROUND_H_
#define PLATY_COORDINATOR_FORGE_ROUND_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "coordinator/backlog/project.h"
#include "coordinator/forge/forge.h"
#include "coordinator/rules/merge_queue/pull_orders.h"

namespace platy::forge {

// The news for an order that could not be carried out.
PullNews Trouble(const absl::Status& status);

// The orders of one AskForge, which share what they learn of the branch. Not thread-safe.
class Round {
 public:
  Round(Project& project, Forge& forge, const v1::Run& run)
      : project_(project), forge_(forge), run_(run) {}

  PullNews CarryOut(const PullOrder& order);
  // The forge has said that the token is not valid.
  bool was_signed_out() const { return was_signed_out_; }

 private:
  absl::StatusOr<PullNews> Try(const PullOrder& order);
  absl::StatusOr<PullNews> Publish(const PullOrder& order);
  // The order's own pull request, if it has one. `merged_head` is set if an earlier one from its
  // branch was merged.
  absl::StatusOr<std::optional<Pull>> Find(const PullOrder& order, std::string& merged_head);
  absl::StatusOr<PullNews> Look(const PullOrder& order);
  absl::StatusOr<bool> MayHaveChanged(const PullOrder& order);
  absl::StatusOr<PullNews> LookForFolded(const PullOrder& order);
  absl::StatusOr<PullNews> Rerun(const PullOrder& order);
  absl::StatusOr<PullNews> Merge(const PullOrder& order);
  // The news if the pull request has ended, or its branch is not where Platy left it.
  absl::StatusOr<std::optional<PullNews>> Surprise(const PullOrder& order, const Pull& pull);
  // For one that is no longer open.
  absl::StatusOr<PullNews> Conclude(const PullOrder& order, const Pull& pull);

  // Whether all that `commit` changes from `parent` is on the target branch.
  absl::StatusOr<bool> BranchHas(const std::string& parent, const std::string& commit);
  bool Conflicts(const v1::PullRequest& pull);
  absl::StatusOr<std::string> Fetch(const std::string& branch) const;
  absl::Status FetchTip();
  absl::Status NeedRules();
  const std::string& branch() const { return run_.settings().branch(); }

  Project& project_;
  Forge& forge_;
  const v1::Run& run_;
  std::unique_ptr<git::Repository> repository_;
  std::string tip_;
  std::optional<BranchRules> rules_;
  // The stamps of those that changed last, by number.
  std::optional<std::map<int64_t, std::string>> stamps_;
  // After a few of these in a row, the other orders are not tried.
  int outages_ = 0;
  absl::Status last_outage_;
  bool was_signed_out_ = false;
};

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_ROUND_H_
