// `run.protected`: a change is also judged by the branch's own tests.
#ifndef PLATY_COORDINATOR_LANDING_PROTECTED_STRICT_TREE_H_
#define PLATY_COORDINATOR_LANDING_PROTECTED_STRICT_TREE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/repository.h"
#include "coordinator/rules/ledger.h"

namespace platy {

struct StrictTree {
  // The protected files that the change edits or deletes, and the runners' settings that it adds.
  std::vector<std::string> paths;
  // Empty if there are none.
  std::string tree;
};

// `tree` is the change merged onto `parent`. The result has the parent's versions of what judges
// it.
absl::StatusOr<StrictTree> MakeStrictTree(git::Repository& repository, const BuildCandidate& order,
                                          const std::string& parent, const std::string& tree);

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_PROTECTED_STRICT_TREE_H_
