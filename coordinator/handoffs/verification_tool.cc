// Runs an assignment's verification commands in its worktree.
#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/process/bounded_command.h"
#include "common/process/strict_shell.h"
#include "coordinator/handlers/call_latch.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/worktrees/task_worktree.h"

namespace platy {
namespace {

using Words = std::vector<std::string>;
using Response = v1::RunTaskVerificationResponse;

constexpr size_t kShownBytes = 8192;
// Failures are usually at the end, so much more than is shown is read.
constexpr size_t kReadBytes = 16 << 20;

// Quotes and backslashes work as in a shell, and nothing else does.
absl::StatusOr<Words> SplitWords(const std::string& line) {
  Words words;
  char quote = '\0';
  bool in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool separates = quote == '\0' && absl::ascii_isspace(c);
    if (!std::exchange(in_word, !separates) && !separates) words.emplace_back();
    if (separates) continue;
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (quote == '\0' ? c == '"' || c == '\'' : c == quote) {
      quote = quote == '\0' ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != '\0' || words.empty())
    return Invalid("the command is blank, or a quote is not closed: ", OneLine(line));
  return words;
}

// Only the project's own commands get a shell, as they do in a run.
absl::StatusOr<std::vector<Words>> CommandsOf(const Strings& entries, const Strings& own) {
  const auto is_own = [&](const std::string& entry) { return absl::c_linear_search(own, entry); };
  if (absl::c_none_of(entries, [&](const std::string& entry) {
        return is_own(entry) || entry.find_first_of(" \t\n\"'\\") != entry.npos;
      })) {
    return std::vector<Words>{{entries.begin(), entries.end()}};
  }
  std::vector<Words> commands;
  for (const std::string& entry : entries) {
    ASSIGN_OR_RETURN(commands.emplace_back(),
                     (is_own(entry) ? StrictShell(entry) : SplitWords(entry)));
  }
  return commands;
}

// Each goes after `command.argv`. Stops at the first that fails.
void RunAll(const std::vector<Words>& commands, Command command, absl::Duration timeout,
            int cancel_fd, Response& response) {
  const absl::Time deadline = absl::Now() + timeout;
  std::string out, err;
  response.set_status("passed");
  const Words wrapper = command.argv;
  for (const Words& words : commands) {
    command.argv = wrapper;
    absl::c_copy(words, std::back_inserter(command.argv));
    const absl::StatusOr<BoundedOutput> output =
        RunBounded(command, {deadline - absl::Now(), kReadBytes, cancel_fd});
    out += output.ok() ? output->out : "";
    err += output.ok() ? output->err : MessageOf(output.status());
    response.set_timed_out(output.ok() && output->cut_short);
    output.ok() && !output->cut_short ? response.set_exit_code(output->exit_status)
                                      : response.clear_exit_code();
    if (response.has_exit_code() && response.exit_code() == 0) continue;
    response.set_status(response.timed_out() ? "timed_out" : "failed");
    break;
  }
  response.set_stdout(Tail(out, kShownBytes));
  response.set_stderr(Tail(err, kShownBytes));
  response.set_stdout_truncated(out.size() > kShownBytes);
  response.set_stderr_truncated(err.size() > kShownBytes);
}

absl::Status RunTaskVerification(ToolCall& call, const v1::RunTaskVerificationRequest& request,
                                 Response& response) {
  ASSIGN_OR_RETURN(const v1::Handoff handoff, ReadTurn(call, request.turn()));
  const v1::Assignment& assignment = Current(handoff);
  const Strings& entries = assignment.bundle().verification_command();
  response.set_assignment_id(assignment.id());
  response.set_task_id(handoff.id());
  *response.mutable_verification_command() = entries;
  if (entries.empty()) {
    response.set_status("skipped");
    return call.Skip(NotNow(assignment.id(), " has no verification command."),
                     "Check it yourself, and call record_verification_evidence.");
  }
  const TaskWorktree worktree(call, handoff.task());
  RETURN_IF_ERROR(worktree.Require());
  Strings own = call.view().config.run.verify();
  if (const auto work = TasksAround(call.view(), handoff.id()); work.ok())
    own.MergeFrom(SpecOf(*work, handoff.id()).checks());
  ASSIGN_OR_RETURN(const std::vector<Words> commands, CommandsOf(entries, own));

  ASSIGN_OR_RETURN(const TaskWorktree::Survey survey, worktree.Examine());
  Command command = {.argv = {request.wrapper().begin(), request.wrapper().end()},
                     .dir = worktree.path(),
                     .env = git::EnvironmentOutsideRepository(call.env())};
  command.env["PLATY_ITEM_ID"] = handoff.task().source_item_id();
  command.env["PLATY_TASK_ID"] = handoff.id();
  command.env["PLATY_BASE"] = survey.base;
  const std::shared_ptr<Latch> cancelled = LatchOf(call.rpc());
  call.Yielding([&] {
    RunAll(commands, command, absl::Seconds(request.timeout_seconds()), cancelled->fd(), response);
  });
  if (cancelled->raised()) return absl::CancelledError("the verification was cancelled");

  const bool passed = response.status() == "passed";
  v1::Evidence evidence;
  evidence.set_source_item_id(handoff.task().source_item_id());
  evidence.set_source_task_id(handoff.id());
  evidence.set_kind(v1::EVIDENCE_KIND_VERIFICATION);
  evidence.set_summary(absl::StrCat(
      response.status(), ": ", OneLine(absl::StrJoin(entries, commands.size() > 1 ? "; " : " "))));
  evidence.add_refs("assignment:" + assignment.id());
  evidence.set_metadata(JsonObject().Text("status", response.status()).Build());
  evidence.set_verification_status(passed ? v1::VERIFICATION_STATUS_PASSED
                                          : v1::VERIFICATION_STATUS_FAILED);
  evidence.set_observed(true);
  evidence.set_tree(survey.tree);
  ASSIGN_OR_RETURN(const std::string tree_after, worktree.Tree());
  if (tree_after != survey.tree)
    evidence.mutable_summary()->append("; the files changed while it ran, so verify again");
  return call.Conclude([&](Rules& rules) {
    RETURN_IF_ERROR(FindTurn(rules.state, request.turn()).status());
    rules.records.AddEvidence(evidence);
    rules.records.Log(
        {"verification_run", evidence.source_item_id(), handoff.id(), evidence.summary()});
    return call.Done("The verification " + evidence.summary(),
                     passed ? "Call finish_work." : "Repair the work, then verify again.");
  });
}

}  // namespace

void AddVerificationTool(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, RunTaskVerification);
}

}  // namespace platy
