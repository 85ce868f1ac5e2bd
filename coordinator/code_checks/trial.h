// Which checkers to run for a changeset, and the verdicts that their reports come to.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_TRIAL_H_
#define PLATY_COORDINATOR_CODE_CHECKS_TRIAL_H_

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "coordinator/code_checks/changeset.h"
#include "coordinator/code_checks/checker.h"
#include "coordinator/code_checks/mention_index.h"

namespace platy::code_checks {

inline constexpr size_t kMostDependants = 100;

// Runs nothing itself. In order: FindDependants, PlanRuns, the caller fills in their reports with
// the changes applied, PlanBaselines, the caller fills in theirs without the changes, Judge.
class Trial {
 public:
  // Both lists must outlive it.
  Trial(std::vector<Change>& changes, const std::vector<Check>& checks, bool with_impact)
      : changes_(changes), checks_(checks), with_impact_(with_impact) {}

  // `root` is the folder that `mentions` indexes.
  void FindDependants(MentionIndex& mentions, const std::string& root);
  // Those for the changes themselves come first, so that impact never costs a verdict.
  std::vector<Run*> PlanRuns();
  // Only where there are findings that may have been there before.
  std::vector<Run*> PlanBaselines();
  void Judge();

 private:
  struct Reach {
    // The files that may depend on a change, likeliest first.
    std::vector<std::string> files;
    std::set<std::string> refer;
  };
  struct Comparison {
    Run after;
    std::optional<Run> before;
  };

  const Change* ChangeAt(const std::string& path) const;
  // Whether the check is to look at this dependant of the change.
  bool Follows(const Check& check, const Change& change, const std::string& dependant) const;
  void AddRuns(const Check& check, std::vector<std::string> files, bool for_impact);
  bool Concerns(const Run& run, const Change& change) const;
  bool IsToBlame(const Run& run, const Change& change, const std::string& broken) const;
  void JudgeFile(Change& change) const;
  void JudgeImpact(Change& change) const;

  std::vector<Change>& changes_;
  const std::vector<Check>& checks_;
  const bool with_impact_;
  std::map<const Change*, Reach> reaches_;
  // The dependants that are checked.
  std::set<std::string> chosen_;
  std::deque<Comparison> comparisons_;
};

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_TRIAL_H_
