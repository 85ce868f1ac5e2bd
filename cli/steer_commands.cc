#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "platy/v1/run.pb.h"
#include "platy/v1/steer.pb.h"

namespace platy::cli {
namespace {

struct RetryArguments : ItemArguments {
  bool fresh = false;
};

struct MessageArguments : ItemArguments {
  std::vector<std::string> words;
  std::string reason;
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
  return Steer<v1::ApproveItemResponse>(arguments, v1::ApproveItemRequest());
}

Result Reject(const MessageArguments& arguments) {
  v1::RejectItemRequest request;
  request.set_reason(absl::StrCat(arguments.reason, absl::StrJoin(arguments.words, " ")));
  return Steer<v1::RejectItemResponse>(arguments, request);
}

Result Interrupt(const ItemArguments& arguments) {
  return Steer<v1::InterruptItemResponse>(arguments, v1::InterruptItemRequest());
}

Result Resume(const ItemArguments& arguments) {
  return Steer<v1::ResumeItemResponse>(arguments, v1::ResumeItemRequest());
}

Result SayTo(const MessageArguments& arguments) {
  v1::SayToAgentRequest request;
  request.set_text(absl::StrJoin(arguments.words, " "));
  return Steer<v1::SayToAgentResponse>(arguments, request);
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
  RunsOnItem(platy.Add("interrupt", "Pause an item, keeping its work and conversation",
                       "It spends no attempt, and waits for `platy resume`."),
             Interrupt);
  RunsOnItem(
      platy.Add("resume", "Let an interrupted item go on",
                "For an item that waits for a budget or a sign-in, its run reads the budgets in\n"
                "platy.yaml again and tries once more."),
      Resume);
  const Command say =
      platy.Add("say", "Send guidance to an item's agent",
                "Exits 1 if the agent cannot be reached. Later briefs have it either way.");
  say.Value("text", &RunsOnItem(say, SayTo).words, "What to tell it").Required().Text();
  RunsOnItem(
      platy.Add("approve", "Approve a tool call, a start, a review or a task plan",
                "Takes an item, a task or an approval such as APR-001. The approval lapses if\n"
                "the task, the commit or the plan changes."),
      Approve);
  const Command reject = platy.Add(
      "reject", "Refuse what an item waits for",
      "After a tool call its agent goes on, a task that was to start fails, and reviewed\n"
      "work goes back to its agent. The agent is told the reason.");
  MessageArguments& refusal = RunsOnItem(reject, Reject);
  reject.Value("why", &refusal.words, "The reason").Text();
  reject.Value("--reason", &refusal.reason, "The same, as a flag").Text();
}

}  // namespace platy::cli
