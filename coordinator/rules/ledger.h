// What commands to the state machine produce: changed records, events and effects.
#ifndef PLATY_COORDINATOR_RULES_LEDGER_H_
#define PLATY_COORDINATOR_RULES_LEDGER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "coordinator/rules/merge_queue/pull_orders.h"
#include "coordinator/rules/rows.h"
#include "platy/v1/model.pb.h"
#include "platy/v1/worker.pb.h"

namespace platy {

struct Now {
  // Since the Unix epoch; for records.
  int64_t wall_ms = 0;
  // From a clock that never jumps; for deadlines.
  int64_t steady_ms = 0;
};

// Of two deadlines, either of which may be none.
inline std::optional<int64_t> Earlier(std::optional<int64_t> a, std::optional<int64_t> b) {
  return !a || (b && *b < *a) ? b : a;
}

struct SendOrder {
  // Names one Attend call.
  int64_t session = 0;
  v1::Order order;
};

// Ends the call of a worker that has stopped answering, or that has called again.
struct DropSession {
  int64_t session = 0;
  // Another process has joined under its id. If this one is alive, the two must not take turns.
  bool displaced = false;
};

// Answered by MergeQueue::Built.
struct BuildCandidate {
  int64_t build_id = 0;
  // Its `parent` is the candidate to build on, or empty for the branch's tip.
  v1::Landing landing;
  v1::TaskSpec task;
  // The item's other tasks, each with whether it is known to have landed or is in the chain.
  std::map<std::string, bool> siblings;
  v1::RunSettings settings;
  v1::Identity author;
  v1::Identity committer;
  // The pass of a later candidate may stand for this one, and its commit must say so.
  bool batched = false;
  // For its message: `run.commit_subject`, and the agent's last words.
  std::string subject_pattern;
  std::string summary;
};

// Moves the branch from the first landing's parent to the last one's candidate. Safe to repeat.
// Answered by MergeQueue::Moved.
struct MoveBranch {
  std::vector<v1::Landing> landings;
  // Of each landing.
  std::vector<v1::TaskSpec> tasks;
  // An earlier coordinator gave this order, and may have carried it out.
  bool is_repeat = false;
};

// Looks whether what blocked a landing has passed, and if so calls MergeQueue::Unblock.
struct ProbeLanding {
  v1::Landing landing;
};

// Passes a serialized IssueNote on to the forge. Safe to repeat. Answered by DropIssueNote.
struct TellIssues {
  std::string key;
  std::string note;
};

using Effect = std::variant<SendOrder, DropSession, BuildCandidate, MoveBranch, ProbeLanding,
                            AskForge, TellIssues>;

struct Changes {
  Batch batch;
  // To be carried out in order, once the batch is on disk.
  std::vector<Effect> effects;
};

class Ledger {
 public:
  // `epoch` must differ from that of every earlier ledger.
  Ledger(std::string epoch, int64_t last_event)
      : epoch_(std::move(epoch)), last_event_(last_event) {}

  const Now& now() const { return now_; }
  void set_now(Now now) { now_ = now; }
  int64_t last_event() const { return last_event_; }

  // No other ledger, before or after, gives the same one.
  std::string NewToken();

  // Each writes the record. One that is not live is history, which a restart does not load.
  void Put(const v1::Run& run, bool live = true);
  void Put(const v1::Task& task, bool live = true);
  void Put(const v1::Attempt& attempt, const std::string& item_id);
  void Put(const v1::Landing& landing, const std::string& item_id);
  void Put(Row row);

  // Empty ids are left unset. The reference lasts until the next event.
  v1::Event& Log(const std::string& type, const std::string& run_id, const std::string& item_id,
                 const std::string& task_id, std::string summary);

  void Emit(Effect effect) { changes_.effects.push_back(std::move(effect)); }

  bool has_changes() const { return !changes_.batch.empty() || !changes_.effects.empty(); }
  Changes TakeChanges() { return std::exchange(changes_, {}); }

 private:
  const std::string epoch_;
  int64_t last_event_;
  int64_t last_token_ = 0;
  Now now_;
  Changes changes_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_LEDGER_H_
