// Items, epics, plans and platy.yaml. The first byte of an input says which it is: i, e, p or c.
// Words: coordinator/backlog/*.cc
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/item_edit.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"
#include "tests/fuzz/fuzzer.h"

namespace platy {
namespace {

constexpr char kItemPath[] = "items/A-001.md";

void RequireLocated(const Strings& problems, const std::string& path) {
  for (const std::string& problem : problems) {
    Require(absl::StartsWith(problem, path + ":") && absl::ascii_isdigit(problem[path.size() + 1]));
    Require(CleanUtf8(problem) == problem);
  }
}

// Text that is not UTF-8 would make a whole response unreadable.
template <typename Message>
void RequireSendable(const Message& message) {
  Require(Message().ParseFromString(message.SerializeAsString()));
}

void ReadItem(const std::string& bytes) {
  const v1::Item item = ParseItem(kItemPath, bytes);
  RequireLocated(item.problems(), kItemPath);
  RequireSendable(item);
  absl::StatusOr<ItemEditor> editor = ItemEditor::Open(bytes);
  if (editor.ok()) {
    Require(editor->bytes() == bytes);
    editor->SetKey("title", "title: New\n");
    editor->SetSection("Notes", "");
    editor->SetSection("Goal", "New");
  }
  if (!item.problems().empty()) return;

  const v1::Item rewritten = ParseItem(kItemPath, FormatItem(item));
  Require(rewritten.problems().empty());
  Require(FormatKeys(rewritten) == FormatKeys(item) && rewritten.body() == item.body());
  const std::string windows =
      "\xEF\xBB\xBF" + absl::StrReplaceAll(*DecodeText(bytes), {{"\n", "\r\n"}});
  Require(ParseItem(kItemPath, windows).SerializeAsString() == item.SerializeAsString());
}

}  // namespace

void Fuzz(absl::string_view input) {
  if (input.empty()) return;
  const std::string bytes(input.substr(1));
  if (input[0] == 'i') {
    ReadItem(bytes);
  } else if (input[0] == 'e') {
    const v1::Epic epic = ParseEpic("epics/web.md", bytes);
    RequireLocated(epic.problems(), epic.path());
    RequireSendable(epic);
  } else if (input[0] == 'p') {
    const v1::Plan plan = ParsePlan("plans/A-001.yaml", bytes);
    RequireLocated(plan.problems(), plan.path());
    RequireSendable(plan);
    Require(!plan.problems().empty() || !plan.tasks().empty());
  } else if (input[0] == 'c') {
    const Config config = ParseConfig(bytes);
    RequireLocated(config.problems, "platy.yaml");
    RequireLocated(config.run_problems, "platy.yaml");
    RequireSendable(config.run);
    for (const auto& [name, agent] : config.agents) Require(!agent.command().empty());
  }
}

}  // namespace platy
