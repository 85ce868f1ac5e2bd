// What people do to items and tasks. An `id` names either.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_STEERING_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_STEERING_H_

#include <string>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// What became of guidance. It is always kept for the briefs of later attempts.
struct Delivery {
  enum Reach { kOnItsWay, kInNextBrief, kAnswered, kOutOfReach };
  Reach reach = kInNextBrief;
  // The same, for a person.
  std::string summary;
};

class SteeringCommands : public Commands {
 public:
  using Commands::Commands;

  absl::Status Retry(const std::string& id, bool fresh);
  absl::Status Cancel(const std::string& id);
  // Makes an open item's tasks known, so that they can be steered before any run has had them.
  void Enrol(const ItemWork& item);
  // Pauses the tasks that are running or yet to start. Running ones first save their work.
  absl::Status Interrupt(const std::string& id);
  // The same for all that have not landed, whatever their state.
  absl::Status Park(const std::string& id);
  // Ends that pause. For a task that waits for a budget or a sign-in, its run tries again, with
  // the budgets of `fresh_settings` if they are given.
  absl::Status Resume(const std::string& id, const v1::RunSettings* fresh_settings = nullptr);
  // To the running tasks, or if there are none, to all that have not landed.
  absl::StatusOr<Delivery> Say(const std::string& id, const std::string& text);
};

// Of guidance, or of the reason for an answer.
absl::Status CheckMessageSize(const std::string& text);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_STEERING_H_
