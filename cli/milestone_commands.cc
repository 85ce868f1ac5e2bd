#include <unistd.h>

#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "platy/v1/milestones.pb.h"

namespace platy::cli {
namespace {

struct MilestoneArguments : Arguments {
  std::string ide;
  bool force = false;
  bool dry_run = false;
};

template <typename Response, typename Request>
absl::StatusOr<Response> AskFromHere(const Arguments& arguments, Request request) {
  if (arguments.root.empty() && GetEnv("PLATYPUS_MCP_ROOT").empty())
    request.set_cwd(RealPath(".").value_or(""));
  return Ask<Response>(arguments.root, request);
}

// As with the pios command, a failure goes to stdout and its exit status is 1.
ExitStatus Fail(bool as_json, absl::string_view prefix, absl::string_view message) {
  v1::MilestoneFailure failure;
  failure.set_error(CleanUtf8(message));
  if (as_json) {
    PrintJson(failure);
  } else {
    Print(Indented(absl::StrCat(prefix, message), ""));
  }
  return kFailed;
}

std::string Describe(const v1::GetMilestoneResponse::Counts& counts) {
  return absl::StrCat(counts.completed(), " done, ", counts.in_progress(), " in progress, ",
                      counts.pending(), " pending");
}

Result MilestoneStatus(const Arguments& arguments) {
  const bool json = arguments.json || isatty(STDOUT_FILENO) == 0;
  const auto status = AskFromHere<v1::GetMilestoneResponse>(arguments, v1::GetMilestoneRequest());
  if (!status.ok()) return Fail(json, "Failed to get status data: ", status.status().message());
  if (json) return PrintJson(*status);
  Print(Table({{"Gate", absl::StrCat(status->current_gate(), " (", status->status(), ")")},
               {"Phase", OneLine(status->current_phase())},
               {"Tasks", Describe(status->top_level_tasks())},
               {"Criteria", Describe(status->criteria())}}));
  std::vector<std::vector<std::string>> rows;
  for (const auto& task : status->open_tasks()) {
    rows.push_back(
        {absl::StrCat("line ", task.line()), task.title(),
         task.waiting_for().empty() ? "" : "waits for " + absl::StrJoin(task.waiting_for(), ", ")});
  }
  if (!rows.empty()) Print("\nOpen\n" + Table(rows, "  "));
  Warn(status->warnings());
  return kDone;
}

Result ValidateMilestones(const Arguments& arguments) {
  constexpr char kFailure[] = "Validation Failed: ";
  const auto review =
      AskFromHere<v1::ValidateMilestoneResponse>(arguments, v1::ValidateMilestoneRequest());
  if (!review.ok()) return Fail(arguments.json, kFailure, review.status().message());
  if (arguments.json) {
    PrintJson(*review);
    return review->passed() ? kDone : kFailed;
  }
  Warn(review->warnings());
  if (!review->passed()) return Fail(/*as_json=*/false, kFailure, review->error());
  Print(review->text() + "\n");
  return kDone;
}

Result InitMilestones(const MilestoneArguments& arguments) {
  v1::InitMilestonesRequest request;
  request.set_ide(arguments.ide);
  const auto files = AskFromHere<v1::InitMilestonesResponse>(arguments, request);
  if (!files.ok()) return Fail(arguments.json, "Init failed: ", files.status().message());
  if (arguments.json) return PrintJson(*files);
  for (const std::string& path : files->created()) Print("wrote  " + path + "\n");
  for (const std::string& path : files->kept()) Print("kept   " + path + "\n");
  Warn(files->warnings());
  Print(files->text() + "\n");
  return kDone;
}

Result Next(const MilestoneArguments& arguments) {
  v1::NextMilestoneRequest request;
  request.set_force(arguments.force);
  ASSIGN_OR_RETURN(const auto next, AskFromHere<v1::NextMilestoneResponse>(arguments, request));
  if (!next.error().empty()) return Fail(arguments.json, "", next.error());
  if (arguments.json) return PrintJson(next);
  Print(absl::StrCat(next.text(), "\nThe archive is ", next.archive(), ".\n"));
  return kDone;
}

Result ImportMilestones(const MilestoneArguments& arguments) {
  v1::ImportMilestoneRequest request;
  request.set_preview(arguments.dry_run);
  ASSIGN_OR_RETURN(const auto imported,
                   AskFromHere<v1::ImportMilestoneResponse>(arguments, request));
  if (arguments.json) return PrintJson(imported);
  std::vector<std::vector<std::string>> rows;
  for (const auto& item : imported.items()) {
    rows.push_back(
        {item.item_id(), item.task_id(), item.title(),
         item.depends_on().empty() ? "" : "after " + absl::StrJoin(item.depends_on(), ", ")});
  }
  Print(Table(rows));
  for (const std::string& reason : imported.skipped()) Print("skipped " + reason + "\n");
  Print(rows.empty()        ? "There is no open task to import.\n"
        : arguments.dry_run ? "Nothing was written.\n"
                            : absl::StrCat("Created ", Count(imported.items_size(), "item"),
                                           ". Next: platy run.\n"));
  return kDone;
}

template <typename Flags>
Flags& RunsWithJson(const Command& command, Result (*handler)(const Flags&)) {
  Flags& flags = command.Runs(handler);
  command.JsonFlag(flags);
  return flags;
}

}  // namespace

void AddMilestoneCommands(const Command& platy) {
  const Command milestone =
      platy.Add("milestone", "Keep a milestone's plans and tasks, and close it when they are done",
                "The files are those of PIOS: STATUS.md and templates/.");
  const Command init =
      milestone.Add("init", "Create the files that are missing, in the current folder");
  init.Value("--ide", &RunsWithJson(init, InitMilestones).ide,
             "Also write a rules file for cursor, windsurf or claude")
      .Text();
  RunsWithJson(milestone.Add("status", "Show the gate and the open tasks",
                             "Prints JSON unless stdout is a terminal."),
               MilestoneStatus);
  const Command import =
      milestone.Add("import", "Turn the open tasks into backlog items",
                    "Each task's box gets its item's id, and counts as done once that is closed.");
  import.Flag("--dry-run", RunsWithJson(import, ImportMilestones).dry_run,
              "Only show what would be created");
  RunsWithJson(milestone.Add("validate", "Name all that is open; if nothing is, run run.verify"),
               ValidateMilestones);
  const Command next = milestone.Add("next", "Archive the finished milestone and start the next");
  next.Flag("--force", RunsWithJson(next, Next).force, "Even if it is unfinished; open tasks stay");
}

}  // namespace platy::cli
