#include "coordinator/rules/merge_queue/queue_commands.h"

#include "common/base/text.h"
#include "coordinator/rules/scheduling/issue_notes.h"
#include "coordinator/rules/state.h"

namespace platy {

void QueueCommands::Built(const BuildCandidate& order, const BuildResult& result) {
  state_.queues.Of(order.landing.branch()).Built(order.build_id, result);
}

void QueueCommands::Moved(const MoveBranch& order, const MoveResult& result) {
  state_.queues.Of(order.landings.front().branch()).Moved(result);
}

void QueueCommands::Unblock(const v1::Landing& landing) {
  state_.queues.Of(landing.branch()).Unblock(landing.task_id());
}

void QueueCommands::Heard(const PullOrder& order, const PullNews& news) {
  state_.queues.Of(order.landing.branch()).Heard(order.landing.task_id(), order.id, news);
}

void QueueCommands::RoundEnded(const AskForge& round) {
  state_.queues.Of(round.run.settings().branch()).RoundEnded();
}

void QueueCommands::WarnOfCheckout(const std::string& task_id, const std::string& warning) {
  if (const TaskEntry* task = state_.tasks.Find(task_id))
    state_.tasks.Log("checkout_warning", *task, warning);
}

void QueueCommands::IssuesTold(const TellIssues& order, const std::string& item_id,
                               const absl::Status& outcome) {
  DropIssueNote(state_.ledger, order.key);
  if (outcome.ok()) return;
  state_.ledger.Log("issue_warning", "", item_id, "",
                    "its issue could not be updated: " + OneLine(outcome.message()));
}

}  // namespace platy
