// Backlog.md: one Markdown file for each task.
#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/sections.h"
#include "coordinator/backlog/yaml_fields.h"
#include "coordinator/imports/entry.h"

namespace platy::imports {
namespace {

constexpr int kDeepestFolder = 8;

// References may keep a prefix that the project has since changed, so only the number counts.
std::string NumberIn(const std::string& id) {
  static constexpr LazyRE2 kNumbered = {R"([A-Za-z]*-?0*(\d[\d.]*\d|\d)(?:[ -].*)?)"};
  std::string number;
  return RE2::FullMatch(id, *kNumbered, &number) ? number : absl::AsciiStrToLower(id);
}

// `done` is the project's own word for finished work, or "".
void ReadFrontMatter(Fields& front, const std::string& done, Entry& entry) {
  if (const auto id = front.Text("id")) entry.key = NumberIn(*id);
  entry.title = Or(front.Text("title").value_or(""), entry.title);
  const std::string status = front.Text("status").value_or("");
  entry.status = !done.empty() && status == done ? Status::kDone : StatusNamed(status);
  if (front.IsText("description"))
    entry.text.insert(0, front.Text("description").value_or("") + "\n\n");
  entry.priority = PriorityNamed(front.Text("priority").value_or(""));
  entry.type = front.Text("type").value_or("");
  entry.parent =
      NumberIn(Or(front.Text("parent_task_id").value_or(""), front.Text("parent").value_or("")));
  for (const std::string& id : front.Ids("dependencies")) entry.after.push_back(NumberIn(id));
  for (const char* key : {"references", "documentation"}) {
    for (const std::string& reference : front.List(key))
      absl::StrAppend(&entry.text, "\n\nSee ", reference);
  }
}

// The last of the project's statuses, if none of them is a known word for finished work.
std::string OwnWordForDone(const SourceFile& folder) {
  Strings problems;
  const std::string yaml = ReadText({"", DirName(folder.path) + "/config.yml"}).value_or("");
  std::optional<Fields> config = Fields::Parse(yaml, {"", &problems});
  std::string last;
  for (const std::string& status : config ? config->List("statuses") : Strings()) {
    if (StatusNamed(status) == Status::kDone) return "";
    last = status;
  }
  static constexpr LazyRE2 kUnfinished = {
      "(?i)block|wait|review|test|progress|doing|to.?do|backlog|ready"};
  return RE2::PartialMatch(last, *kUnfinished) ? "" : last;
}

Entry ReadTask(const SourceFile& file, const std::string& done) {
  static constexpr LazyRE2 kFrontMatter = {R"((?s)\s*---[ \t]*(\n.*?)\n---[ \t]*(\n.*)?)"};
  static constexpr LazyRE2 kStatusInText = {R"((?im)^\W*status\W*:\W*([\w ']+))"};
  static constexpr LazyRE2 kMarker = {R"(<!-- [A-Z:_]+:(BEGIN|END) -->\n?)"};
  // The tool itself writes `assignee: @name`, which is no YAML.
  static constexpr LazyRE2 kPerson = {R"((?m)^((?:assignee|reporter):|\s+-) +\[?@.*$)"};
  const std::string name = BaseName(file.path), stem = name.substr(0, name.rfind('.'));
  Entry entry = {.key = NumberIn(stem), .place = file.name + ":1"};
  Strings problems;
  const absl::StatusOr<std::string> text = ReadText(file);
  std::string yaml, status;
  if (!text.ok()) {
    problems.Add(MessageOf(text.status()));
  } else if (!RE2::FullMatch(*text, *kFrontMatter, &yaml, &entry.text)) {
    entry.text = *text;
    if (RE2::PartialMatch(*text, *kStatusInText, &status)) entry.status = StatusNamed(status);
  }
  RE2::GlobalReplace(&entry.text, *kMarker, "");
  RE2::GlobalReplace(&yaml, *kPerson, "\\1");
  const size_t dash = stem.find(" - ");
  entry.title = Or(FirstHeading(entry.text), dash == stem.npos ? stem : stem.substr(dash + 3));
  if (!yaml.empty()) {
    if (std::optional<Fields> front = Fields::Parse(yaml, {file.name, &problems}))
      ReadFrontMatter(*front, done, entry);
  }
  absl::StrAppend(&entry.text, "\n\nThis task is `", file.name, "`.");
  if (!problems.empty() && entry.status == Status::kOpen) {
    entry.status = Status::kBroken;
    entry.problem = problems[0];
  }
  return entry;
}

// In the folder of finished or archived tasks, each has that `status` whatever it says.
void ReadFolder(const SourceFile& folder, std::optional<Status> status, const std::string& done,
                int depth, Source& source) {
  for (const std::string& name : ListDir(folder.path)) {
    const SourceFile file = {absl::StrCat(folder.name, "/", CleanUtf8(name)),
                             absl::StrCat(folder.path, "/", name)};
    if (name[0] == '.' || absl::EqualsIgnoreCase(name, "readme.md")) continue;
    if (IsDir(file.path) && depth < kDeepestFolder)
      ReadFolder(file, status, done, depth + 1, source);
    if (!absl::EndsWithIgnoreCase(name, ".md")) continue;
    Entry& entry = source.entries.emplace_back(ReadTask(file, done));
    if (status && entry.status != Status::kDone) entry.status = *status;
  }
}

std::vector<std::pair<size_t, std::string>> NumbersOf(const std::string& key) {
  std::vector<std::pair<size_t, std::string>> numbers;
  for (const absl::string_view part : absl::StrSplit(key, '.'))
    numbers.emplace_back(part.size(), part);
  return numbers;
}

}  // namespace

absl::StatusOr<Source> ReadBacklogMd(const SourceFile& folder) {
  Source source = {.format = "backlog-md"};
  ReadFolder(folder, std::nullopt, OwnWordForDone(folder), 0, source);
  std::stable_sort(
      source.entries.begin(), source.entries.end(),
      [](const Entry& a, const Entry& b) { return NumbersOf(a.key) < NumbersOf(b.key); });
  for (const auto& [below, status] :
       {std::pair("/completed", Status::kDone), {"/archive/tasks", Status::kDropped}})
    ReadFolder({DirName(folder.name) + below, DirName(folder.path) + below}, status, "", 0, source);
  return source;
}

}  // namespace platy::imports
