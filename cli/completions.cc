// Shell completion. The scripts in shells/ only pass the command line on to `platy complete-words`,
// which answers from the grammar, so they cannot fall behind it.
#include <unistd.h>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/item_file.h"
#include "embedded/shell_files.h"

namespace platy::cli {
namespace {

struct ScriptArguments : Arguments {
  std::string shell;
};

struct CompleteArguments : Arguments {
  std::optional<Command> program;
};

// Where a command line stands after its finished words.
struct Position {
  const Syntax* command;
  // The flag whose value comes next.
  const Syntax::Argument* awaited = nullptr;
  size_t positionals_given = 0;
  std::string root;
};

template <typename Named>
const Named* FindNamed(const std::vector<Named>& all, absl::string_view name) {
  const auto found = absl::c_find_if(
      all, [&](const Named& each) { return absl::c_linear_search(each.names, name); });
  return found == all.end() ? nullptr : &*found;
}

void Advance(Position& at, absl::string_view word) {
  if (const Syntax::Argument* flag = std::exchange(at.awaited, nullptr)) {
    if (flag->names[0] == "--root") at.root = std::string(word);
  } else if (absl::StartsWith(word, "-")) {
    const size_t equals = word.find('=');
    const Syntax::Argument* named = FindNamed(at.command->flags, word.substr(0, equals));
    if (named == nullptr || !named->takes_value) return;
    at.awaited = named;
    if (equals != word.npos) Advance(at, word.substr(equals + 1));
  } else if (const Syntax* command = FindNamed(at.command->commands, word)) {
    at.command = command;
    at.positionals_given = 0;
  } else {
    ++at.positionals_given;
  }
}

const Syntax::Argument* NextPositional(const Position& at) {
  const std::vector<Syntax::Argument>& all = at.command->positionals;
  if (at.positionals_given < all.size()) return &all[at.positionals_given];
  return !all.empty() && all.back().repeats ? &all.back() : nullptr;
}

// From the files' names, so that a key press starts no coordinator.
std::vector<std::string> ItemIds(const std::string& root) {
  std::vector<std::string> ids;
  const absl::StatusOr<Layout> project = FindProject(root);
  if (!project.ok()) return ids;
  for (const std::string& file :
       ListDir(project->root + "/" + LoadConfig(project->root).items_dir)) {
    const std::string id = IdFromPath(file);
    if (absl::EndsWith(file, ".md") && id != "README") ids.push_back(id);
  }
  absl::c_sort(ids);
  return ids;
}

// A line that says `files`, `folders` or `words`, and then a line for each word that could replace
// `typed`, with a tab before its description.
std::string Answer(Position at, const std::string& typed) {
  // How much of `typed` comes before the value.
  size_t kept = 0;
  if (at.awaited == nullptr && absl::StartsWith(typed, "--") && absl::StrContains(typed, '=')) {
    kept = typed.find('=') + 1;
    Advance(at, typed.substr(0, kept - 1));
    if (at.awaited == nullptr) return "words\n";
  }
  std::string answer = "words\n";
  const auto offer = [&](const std::string& word, const std::string& help) {
    if (!absl::StartsWith(word, typed.substr(kept))) return;
    absl::StrAppend(&answer, typed.substr(0, kept), word, help.empty() ? "" : "\t", OneLine(help),
                    "\n");
  };
  if (at.awaited == nullptr && absl::StartsWith(typed, "-")) {
    for (const Syntax::Argument& flag : at.command->flags) {
      for (const std::string& name : flag.names) offer(name, flag.help);
    }
    return answer;
  }
  if (at.awaited == nullptr) {
    for (const Syntax& command : at.command->commands) offer(command.names[0], command.summary);
  }
  const Syntax::Argument* value = at.awaited != nullptr ? at.awaited : NextPositional(at);
  if (value == nullptr) return answer;
  if (value->kind == "DIR") return "folders\n";
  if (value->kind == "FILE" || value->kind == "PATH") return "files\n";
  if (value->split_at_commas) kept = std::max(kept, typed.rfind(',') + 1);
  for (const std::string& word : value->kind == "ID" ? ItemIds(at.root) : value->choices)
    offer(word, "");
  return answer;
}

// Stdin has the words after the program's name, each ended by NUL. The last is being typed.
Result Complete(const CompleteArguments& arguments) {
  std::string input;
  while (ReadSome(STDIN_FILENO, input) > 0) {
  }
  std::vector<std::string> words = absl::StrSplit(input, '\0');
  words.pop_back();
  if (words.empty())
    return absl::InvalidArgumentError("this serves the scripts of `platy completions`");
  const Syntax program = arguments.program->Describe();
  Position at = {&program};
  for (size_t i = 0; i + 1 < words.size(); ++i) Advance(at, words[i]);
  Print(Answer(at, words.back()));
  return kDone;
}

Result PrintScript(const ScriptArguments& arguments) {
  Print(ShellFiles().at("platy." + arguments.shell));
  return kDone;
}

}  // namespace

void AddCompletionCommands(const Command& platy) {
  const Command script =
      platy.Add("completions", "Print the script with which a shell completes these commands",
                "An installed Platy needs none of this. Otherwise, for bash or zsh:\n"
                "source <(platy completions bash)");
  script.Value("shell", &script.Runs(PrintScript).shell, "The shell")
      .Required()
      .OneOf({"bash", "zsh", "fish"});
  platy.Add("complete-words", "").Runs(Complete).program = platy;
}

}  // namespace platy::cli
