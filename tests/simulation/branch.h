// An imitation of git: the target branch, a graph's, the candidates beside them, and agents'
// snapshots.
#ifndef PLATY_TESTS_SIMULATION_BRANCH_H_
#define PLATY_TESTS_SIMULATION_BRANCH_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "coordinator/rules/merge_queue/branch_rules.h"
#include "coordinator/rules/merge_queue/merge_queue.h"
#include "tests/simulation/scenario.h"

namespace platy::simulation {

// It decides by the product's own branch rules, and checks that the branch only grows, only by
// verified commits, and lands no task and closes no item twice.
class Branch {
 public:
  struct Snapshot {
    // Later ones have higher numbers.
    int number = 0;
    std::string lease;
    // The snapshot that it builds on, if any.
    std::string earlier;
    bool bad = false;
    // It passes only with its changes to protected files.
    bool alters_tests = false;
  };

  explicit Branch(const Scenario& scenario);

  const std::string& tip(const std::string& branch = kBranch) const {
    return branch == kBranch ? tip_ : graph_tip_;
  }
  // Of an item or a task, on the branch that it is for.
  bool HasLanded(const std::string& id) const {
    const bool is_of_graph = id == kGraph || absl::c_linear_search(scenario_.graph, id);
    return commits_.at(is_of_graph ? graph_tip_ : tip_).landed.count(id) != 0;
  }
  bool is_broken() const { return commits_.at(tip_).broken; }

  // Returns its id.
  std::string AddSnapshot(const std::string& lease, const std::string& earlier, bool bad,
                          bool alters_tests);
  const Snapshot& snapshot(const std::string& id) const { return snapshots_.at(id); }
  int snapshot_count() const { return static_cast<int>(snapshots_.size()); }
  // Whether the snapshot `id`, which may be empty, is `earlier` or builds on it.
  bool BuildsOn(std::string id, const std::string& earlier) const;

  BuildResult Build(const BuildCandidate& order);
  // Whether the commit, or the snapshot on its base, passes. That is then known of it.
  bool Verify(const v1::Work& work);
  MoveStanding Standing(const MoveBranch& order) const;
  // Returns how the order stood before.
  MoveStanding Move(const MoveBranch& order);
  // `closes` is an open item, or empty.
  void CommitFromOutside(bool broken, const std::string& closes = "");

  // By first parents.
  bool Contains(std::string commit, const std::string& ancestor) const;
  // The tip, with whatever these heads of pull requests have.
  std::string Foundation(const std::vector<std::string>& under, const std::string& branch);
  // Requires that the commit has passed, closes the task's item and has all that it depends on.
  void CheckProposed(const std::string& commit, const v1::TaskSpec& task) const;
  // A person's commit on a pull request.
  std::string CommitOnto(const std::string& head) { return Add(head, {}, /*broken=*/false); }
  // Moves the branch to a new commit with the pull request's work.
  void Squash(const std::string& head);

 private:
  struct Commit {
    std::string parent;
    // The tasks and items that its own trailers name, and all that its history's do.
    std::set<std::string> lands;
    std::set<std::string> landed;
    bool broken = false;
    bool verified = false;
    // Its message says that it passed by itself.
    bool claims_own_pass = false;
  };

  std::string Add(const std::string& parent, std::set<std::string> lands, bool broken);
  // Whether `commit` has the task, and the work's base does not.
  bool IsNewTo(const v1::Work& work, const std::string& task_id, const std::string& commit) const;

  // The path at which the work conflicts with `commit`, or "".
  std::string ConflictOf(const PlannedTask& task, const v1::Work& work,
                         const std::string& commit) const;

  const Scenario& scenario_;
  std::map<std::string, Commit> commits_;
  std::map<std::string, Snapshot> snapshots_;
  std::string tip_ = "c0";
  std::string graph_tip_ = "c0";
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_BRANCH_H_
