// The reverts of landed work that the local branch has and `run.remote` lacks.
#ifndef PLATY_COORDINATOR_BACKLOG_UNPUSHED_REVERTS_H_
#define PLATY_COORDINATOR_BACKLOG_UNPUSHED_REVERTS_H_

#include <cstdint>
#include <map>
#include <string>

#include "coordinator/backlog/branch_history.h"

namespace platy {

// Not thread-safe.
class UnpushedReverts {
 public:
  // `history` must have a tip.
  void Follow(const BranchHistory& history, const std::string& branch);

  // The commit that reverts work on the item, whose id is in upper case; null if none does.
  const std::string* Find(const std::string& item_id) const;

  // Changes whenever an answer does.
  int64_t version() const { return version_; }

 private:
  std::string local_tip_, remote_tip_;
  std::map<std::string, std::string> by_item_;
  int64_t version_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_UNPUSHED_REVERTS_H_
