#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "platy/v1/run.pb.h"

namespace platy::cli {
namespace {

struct RetryArguments : ItemArguments {
  bool fresh = false;
};

template <typename Response, typename Request>
Result Steer(const ItemArguments& arguments, Request request) {
  request.set_item_id(arguments.id);
  ASSIGN_OR_RETURN(const auto response, Ask<Response>(arguments.root, request));
  const v1::Outcome& outcome = response.outcome();
  const bool done = outcome.status() == v1::OUTCOME_STATUS_COMPLETED;
  if (arguments.json) {
    PrintJson(outcome);
  } else {
    done ? Print(outcome.summary() + "\n") : Say(outcome.summary());
  }
  return done ? kDone : kFailed;
}

Result Retry(const RetryArguments& arguments) {
  v1::RetryItemRequest request;
  request.set_fresh(arguments.fresh);
  return Steer<v1::RetryItemResponse>(arguments, request);
}

Result Cancel(const ItemArguments& arguments) {
  return Steer<v1::CancelItemResponse>(arguments, v1::CancelItemRequest());
}

Result Approve(const ItemArguments& arguments) {
  return Steer<v1::ApprovePlanResponse>(arguments, v1::ApprovePlanRequest());
}

}  // namespace

void AddSteerCommands(const Command& platy) {
  const Command retry = platy.Add(
      "retry", "Give a failed, cancelled or blocked item back to its agent",
      "It gets a new allowance of attempts, in the run that has it or else the next one.");
  retry.Flag("--fresh", RunsOnItem(retry, Retry).fresh,
             "Start from the branch, not from the saved work");
  RunsOnItem(
      platy.Add(
          "cancel", "Stop working an item",
          "Its processes end and its work is saved. It stays open, so a later run takes it again."),
      Cancel);
  RunsOnItem(
      platy.Add("approve", "Approve an item's task plan",
                "Meets the gate approved_task_plan. The approval lapses if the plan changes."),
      Approve);
}

}  // namespace platy::cli
