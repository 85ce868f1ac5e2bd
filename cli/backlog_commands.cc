#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "platy/v1/backlog.pb.h"

namespace platy::cli {
namespace {

struct InitArguments : Arguments {
  std::string name;
  std::optional<bool> commit;
};

struct AddArguments : Arguments {
  std::string title, goal, contract, priority, type, area, epic, id, gate;
  std::vector<std::string> after, surfaces, acceptance;
};

bool UserAgrees(const std::string& question) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return false;
  Print(question + " [Y/n] ");
  std::string answer;
  return ReadSome(STDIN_FILENO, answer) > 0 &&
         (absl::StripAsciiWhitespace(answer).empty() || absl::StartsWithIgnoreCase(answer, "y"));
}

// Commits these files alone, whatever else is staged.
absl::Status CommitFiles(const git::Git& git, const std::vector<std::string>& paths) {
  for (std::vector<std::string> command : {std::vector<std::string>{"add", "--force"},
                                           {"commit", "-q", "--only", "-m", "Set up Platy"}}) {
    command.push_back("--");
    command.insert(command.end(), paths.begin(), paths.end());
    RETURN_IF_ERROR(git.Do(command));
  }
  return absl::OkStatus();
}

Result Init(const InitArguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  const git::Git git(layout.root);
  const bool is_repository = Exists(layout.root + "/.git");
  const bool ignores_edited =
      !git.Run({"status", "--porcelain", "--untracked-files=no", "--", ".gitignore"})
           .value_or("")
           .empty();
  v1::InitProjectRequest request;
  request.set_project_name(CleanUtf8(arguments.name));
  v1::InitProjectResponse response;
  RETURN_IF_ERROR(Connection::Local(layout).Call(request, response));

  std::vector<std::string> written;
  for (const auto& entry : response.entries()) {
    if (entry.kind() != "file") continue;
    const bool created = entry.status() == "created";
    Print(absl::StrCat(created ? "wrote  " : "kept   ", entry.path(), "\n"));
    // The user's own edits are not Platy's to commit.
    if (created && !(entry.path() == ".gitignore" && ignores_edited))
      written.push_back(entry.path());
  }
  if (std::count(written.begin(), written.end(), "platy.yaml") > 0) {
    Print(response.suggested_verify().empty()
              ? "\nPut your test command under run.verify in platy.yaml; until then nothing is "
                "verified.\n"
              : absl::StrCat("\nWork will land only if `", response.suggested_verify(0),
                             "` passes; change that under run.verify in platy.yaml.\n"));
  }
  if (!is_repository) {
    Print("This folder is not a git repository yet: run `git init`, and commit these files.\n");
  } else if (!written.empty()) {
    const bool commit = arguments.commit
                            ? *arguments.commit
                            : UserAgrees("Agents see only committed files. Commit these now?");
    if (commit)
      RETURN_IF_ERROR(
          InContext("the files are written, but not committed", CommitFiles(git, written)));
    Print(commit ? "Committed.\n" : "Commit these files: agents see only what is committed.\n");
  }
  Print("Next: platy add \"What to do\", then platy run.\n");
  return kDone;
}

Result Add(const AddArguments& flags) {
  v1::CreateBacklogItemsRequest request;
  v1::NewItem& item = *request.add_items();
  item.set_title(CleanUtf8(flags.title));
  item.set_goal(CleanUtf8(flags.goal));
  item.set_implementation_contract(CleanUtf8(flags.contract));
  item.set_area(CleanUtf8(flags.area));
  item.set_epic(CleanUtf8(flags.epic));
  item.set_id(CleanUtf8(flags.id));
  for (const std::string& id : flags.after) item.add_depends_on(CleanUtf8(id));
  for (const std::string& path : flags.surfaces) item.add_owned_surfaces(CleanUtf8(path));
  for (const std::string& criterion : flags.acceptance) item.add_acceptance(CleanUtf8(criterion));
  ASSIGN_OR_RETURN(const auto priority, EnumFlag<v1::Priority>("--priority", flags.priority));
  ASSIGN_OR_RETURN(const auto type, EnumFlag<v1::ItemType>("--type", flags.type));
  ASSIGN_OR_RETURN(const auto gate, EnumFlag<v1::PlanningGate>("--gate", flags.gate));
  item.set_priority(priority);
  item.set_type(type);
  item.set_planning_gate(gate);

  ASSIGN_OR_RETURN(const auto response, Ask<v1::CreateBacklogItemsResponse>(flags.root, request));
  const auto& created = response.items(0);
  if (flags.json) return PrintJson(created);
  Print(absl::StrCat(created.item_id(), "  ",
                     absl::StripPrefix(created.path(), response.root() + "/"), "\n"));
  return kDone;
}

}  // namespace

void AddBacklogCommands(const Command& platy) {
  const Command init = platy.Add(
      "init", "Set a repository up for Platy",
      "Writes platy.yaml, backlog/ and guidance for agents, keeping files that exist, and\n"
      "suggests run.verify from the build files. On a terminal it offers to commit them.");
  InitArguments& project = init.Runs(Init);
  init.Value("--name", &project.name, "The project's name. Default: the folder's");
  init.Flag("--commit", project.commit, true, "Commit the new files without asking");
  init.Flag("--no-commit", project.commit, false, "Do not offer to");

  const Command add =
      platy.Add("add", "Add an item to the backlog",
                "Example: platy add \"Parse dates\" --after PROJ-001 --surface src/dates \\\n"
                "           --accept \"ISO 8601 dates are read\"");
  AddArguments& item = add.Runs(Add);
  add.Value("title", &item.title, "What to do, in a line").Required();
  add.Value("--goal", &item.goal, "What it is for. Default: the title");
  add.Value("--contract", &item.contract, "How it must be built");
  add.Value("--accept", &item.acceptance, "An acceptance criterion; repeatable");
  add.Value("--after,--depends-on", &item.after, "An item that must close first; repeatable")
      .SplitAtCommas()
      .Named("ID");
  add.Value("--surface", &item.surfaces,
            "A file or folder that it may change; repeatable. Default: any")
      .Named("PATH");
  add.Value("--priority", &item.priority, "P0, P1 or P2. Default: P1");
  add.Value("--type", &item.type,
            "foundation, feature, safety, ux, test or docs. Default: feature");
  add.Value("--area", &item.area, "Default: tooling");
  add.Value("--epic", &item.epic, "Default: general");
  add.Value("--gate", &item.gate, "none, task_plan or approved_task_plan");
  add.Value("--id", &item.id, "Default: the next free one");
  add.JsonFlag(item);
}

}  // namespace platy::cli
