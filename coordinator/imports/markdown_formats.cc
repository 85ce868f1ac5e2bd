// spec-kit, Kiro and plain checklists.
#include <re2/re2.h>

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/imports/checkboxes.h"
#include "coordinator/imports/entry.h"

namespace platy::imports {
namespace {

constexpr size_t kLongestTitle = 100;

Entry EntryOfBox(const SourceFile& file, const Box& box, const std::string& key,
                 const std::string& label) {
  Entry entry = {.key = key,
                 .place = absl::StrCat(file.name, ":", box.line),
                 .title = OneLine(label, kLongestTitle)};
  entry.text = Or(absl::StrCat(entry.title == label ? "" : label, "\n\n", box.details), "");
  // Other words, such as "Draft" or "Cancelled", may also be the name of a feature.
  static constexpr LazyRE2 kPutOff = {
      R"((?i)^(deferred|postponed|later|someday|icebox)\s*($|\(|:|- ))"};
  for (const auto& group : box.groups) {
    absl::StrAppend(&entry.text, "\n\n## Under: ", group->title, "\n\n", Or(group->text, ""));
    const Status status = group->is_heading ? StatusNamed(group->title) : Status::kOpen;
    if (status == Status::kDeferred || status == Status::kDropped) entry.status = status;
    if (RE2::PartialMatch(group->title, *kPutOff)) entry.status = Status::kDeferred;
  }
  if (box.is_ticked()) entry.status = Status::kDone;
  if (box.is_starred && entry.status == Status::kOpen) entry.status = Status::kOptional;
  if (entry.title.empty() && entry.status == Status::kOpen) {
    entry.status = Status::kBroken;
    entry.problem = "it has no text";
  }
  return entry;
}

Entry NoTask(const SourceFile& file, const Box& box) {
  Entry entry = EntryOfBox(file, box, "", box.label);
  if (entry.status != Status::kDone) entry.status = Status::kBroken;
  entry.problem = "this checkbox has no task's number";
  return entry;
}

// Tasks follow one another, but for neighbours in one section that are both marked parallel.
class Stages {
 public:
  int Next(bool is_parallel, int section) {
    const bool same_section = std::exchange(section_, section) == section;
    const bool was_parallel = std::exchange(was_parallel_, is_parallel);
    return is_parallel && was_parallel && same_section ? stage_ : ++stage_;
  }

 private:
  int stage_ = 0, section_ = -1;
  bool was_parallel_ = false;
};

constexpr LazyRE2 kSpecKitTask = {R"(\**(T\d{3,}[a-z]?)\**:?\s+(\[P\]\s*)?(.*))"};
constexpr LazyRE2 kKiroTask = {R"(\**(\d+(?:\.\d+)*)\.?(\\?\*)?\s+(\(P\)\s*)?(.*))"};

// A box without a number of its own is a step of the task above it.
void AddStep(const Box& box, Entry& task) {
  absl::StrAppend(&task.text, "\n\n- [", box.mark, "] ", box.label, "\n", box.details);
}

// The tasks that a text such as "T001, T003-T005" names.
std::vector<std::string> TasksIn(const std::string& list,
                                 const std::map<std::string, size_t>& tasks) {
  static constexpr LazyRE2 kRange = {R"((T\d{3,})(?:\s*[-–]\s*(T\d{3,}))?)"};
  std::vector<std::string> ids;
  std::string first, last;
  for (re2::StringPiece rest(list); RE2::FindAndConsume(&rest, *kRange, &first, &last);) {
    for (auto task = tasks.lower_bound(first);
         task != tasks.end() && task->first <= Or(last, first); ++task)
      ids.push_back(task->first);
  }
  return ids;
}

Source ReadSpecKit(const SourceFile& file, const std::vector<Box>& boxes, const std::string& text) {
  static constexpr LazyRE2 kPriority = {R"(Priority: (P\d))"};
  const std::string list = R"((T\d{3,}(?:(?:\s*[-–,]\s*|,? and )T\d{3,})*))";
  const RE2 blocking(list + " blocks? " + list);
  const RE2 depending("depends on " + list);
  Source source = {.format = "spec-kit", .numbers_by_place = true};
  Stages stages;
  std::map<std::string, size_t> tasks;
  std::vector<std::pair<std::string, std::string>> blocks;
  for (const Box& box : boxes) {
    std::string id, parallel, label, word;
    if (!RE2::FullMatch(box.label, *kSpecKitTask, &id, &parallel, &label)) {
      if (box.outer >= 0)
        AddStep(box, source.entries.back());
      else
        source.entries.push_back(NoTask(file, box));
      continue;
    }
    Entry entry = EntryOfBox(file, box, id, label);
    entry.stage = stages.Next(!parallel.empty(), box.section);
    for (const auto& group : box.groups) {
      if (RE2::PartialMatch(group->title, *kPriority, &word)) entry.priority = PriorityNamed(word);
    }
    if (RE2::PartialMatch(label, depending, &word)) blocks.emplace_back(word, id);
    tasks.emplace(id, source.entries.size());
    source.entries.push_back(std::move(entry));
  }
  std::string first, second;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, blocking, &first, &second);)
    blocks.emplace_back(first, second);
  // Between stages the order has decided already, also where the prose contradicts it.
  for (const auto& [blockers, all_blocked] : blocks) {
    for (const std::string& blocked : TasksIn(all_blocked, tasks)) {
      Entry& entry = source.entries[tasks[blocked]];
      for (const std::string& blocker : TasksIn(blockers, tasks)) {
        if (source.entries[tasks[blocker]].stage == entry.stage) entry.after.push_back(blocker);
      }
    }
  }
  return source;
}

// A task that the waves leave out is a checkpoint: it follows all that stands before it.
void FollowWaves(const std::vector<std::vector<std::string>>& waves, std::vector<Entry>& entries) {
  std::map<std::string, int> stages;
  for (int i = 0; i < std::ssize(waves); ++i) {
    for (const std::string& key : waves[i]) stages[key] = i + 1;
  }
  std::vector<std::string> before;
  for (size_t i = 0; i < entries.size(); ++i) {
    Entry& entry = entries[i];
    entry.stage = stages[stages[entry.key] != 0 ? entry.key : entry.parent];
    const bool is_parent = i + 1 < entries.size() && entries[i + 1].parent == entry.key;
    if (is_parent || entry.status != Status::kOpen) continue;
    if (entry.stage == 0) entry.after = std::exchange(before, {});
    before.push_back(entry.key);
  }
}

Source ReadKiro(const SourceFile& file, const std::vector<Box>& boxes, const std::string& text) {
  static constexpr LazyRE2 kWaves = {R"((?s)```\w*\s*(\{\s*"waves".*?)```)"};
  Source source = {.format = "kiro", .numbers_by_place = true};
  Stages stages;
  for (const Box& box : boxes) {
    std::string number, star, parallel, label;
    if (!RE2::FullMatch(box.label, *kKiroTask, &number, &star, &parallel, &label)) {
      if (box.outer >= 0)
        AddStep(box, source.entries.back());
      else
        source.entries.push_back(NoTask(file, box));
      continue;
    }
    Entry entry = EntryOfBox(file, box, number, label);
    if (!star.empty() && entry.status == Status::kOpen) entry.status = Status::kOptional;
    if (const size_t dot = number.rfind('.'); dot != number.npos)
      entry.parent = number.substr(0, dot);
    entry.stage = stages.Next(!parallel.empty() || absl::EndsWith(label, "(P)"), box.section);
    source.entries.push_back(std::move(entry));
  }
  // A task is no more than its subtasks, so it is done when they are.
  std::map<std::string, bool> has_open_child;
  for (const Entry& entry : source.entries)
    has_open_child[entry.parent] |= entry.status != Status::kDone;
  for (Entry& entry : source.entries) {
    const auto children = has_open_child.find(entry.key);
    if (!entry.key.empty() && children != has_open_child.end() && !children->second)
      entry.status = Status::kDone;
  }
  if (std::string json; RE2::PartialMatch(text, *kWaves, &json) && !WavesIn(json).empty())
    FollowWaves(WavesIn(json), source.entries);
  return source;
}

Source ReadChecklist(const SourceFile& file, const std::vector<Box>& boxes) {
  constexpr size_t kKeyDigits = 10;
  Source source = {.format = "checklist"};
  std::map<std::string, int> seen;
  for (const Box& box : boxes) {
    // A line has no id, so its words and those of the lines around it stand for one.
    const std::string parent = box.outer < 0 ? "" : source.entries[box.outer].key;
    const std::string hash =
        git::HashBlob(parent + OneLine(box.label, box.label.size())).substr(0, kKeyDigits);
    const int count = ++seen[hash];
    Entry entry =
        EntryOfBox(file, box, count == 1 ? hash : absl::StrCat(hash, "-", count), box.label);
    if (box.mark == "-" || box.mark == "~" || absl::StartsWith(box.label, "~~"))
      entry.status = Status::kDropped;
    entry.parent = parent;
    source.entries.push_back(std::move(entry));
  }
  return source;
}

}  // namespace

absl::StatusOr<Source> ReadMarkdownTasks(const SourceFile& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file));
  ASSIGN_OR_RETURN(const milestones::Document document,
                   milestones::Document::Parse(file.name, text));
  const Checkboxes found = FindCheckboxes(document);
  const std::vector<Box>& boxes = found.boxes;
  if (boxes.empty())
    return absl::InvalidArgumentError(file.name +
                                      " has no checkbox such as `- [ ] Fix the login`; to make one "
                                      "item of it, use `platy add --file`");
  const auto is_common = [&](const LazyRE2& task) {
    return 3 * absl::c_count_if(boxes,
                                [&](const Box& box) { return RE2::FullMatch(box.label, *task); }) >
           std::ssize(boxes);
  };
  const bool is_spec = absl::StrContains(file.path, "/.kiro/") || BaseName(file.path) == "tasks.md";
  Source source = is_common(kSpecKitTask)           ? ReadSpecKit(file, boxes, text)
                  : is_spec && is_common(kKiroTask) ? ReadKiro(file, boxes, text)
                                                    : ReadChecklist(file, boxes);
  source.context = found.context;
  return source;
}

}  // namespace platy::imports
