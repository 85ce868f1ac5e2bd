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

template <typename Enum>
absl::StatusOr<Enum> EnumFlag(const char* flag, const std::string& text) {
  if (text.empty()) return Enum{};
  const absl::StatusOr<int> number = ParseEnum(google::protobuf::GetEnumDescriptor<Enum>(), text);
  RETURN_IF_ERROR(InContext(flag, number.status()));
  return static_cast<Enum>(*number);
}

}  // namespace

Result Init(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  const git::Git git(layout.root);
  const bool is_repository = Exists(layout.root + "/.git");
  const bool ignores_edited =
      !git.Run({"status", "--porcelain", "--untracked-files=no", "--", ".gitignore"})
           .value_or("")
           .empty();
  v1::InitProjectRequest request;
  request.set_project_name(CleanUtf8(arguments.init.name));
  ASSIGN_OR_RETURN(const auto response, Ask<v1::InitProjectResponse>(layout.root, request));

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
    const bool commit = arguments.init.commit
                            ? *arguments.init.commit
                            : UserAgrees("Agents see only committed files. Commit these now?");
    if (commit)
      RETURN_IF_ERROR(
          InContext("the files are written, but not committed", CommitFiles(git, written)));
    Print(commit ? "Committed.\n" : "Commit these files: agents see only what is committed.\n");
  }
  Print("Next: platy add \"What to do\", then platy run.\n");
  return kDone;
}

Result Add(const Arguments& arguments) {
  const auto& flags = arguments.add;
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

  ASSIGN_OR_RETURN(const auto response,
                   Ask<v1::CreateBacklogItemsResponse>(arguments.root, request));
  const auto& created = response.items(0);
  if (arguments.json) return PrintJson(created);
  Print(absl::StrCat(created.item_id(), "  ",
                     absl::StripPrefix(created.path(), response.root() + "/"), "\n"));
  return kDone;
}

}  // namespace platy::cli
