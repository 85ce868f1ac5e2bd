#include <re2/re2.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/init_command.h"
#include "cli/output.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/item_file.h"
#include "platy/v1/backlog.pb.h"

namespace platy::cli {
namespace {

struct AddArguments : Arguments {
  std::string title, file, goal, contract, priority, type, area, epic, id, gate;
  std::vector<std::string> after, surfaces, acceptance, verify;
};

absl::StatusOr<std::string> ReadInput() {
  std::string bytes;
  while (bytes.size() <= kMaxProjectFileBytes && ReadSome(STDIN_FILENO, bytes) > 0) continue;
  return bytes;
}

// The file is kept until the item is written, so that nothing that was typed is lost.
absl::StatusOr<std::string> AskEditor(const std::string& path) {
  const std::string editor = Or(GetEnv("VISUAL"), GetEnv("EDITOR"));
  if (editor.empty())
    return absl::InvalidArgumentError("give a title, `-` for stdin or --file, or set EDITOR");
  if (!Exists(path)) RETURN_IF_ERROR(WriteFile(path, "# \n"));
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({{"sh", "-c", editor + R"( "$1")", "sh", path}},
                                          {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}));
  if (WaitForExit(pid) != 0)
    return absl::FailedPreconditionError("the editor failed, so nothing was added");
  return ReadFile(path, kMaxProjectFileBytes);
}

// The lines of the front matter that a new item has no key for.
std::string OtherKeysIn(const std::string& text, bool id_is_used) {
  static constexpr LazyRE2 kFrontMatter = {R"((?s)^\s*---[ \t]*\n(.*?)\n---)"};
  static constexpr LazyRE2 kKey = {R"(^["']?(\w[^:"']*))"};
  static constexpr LazyRE2 kOwnKey = {
      "(?i)(uid|title|priority|type|area|epic|depends_on|owned_surfaces|external_refs|verify|"
      "execution_path|planning_gate|agent|worker_labels) *"};
  std::string front, key, lines;
  RE2::PartialMatch(text, *kFrontMatter, &front);
  for (const absl::string_view line : absl::StrSplit(front, '\n', absl::SkipWhitespace())) {
    RE2::PartialMatch(std::string(line), *kKey, &key);
    if (!key.empty() && !RE2::FullMatch(key, *kOwnKey) && (key != "id" || !id_is_used))
      absl::StrAppend(&lines, line, "\n");
  }
  return lines;
}

// Takes an item's text, with or without front matter. `name` is for messages.
absl::StatusOr<v1::NewItem> ItemFromText(const std::string& name, const std::string& bytes) {
  v1::Item parsed = ParseItem("NEW.md", bytes);
  for (const std::string& problem : parsed.problems()) {
    // The coordinator gives it an id, and takes the first line if there is no title.
    if (absl::StrContains(problem, ": title is missing") || absl::StrContains(problem, ": id is "))
      continue;
    return absl::InvalidArgumentError(absl::StrCat(name, absl::StripPrefix(problem, "NEW.md")));
  }
  if (parsed.title().empty() && parsed.body().find_first_not_of("# \n") == std::string::npos)
    return absl::InvalidArgumentError(name + " is empty, so nothing was added");
  if (!parsed.agent().empty() || !parsed.worker_labels().empty())
    return absl::InvalidArgumentError(
        name + " names an agent or labels; copy it into the items' folder instead");
  v1::NewItem item;
  item.set_title(parsed.title());
  if (IsNumberedId(parsed.id())) item.set_id(parsed.id());
  const std::string others = OtherKeysIn(DecodeText(bytes).value_or(""), !item.id().empty());
  item.set_body(others.empty() ? parsed.body()
                               : absl::StrCat(Or(parsed.body(), ""),
                                              "\n\n## Other fields\n\n```yaml\n", others, "```"));
  item.set_priority(parsed.priority());
  item.set_type_word(Or(parsed.type_word(), Spell(parsed.type())));
  item.set_area(parsed.area());
  item.set_epic(parsed.epic());
  item.set_execution_path(parsed.execution_path());
  item.set_planning_gate(parsed.planning_gate());
  *item.mutable_depends_on() = parsed.depends_on();
  *item.mutable_owned_surfaces() = parsed.owned_surfaces();
  *item.mutable_external_refs() = parsed.external_refs();
  *item.mutable_verify() = parsed.verify();
  return item;
}

absl::StatusOr<v1::NewItem> GivenText(const AddArguments& flags, const std::string& draft_path) {
  const bool is_piped = flags.title == "-" || flags.file == "-";
  if (!is_piped && flags.file.empty() && !(flags.title + flags.goal).empty()) return v1::NewItem();
  ASSIGN_OR_RETURN(const std::string bytes, is_piped ? ReadInput()
                                            : flags.file.empty()
                                                ? AskEditor(draft_path)
                                                : ReadFile(flags.file, kMaxProjectFileBytes));
  return ItemFromText(is_piped ? "the input" : Or(flags.file, draft_path), bytes);
}

Result Add(const AddArguments& flags) {
  v1::CreateBacklogItemsRequest request;
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  const std::string draft_path = layout.state_dir() + "/new-item.md";
  ASSIGN_OR_RETURN(*request.add_items(), GivenText(flags, draft_path));
  v1::NewItem& item = *request.mutable_items(0);
  if (!flags.title.empty() && flags.title != "-") item.set_title(CleanUtf8(flags.title));
  item.set_goal(CleanUtf8(flags.goal));
  item.set_implementation_contract(CleanUtf8(flags.contract));
  item.set_area(Or(CleanUtf8(flags.area), Or(item.area(), kGeneral)));
  item.set_epic(Or(CleanUtf8(flags.epic), item.epic()));
  item.set_type_word(Or(CleanUtf8(flags.type), item.type_word()));
  item.set_id(Or(CleanUtf8(flags.id), item.id()));
  for (const std::string& id : flags.after) item.add_depends_on(CleanUtf8(id));
  for (const std::string& path : flags.surfaces) item.add_owned_surfaces(CleanUtf8(path));
  for (const std::string& criterion : flags.acceptance) item.add_acceptance(CleanUtf8(criterion));
  ASSIGN_OR_RETURN(const auto priority, EnumFlag<v1::Priority>("--priority", flags.priority));
  ASSIGN_OR_RETURN(const auto gate, EnumFlag<v1::PlanningGate>("--gate", flags.gate));
  if (!flags.priority.empty()) item.set_priority(priority);
  if (!flags.gate.empty()) item.set_planning_gate(gate);
  for (const std::string& command : flags.verify) item.add_verify(CleanUtf8(command));

  ASSIGN_OR_RETURN(const auto response, Ask<v1::CreateBacklogItemsResponse>(flags.root, request));
  if ((flags.title + flags.file + flags.goal).empty()) RETURN_IF_ERROR(RemoveTree(draft_path));
  const auto& created = response.items(0);
  if (flags.json) return PrintJson(created);
  Print(absl::StrCat(created.item_id(), "  ",
                     absl::StripPrefix(created.path(), response.root() + "/"), "\n"));
  return kDone;
}

}  // namespace

void AddBacklogCommands(const Command& platy) {
  AddInitCommand(platy);
  const Command add = platy.Add(
      "add", "Add an item to the backlog",
      "Example: platy add \"Parse dates\" --accept \"ISO 8601 dates are read\"\n"
      "Without a title it opens $EDITOR. To add each line of a checklist, use `platy import`.");
  AddArguments& item = add.Runs(Add);
  add.Value("title", &item.title, "What to do, in a line; or - to read the item from stdin");
  add.Value("--file", &item.file, "Read the item from a Markdown file").Named("FILE");
  add.Value("--goal", &item.goal, "What it is for. Default: the title");
  add.Value("--contract", &item.contract, "How it must be built");
  add.Value("--accept", &item.acceptance, "An acceptance criterion; repeatable");
  add.Value("--verify", &item.verify, "A command that must pass for this item; repeatable");
  add.Value("--after,--depends-on", &item.after, "An item that must close first; repeatable")
      .SplitAtCommas()
      .Named("ID");
  add.Value("--surface", &item.surfaces,
            "A file or folder that it may change; repeatable. Default: any")
      .Named("PATH");
  add.Value("--priority", &item.priority, "P0 to P4, or high, medium or low. Default: P1");
  add.Value("--type", &item.type, "Any word. Default: feature");
  add.Value("--area", &item.area, "Default: general");
  add.Value("--epic", &item.epic, "Default: general");
  add.Value("--gate", &item.gate, "none, task_plan or approved_task_plan");
  add.Value("--id", &item.id, "Default: the next free one");
  add.JsonFlag(item);
}

}  // namespace platy::cli
