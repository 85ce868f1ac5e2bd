// Holds the answers and effects of commands back until their changes are on disk.
#ifndef PLATY_COORDINATOR_RULES_SEQUENCER_H_
#define PLATY_COORDINATOR_RULES_SEQUENCER_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "coordinator/rules/rules.h"

namespace platy {

// Like State, it has no I/O, thread or clock. One writer calls NextBatch and Committed in turn,
// and commands may come at any time between.
class Sequencer {
 public:
  using Command = absl::FunctionRef<absl::Status(Rules&)>;
  using Done = std::function<void(const absl::Status&)>;

  // What a commit lets out: first the effects, then the answers.
  struct Released {
    std::vector<Effect> effects;
    std::vector<std::pair<Done, absl::Status>> answers;
  };

  explicit Sequencer(std::unique_ptr<State> state) : state_(std::move(state)) {}

  // Runs the command at once. Returns its status if that may be told now. Otherwise it takes
  // `done`, if there is one, for a later Committed.
  std::optional<absl::Status> Run(Now now, Command command, Done& done);
  // Does what has become due.
  void Tick(Now now);

  bool has_work() const { return state_->ledger.has_changes() || !waiting_.empty(); }
  // All that has gathered, which may be no more than effects or answers. Nothing unless has_work.
  std::optional<Batch> NextBatch();
  // After a failure, every command that waits or comes later fails, and no effect is let out.
  Released Committed(const absl::Status& status);

  // Later commands fail with this, unless an earlier reason stands.
  void Refuse(const absl::Status& reason) { refusal_.Update(reason); }
  const absl::Status& refusal() const { return refusal_; }

  // Only for reading what need not last.
  const State& state() const { return *state_; }

 private:
  const std::unique_ptr<State> state_;
  std::vector<std::pair<Done, absl::Status>> waiting_;
  // Set from one NextBatch to the next, so that no answer overtakes what a commit let out.
  bool committing_ = false;
  Released held_;
  absl::Status refusal_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SEQUENCER_H_
