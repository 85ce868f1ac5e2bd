// The answers to the merge queues' effects. One that has been overtaken is ignored.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_QUEUE_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_QUEUE_COMMANDS_H_

#include <cstdint>
#include <string>

#include "coordinator/rules/commands.h"
#include "coordinator/rules/merge_queue/merge_queue.h"

namespace platy {

class QueueCommands : public Commands {
 public:
  using Commands::Commands;

  void Built(const BuildCandidate& order, const BuildResult& result);
  void Moved(const MoveBranch& order, const MoveResult& result);
  // What blocked the landing has passed.
  void Unblock(const v1::Landing& landing);
  void Heard(const PullOrder& order, const PullNews& news);
  void RoundEnded(const AskForge& round);
  // The user's checkout could not follow the task's landing.
  void WarnOfCheckout(const std::string& task_id, const std::string& warning);
  // `outcome` says why the item's issues were not told, if they were not.
  void IssuesTold(const TellIssues& order, const std::string& item_id, const absl::Status& outcome);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_QUEUE_COMMANDS_H_
