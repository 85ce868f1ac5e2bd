#include "coordinator/rules/sequencer.h"

namespace platy {

std::optional<absl::Status> Sequencer::Run(Now now, Command command, Done& done) {
  if (!refusal_.ok()) return refusal_;
  state_->Begin(now);
  Rules rules(*state_);
  absl::Status status = command(rules);
  state_->Settle();
  // Even a command that changed nothing may have read what is not on disk yet.
  const bool is_synced = !state_->ledger.has_changes() && !committing_;
  if (is_synced) return status;
  if (done) waiting_.emplace_back(std::move(done), std::move(status));
  return std::nullopt;
}

void Sequencer::Tick(Now now) {
  if (!refusal_.ok()) return;
  state_->Begin(now);
  state_->Settle();
}

std::optional<Batch> Sequencer::NextBatch() {
  committing_ = has_work();
  if (!committing_) return std::nullopt;
  Changes changes = state_->ledger.TakeChanges();
  held_ = {std::move(changes.effects), std::exchange(waiting_, {})};
  return std::move(changes.batch);
}

Sequencer::Released Sequencer::Committed(const absl::Status& status) {
  Released released = std::exchange(held_, {});
  if (status.ok()) return released;
  Refuse(status);
  state_->ledger.TakeChanges();
  released.effects.clear();
  for (auto& later : std::exchange(waiting_, {})) released.answers.push_back(std::move(later));
  for (auto& [done, answer] : released.answers) answer = status;
  return released;
}

}  // namespace platy
