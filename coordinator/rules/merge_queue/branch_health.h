// Whether a run's branch passes verification by itself.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_HEALTH_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_HEALTH_H_

#include <optional>
#include <string>
#include <vector>

#include "coordinator/rules/ledger.h"
#include "coordinator/rules/merge_queue/check.h"

namespace platy {

// A failure is blamed on a change only once the commit under it has passed again. If that commit
// keeps failing, and so does one that passed earlier in the run, something outside is down and the
// run waits. If the earlier one passes, or there is none, the branch is broken.
class BranchHealth {
 public:
  // An attempt that a task's own checks have failed.
  struct Charge {
    std::string task_id;
    int attempt = 0;
    // For the end of the event's summary.
    std::string note;
  };

  // A new run's first commit is verified at once. `last_good` has passed in this run, or is empty.
  BranchHealth(Ledger& ledger, WorkerPool& pool, RunEntry& run, bool is_new,
               const std::string& last_good);

  // Has the commit verified again, unless another is being looked at.
  void Doubt(const std::string& commit);
  // `run.setup` has failed for an agent. No other starts until the tip has been verified.
  void DoubtSetup();
  // Keeps the charge until the tip has been verified, and drops it if there is an outage. Returns
  // false if verifying could not show one.
  bool DoubtBeforeCharging(Charge charge);
  // The charges that stand.
  std::vector<Charge> TakeCharges();
  // The branch has moved to a commit that passed.
  void Landed(const std::string& commit);
  // A forge has merged onto another base than the verified one. The run waits for the verdict.
  void LandedUnverified(const std::string& commit);
  // Somebody else may have moved the branch, and so repaired it.
  void NoteTip(const std::string& tip);

  // Starts a verification if one is due.
  void Advance();
  // `failure` has no kind if the commit passed.
  void Verified(const v1::Failure& failure);
  void Stop();
  std::optional<int64_t> NextDeadline() const;

  RunEntry& run() const { return run_; }
  const Check& check() const { return check_; }
  const std::string& tip() const { return tip_; }
  // How often a doubt has ended with a pass, and the commit that passed last.
  int passes() const { return passes_; }
  const std::string& last_good() const { return last_good_; }

  bool is_down() const { return condition_ == Condition::kDown; }
  bool owes_verdict() const { return owes_verdict_; }
  bool is_broken() const { return condition_ == Condition::kBroken; }
  bool IsBrokenAt(const std::string& commit) const { return is_broken() && suspect_ == commit; }
  // Its verification runs into `run.timeout`.
  bool hangs() const { return is_broken() && cause_.kind() == v1::FAILURE_KIND_TIMEOUT; }
  // Why it is broken or down.
  const v1::Failure& cause() const { return cause_; }
  // What agents have to wait for before they start, or "". It passes by itself.
  std::string Wait() const;

 private:
  enum class Condition { kSettled, kDoubted, kDown, kBroken };

  void Examine(const std::string& commit);
  void Aim(const std::string& commit);
  void TakePass();
  void TakeFailure();
  void Trust(const std::string& commit);
  void Break();
  void Log(const char* type, std::string summary);

  Ledger& ledger_;
  WorkerPool& pool_;
  RunEntry& run_;

  Condition condition_ = Condition::kSettled;
  std::string tip_;
  std::string last_good_;
  // The commit in doubt. `check_` is of that, or of `last_good_`.
  std::string suspect_;
  Check check_;
  // `last_good_` has passed since the suspect failed, so its next failure is its own.
  bool is_suspect_alone_ = false;
  bool holds_agents_ = false;
  bool owes_verdict_ = false;
  int verifiers_lost_ = 0;
  int passes_ = 0;
  std::vector<Charge> charges_;
  v1::Failure cause_;
  int64_t down_since_ms_ = 0;
  int64_t pause_ms_ = 0;
  int64_t retry_at_ms_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_BRANCH_HEALTH_H_
