// The invariants, but for those of the branch, which Branch checks. A broken one ends the seed.
#ifndef PLATY_TESTS_SIMULATION_AUDITOR_H_
#define PLATY_TESTS_SIMULATION_AUDITOR_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/state.h"
#include "tests/simulation/stage.h"

namespace platy::simulation {

class Auditor {
 public:
  explicit Auditor(Stage& stage) : stage_(stage) {}

  // After every command and every deadline, on any coordinator.
  void CheckState(const State& state);
  // After every commit that the disk has taken.
  void CheckCommit(const Batch& batch);
  // For a state with nothing unsynced: a restart now would forget nothing, and all is explained.
  void CheckInDepth(const State& state);
  // Before the active coordinator carries an effect out.
  void CheckEffect(const Effect& effect) const;

  // Runs a job's write, and checks that it was refused and changed nothing if its lease was stale.
  absl::Status Fenced(const State& state, const v1::Lease& lease,
                      absl::FunctionRef<absl::Status()> write);

  // Work whose delivery was acknowledged must be in the start of every later attempt.
  void NoteDelivered(const std::string& task_id, const std::string& snapshot);
  void NoteDiscarded(const std::string& task_id);
  void CheckStart(const JobOrder& order);

  // A person has approved this: a task by its id, or work by its commit.
  void NoteApproved(const std::string& subject) { approved_.insert(subject); }

  // The reviewer has approved this work.
  void NoteReviewed(const std::string& subject) { reviewed_.insert(subject); }
  // The attempt was given this text.
  void NoteText(const std::string& lease, const v1::TaskSpec& spec) {
    briefed_[lease].insert(spec.description());
  }

  // Counts that something befell the task in its present state.
  void NoteBefell(const char* what, const TaskEntry& task);
  // An entry of 0 for each of those that a long enough simulation must have counted.
  static Tally EmptyTally();

  // Of all that has been committed.
  size_t fingerprint() const { return fingerprint_; }

 private:
  void CheckGrant(const State& state, const v1::Lease& lease) const;
  void CheckRow(const Row& row);
  void CheckAttempt(const v1::Attempt& attempt);
  void CheckLanding(const v1::Landing& landing);
  // All of the state that must outlive a restart.
  std::vector<std::string> Lasting(const State& state) const;

  Stage& stage_;
  absl::flat_hash_set<std::string> granted_;
  std::set<std::string> approved_, reviewed_;
  // By lease.
  std::map<std::string, std::set<std::string>> briefed_;
  std::map<std::string, std::vector<std::string>> delivered_;
  // By task: snapshots up to this number were given up on request.
  std::map<std::string, int> discarded_;

  // As the disk has it:
  std::map<std::string, std::set<std::string>> live_attempts_;
  std::set<std::string> ended_attempts_, cancelled_attempts_, receipts_;
  // The text of each task, and the landings that are moving.
  std::map<std::string, std::string> texts_;
  std::set<std::string> moving_;
  // The approval of each tool request.
  std::map<std::string, std::string> questions_;
  size_t fingerprint_ = 0;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_AUDITOR_H_
