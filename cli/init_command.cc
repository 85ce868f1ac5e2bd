#include "cli/init_command.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/commit_hook.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/scaffold.h"
#include "coordinator/code_checks/suggest.h"

namespace platy::cli {
namespace {

struct InitArguments : Arguments {
  std::string name;
  bool scaffold = false;
  std::optional<bool> commit;
};

bool UserAgrees(const std::string& question) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return false;
  Print(question + " [Y/n] ");
  std::string answer;
  return ReadSome(STDIN_FILENO, answer) > 0 &&
         (absl::StripAsciiWhitespace(answer).empty() || absl::StartsWithIgnoreCase(answer, "y"));
}

// Commits these files alone, whatever else is staged.
absl::Status CommitFiles(const std::string& root, const std::vector<std::string>& paths) {
  const git::Git git(root);
  const char* subject = HasConventionalHistory(root) ? "chore: set up Platy" : "Set up Platy";
  for (std::vector<std::string> command :
       {std::vector<std::string>{"add", "--force"}, {"commit", "-q", "--only", "-m", subject}}) {
    command.emplace_back("--");
    command.insert(command.end(), paths.begin(), paths.end());
    RETURN_IF_ERROR(git.Do(command));
  }
  return absl::OkStatus();
}

void DescribeSettings(const std::string& root, const v1::InitProjectResponse& response) {
  Print(response.suggested_verify().empty()
            ? "\nPut your test command under run.verify in platy.yaml; `platy run` needs one.\n"
            : absl::StrCat("\nWork will land only if `",
                           absl::StrJoin(response.suggested_verify(), " && "),
                           "` passes; change that under run.verify in platy.yaml.\n"));
  if (const std::optional<CommitHook> hook = FindCommitHook(root)) {
    Print(absl::StrCat("Platy runs no commit hooks, so run.verify runs ",
                       hook->copy.empty() ? "the check of " : "a copy of ", hook->source, ".\n"));
  }
  const v1::RunSettings run = LoadConfig(root).run;
  if (run.reviewer().empty()) return;
  const bool has_budget = run.budget().usd() > 0 || run.budget().tokens() > 0;
  Print(absl::StrCat(run.reviewer(), " does the work, and reviews it in a fresh conversation.",
                     has_budget ? " platy.yaml limits what a run may spend.\n" : "\n"));
}

Result Init(const InitArguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  v1::InitProjectRequest request;
  request.set_project_name(CleanUtf8(arguments.name));
  ASSIGN_OR_RETURN(const v1::InitProjectResponse response,
                   Scaffold(layout.root, request, SuggestChecks(layout.root),
                            arguments.scaffold ? ScaffoldSize::kWhole : ScaffoldSize::kSmall));

  std::vector<std::string> written;
  for (const auto& entry : response.entries()) {
    if (entry.kind() != "file") continue;
    const bool created = entry.status() == "created";
    Print(absl::StrCat(created ? "wrote  " : "kept   ", entry.path(), "\n"));
    if (created) written.push_back(entry.path());
  }
  if (std::count(written.begin(), written.end(), "platy.yaml") > 0)
    DescribeSettings(layout.root, response);
  if (!Exists(layout.root + "/.git")) {
    Print("This folder is not a git repository yet: run `git init`, and commit these files.\n");
  } else if (!written.empty()) {
    const bool commit = arguments.commit
                            ? *arguments.commit
                            : UserAgrees("Agents see only committed files. Commit these now?");
    if (commit) {
      RETURN_IF_ERROR(
          InContext("the files are written, but not committed", CommitFiles(layout.root, written)));
    }
    Print(commit ? "Committed.\n" : "Commit these files: agents see only what is committed.\n");
  }
  Print("Next: platy add \"What to do\", then platy run.\n");
  return kDone;
}

}  // namespace

void AddInitCommand(const Command& platy) {
  const Command init =
      platy.Add("init", "Set a repository up for Platy",
                "Writes platy.yaml, with run.setup and run.verify from the build files. It keeps\n"
                "files that exist. On a terminal it offers to commit what it wrote.");
  InitArguments& project = init.Runs(Init);
  init.Value("--name", &project.name, "The project's name. Default: the folder's");
  init.Flag("--scaffold", project.scaffold,
            "Also write templates, guidance for agents and starting points for documents");
  init.Flag("--commit", project.commit, true, "Commit the new files without asking");
  init.Flag("--no-commit", project.commit, false, "Do not offer to");
}

}  // namespace platy::cli
