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

struct RevertArguments : MessageArguments {
  bool with_dependants = false;
  bool no_verify = false;
};

Result Tell(const Arguments& arguments, const v1::Outcome& outcome) {
  const bool done = outcome.status() == v1::OUTCOME_STATUS_COMPLETED;
  if (arguments.json) {
    PrintJson(outcome);
  } else {
    done ? Print(outcome.summary() + "\n") : Say(outcome.summary());
  }
  return done ? kDone : kFailed;
}

template <typename Response, typename Request>
Result Steer(const ItemArguments& arguments, Request request) {
  request.set_item_id(arguments.id);
  ASSIGN_OR_RETURN(const auto response, Ask<Response>(arguments.root, request));
  return Tell(arguments, response.outcome());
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

Result Park(const ItemArguments& arguments) {
  return Steer<v1::ParkItemResponse>(arguments, v1::ParkItemRequest());
}

// Follows the run that lands a command's own commit. `advice` is for when that fails.
template <typename Response>
Result AwaitCommit(const Arguments& arguments, const Response& started, const std::string& success,
                   const std::string& advice = "") {
  v1::Outcome outcome = started.outcome();
  if (started.has_run_id()) {
    v1::WaitRunRequest wait;
    wait.set_run_id(started.run_id());
    v1::WaitRunResponse ended;
    while (!ended.done()) {
      ASSIGN_OR_RETURN(ended, Ask<v1::WaitRunResponse>(arguments.root, wait));
    }
    const v1::RunReport& report = ended.report();
    const auto& reasons = report.failed().empty() ? report.blocked() : report.failed();
    outcome.clear_next_action();
    outcome.set_status(reasons.empty() ? v1::OUTCOME_STATUS_COMPLETED : v1::OUTCOME_STATUS_SKIPPED);
    outcome.set_summary(
        reasons.empty() ? success : absl::StrCat("Nothing landed: ", reasons[0].reason(), advice));
  }
  return Tell(arguments, outcome);
}

Result Close(const MessageArguments& arguments) {
  v1::CloseItemRequest request;
  request.set_item_id(arguments.id);
  request.set_reason(absl::StrJoin(arguments.words, " "));
  ASSIGN_OR_RETURN(const auto started, Ask<v1::CloseItemResponse>(arguments.root, request));
  return AwaitCommit(arguments, started, arguments.id + " is closed.");
}

Result Revert(const RevertArguments& arguments) {
  v1::RevertItemRequest request;
  request.set_item_id(arguments.id);
  request.set_reason(absl::StrJoin(arguments.words, " "));
  request.set_with_dependants(arguments.with_dependants);
  request.set_no_verify(arguments.no_verify);
  ASSIGN_OR_RETURN(const auto started, Ask<v1::RevertItemResponse>(arguments.root, request));
  const std::string dependants = absl::StrJoin(started.dependants(), ", ");
  return AwaitCommit(
      arguments, started,
      absl::StrCat(
          "Reverted, and open again: ", absl::StrJoin(started.reverted(), ", "), ".",
          dependants.empty() ? "" : " These depend on it, and stay landed: " + dependants + "."),
      dependants.empty()
          ? ""
          : absl::StrCat("\n", dependants,
                         " landed on top of it; --with-dependants reverts them too."));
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
      platy.Add("resume", "Let an interrupted or parked item go on",
                "For an item that waits for a budget or a sign-in, its run reads the budgets in\n"
                "platy.yaml again and tries once more."),
      Resume);
  const Command say =
      platy.Add("say", "Answer an agent's question, or give guidance for any open item",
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
  RunsOnItem(platy.Add("park", "Keep an item out of runs until `platy resume`",
                       "Any work on it is saved."),
             Park);
  const Command close =
      platy.Add("close", "Close an item without work",
                "A commit that changes no file gives the reason, so other clones see it too.");
  close.Value("reason", &RunsOnItem(close, Close).words, "Why").Required().Text();
  const Command revert = platy.Add("revert", "Take an item's work back, and reopen it",
                                   "The revert is verified and lands like any change. The item's "
                                   "next agent is told\nthe reason, and what was tried.");
  RevertArguments& undo = RunsOnItem(revert, Revert);
  revert.Value("reason", &undo.words, "Why").Required().Text();
  revert.Flag("--with-dependants", undo.with_dependants,
              "Also revert the landed items that depend on it");
  revert.Flag("--no-verify", undo.no_verify, "Do not run run.verify");
}

}  // namespace platy::cli
