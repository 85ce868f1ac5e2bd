#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "cli/commands.h"
#include "cli/fleet_commands.h"
#include "cli/import_command.h"
#include "cli/joined.h"
#include "cli/output.h"
#include "cli/ui_command.h"
#include "cli/upkeep_commands.h"
#include "common/process/landlock.h"

namespace platy::cli {
namespace {

void Declare(const Command& platy) {
  AddBacklogCommands(platy);
  AddImportCommand(platy);
  AddPddlCommands(platy);
  AddRunCommand(platy);
  AddLookCommands(platy);
  AddReportCommand(platy);
  AddUiCommand(platy);
  AddSteerCommands(platy);
  AddPlatoCommands(platy);
  AddCheckCommand(platy);
  AddMilestoneCommands(platy);
  AddToolCommands(platy);
  AddBootstrapCommand(platy);
  AddCoordinatorCommand(platy);
  AddUpkeepCommands(platy);
  AddProcessCommands(platy);
  AddFleetCommands(platy);
  AddCompletionCommands(platy);
  platy.ArrangeHelp({
      {"Every day", "init add run status report why say approve ui stop"},
      {"Fill the backlog", "import plan pddl"},
      {"Look closer", "logs diff events"},
      {"Steer an item", "reject retry cancel interrupt park resume close revert"},
      {"Set up and repair", "config doctor gc completions"},
      {"MCP hosts", "bootstrap mcp tool"},
      {"Checks and milestones", "check milestone"},
      {"Task graphs", "task delegate graph review land smoke"},
      {"Many machines", "invite workers worker coordinator store metrics"},
  });
}

// Under the name platypus-mcp, the command that goes without saying is the server.
std::vector<std::string> WordsOf(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!absl::EndsWith(absl::StrCat("/", argv[0]), "/platypus-mcp")) return words;
  const std::string first = words.empty() ? "--" : words[0];
  if (absl::StartsWith(first, "--") && first != "--help" && first != "--version") {
    words.insert(words.begin(), {"mcp", "--as-platypus"});
  } else if (first == "tool" || first == "bootstrap") {
    words.insert(words.begin() + 1, "--as-platypus");
  }
  return words;
}

}  // namespace
}  // namespace platy::cli

int main(int argc, char** argv) {
  namespace cli = platy::cli;
  if (argc > 1 && absl::string_view(argv[1]) == platy::kLandlockFlag)
    platy::ExecUnderLandlock(argv + 2);
  std::signal(SIGPIPE, SIG_IGN);
  cli::TakeJoinFromEnvironment();
  // Debian's abseil checks lock order by default, at the cost of a stack trace for each lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  const cli::Result result = cli::RunCommandLine(cli::WordsOf(argc, argv), cli::Declare);
  const cli::ExitStatus exit_status = result.ok() ? *result : cli::ReportError(result.status());
  // The libraries' own clean-up only takes time.
  std::fflush(nullptr);
  _exit(exit_status);
}
