// The real state machine and store, with imitations of time, workers and git.
#ifndef PLATY_TESTS_SUPPORT_WORLD_H_
#define PLATY_TESTS_SUPPORT_WORLD_H_

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "coordinator/rules/rules.h"
#include "coordinator/store/store.h"
#include "tests/support/checks.h"

namespace platy {

inline constexpr v1::JobKind kAttempt = v1::JOB_KIND_ATTEMPT;

// An item with one task, `<id>-T001`.
ItemWork Work(const std::string& id, const std::vector<std::string>& depends_on = {},
              const std::vector<std::string>& surfaces = {});

// It checks as it goes that a task has one attempt at a time, that the branch moves only to
// verified commits, and that no item closes twice.
class World {
 public:
  using Items = std::set<std::string>;

  World();

  // One command, and its commit.
  void Do(absl::FunctionRef<void(Rules&)> command);
  void Pass(int64_t millis);
  // Loses all but the store and git.
  void Restart();

  std::string StartRun(const std::vector<ItemWork>& items);
  // Joins as `id`, holding the leases that it was given and has not been told to stop.
  void Attend(int slots, int verify_slots, const std::string& id = "worker");

  // The items, sorted, that have a job of this kind.
  std::vector<std::string> Busy(v1::JobKind kind) const;
  std::string LeaseOf(const std::string& item_id, v1::JobKind kind) const;
  // With work, if it is an attempt's. `result` has whatever else it reports.
  absl::Status Finish(const std::string& lease, v1::FailureKind failure = {},
                      v1::FinishJobRequest result = {});
  // Submits an attempt, or judges a verification by `passes`.
  void Complete(const std::string& lease);
  // Each of these also does the work in git that follows.
  void Submit(const std::vector<std::string>& item_ids);
  void Verify(const std::string& item_id);
  // Verifies by `passes`, submits and lands until nothing is left to do.
  void RunToEnd();

  // Returns whether there was an effect to carry out.
  bool StepGit();
  void SettleGit();
  // `item` is added to what the commit holds, for `passes` to see.
  void CommitFromOutside(const std::string& item = "");

  const State& state() const { return *state_; }
  const v1::Task& task(const std::string& item_id);
  const v1::RunReport& report(const std::string& run_id);
  // The jobs that workers believe they hold, by lease.
  const std::map<std::string, v1::Lease>& jobs() const { return jobs_; }
  const std::set<std::string>& told_to_stop() const { return told_to_stop_; }
  // In the order of the branch.
  const std::vector<std::string>& closed() const { return closed_; }
  int verifications() const { return verifications_; }
  int attempts() const { return attempts_; }

  v1::RunSettings settings;
  // Runs verify the branch when they start, and have these items named on the command line.
  bool verifies_base = false;
  Items named;
  // The items whose work changes protected files. Their strict commits hold one more item, "the
  // branch's tests".
  Items changes_tests;
  // Restart after moving the branch, before that is recorded.
  bool crash_after_next_move = false;
  // Whether a commit with the work of these items passes verification.
  std::function<bool(const Items&)> passes = [](const Items&) { return true; };
  // Whether the item's work conflicts with a commit that has these.
  std::function<bool(const std::string&, const Items&)> conflicts = [](const auto&, const auto&) {
    return false;
  };

 private:
  struct Commit {
    std::string parent;
    Items items;
    std::string closes;
    bool verified = false;
  };

  void Take(const SendOrder& effect);
  BuildResult Build(const BuildCandidate& order);
  MoveResult Move(const MoveBranch& order);
  void VerifyUnder(const std::string& lease);
  std::string AddCommit(Commit commit);

  std::unique_ptr<Store> store_;
  std::unique_ptr<State> state_;
  int64_t now_ms_ = 0;
  int restarts_ = 0;
  int64_t sessions_ = 0;
  std::map<std::string, v1::Lease> jobs_;
  std::set<std::string> told_to_stop_;
  std::deque<Effect> git_work_;
  std::map<std::string, Commit> commits_;
  std::string tip_;
  std::vector<std::string> closed_;
  // By lease: the tip when it was granted.
  std::map<std::string, std::string> bases_;
  int verifications_ = 0;
  int attempts_ = 0;
};

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_WORLD_H_
