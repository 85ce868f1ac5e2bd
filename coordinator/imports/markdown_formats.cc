// spec-kit, Kiro and plain checklists.
#include <re2/re2.h>

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/imports/entry.h"
#include "coordinator/milestones/outline.h"

namespace platy::imports {
namespace {

constexpr size_t kLongestTitle = 100;
constexpr size_t kMostIntroBytes = 4000;

// A checkbox, with all that stands indented below it.
struct Box {
  int line = 0;
  char mark = ' ';
  bool is_starred = false;
  std::string label, details;
  // The index of the box in which it is nested, or -1.
  int outer = -1;
  // The headings above it from the outermost on, each with the text that opens its section.
  std::vector<std::pair<std::string, std::string>> headings;
  // Counts the headings of the first two levels.
  int section = 0;
};

std::vector<Box> BoxesIn(const milestones::Document& document) {
  static constexpr LazyRE2 kBox = {
      R"((\s*)(?:[-*+]|\d{1,9}[.)]|#{1,6})\s*\[([^P]?)\](\\?\*)?(?:\s+|$)(.*))"};
  static constexpr LazyRE2 kHeading = {R"((#{1,6})\s+(.*))"};
  const std::vector<bool> is_prose = milestones::ReadOutline(document).is_prose;
  std::vector<Box> boxes;
  // The boxes that are open, each with its indent; and the headings, by level.
  std::vector<std::pair<size_t, int>> open;
  std::map<size_t, std::pair<std::string, std::string>> headings;
  int section = 0;
  bool after_box = false;
  for (int i = document.body_start(); i < std::ssize(document.lines()); ++i) {
    const std::string line =
        absl::StrReplaceAll(document.lines()[i], {{"\t", "    "}, {"\u00a0", " "}});
    const size_t indent = line.find_first_not_of(' ');
    std::string space, mark, star, rest;
    const bool is_box = is_prose[i] && RE2::FullMatch(line, *kBox, &space, &mark, &star, &rest);
    const bool is_heading = !is_box && is_prose[i] && RE2::FullMatch(line, *kHeading, &mark, &rest);
    // A line straight below a box goes on with it, even without an indent.
    const bool goes_on = !is_box && !is_heading && std::exchange(after_box, false) && indent == 0 &&
                         line[0] != '-' && line[0] != '*';
    while (!open.empty() && indent != line.npos && !goes_on && indent <= open.back().first)
      open.pop_back();
    if (is_box) {
      Box box = {.line = i + 1,
                 .mark = mark.empty() ? ' ' : mark[0],
                 .is_starred = !star.empty(),
                 .label = Or(rest, ""),
                 .outer = open.empty() ? -1 : open.back().second,
                 .section = section};
      for (const auto& [level, heading] : headings) box.headings.push_back(heading);
      open.emplace_back(indent, static_cast<int>(boxes.size()));
      boxes.push_back(std::move(box));
      after_box = true;
    } else if (is_heading) {
      headings.erase(headings.lower_bound(mark.size()), headings.end());
      headings[mark.size()].first = OneLine(rest, kLongestTitle);
      section += mark.size() <= 2 ? 1 : 0;
    } else if (!open.empty()) {
      absl::StrAppend(&boxes[open.back().second].details,
                      line.substr(std::min({indent, open.back().first + 2, line.size()})), "\n");
    } else if (!headings.empty() &&
               (boxes.empty() || boxes.back().headings.empty() ||
                boxes.back().headings.back().first != headings.rbegin()->second.first)) {
      std::string& intro = headings.rbegin()->second.second;
      if (intro.size() + line.size() < kMostIntroBytes) absl::StrAppend(&intro, line, "\n");
    }
  }
  return boxes;
}

Entry EntryOfBox(const SourceFile& file, const Box& box, const std::string& key,
                 const std::string& label) {
  Entry entry = {.key = key,
                 .place = absl::StrCat(file.name, ":", box.line),
                 .title = OneLine(label, kLongestTitle)};
  entry.text = Or(absl::StrCat(entry.title == label ? "" : label, "\n\n", box.details), "");
  for (const auto& [heading, intro] : box.headings) {
    absl::StrAppend(&entry.text, "\n\n## Under: ", heading, "\n\n", Or(intro, ""));
    if (const Status status = StatusNamed(heading);
        status == Status::kDeferred || status == Status::kDropped)
      entry.status = status;
  }
  if (absl::StrContains("xXvV", box.mark)) entry.status = Status::kDone;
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

Source ReadSpecKit(const SourceFile& file, const std::vector<Box>& boxes, const std::string& text) {
  static constexpr LazyRE2 kPriority = {R"(Priority: (P\d))"};
  static constexpr LazyRE2 kBlocks = {R"((T\d{3,}) blocks (T\d{3,}))"};
  static constexpr LazyRE2 kDepends = {R"(depends on (T\d{3,}))"};
  Source source = {.format = "spec-kit"};
  Stages stages;
  std::map<std::string, size_t> tasks;
  std::vector<std::pair<std::string, std::string>> blocks;
  for (const Box& box : boxes) {
    std::string id, parallel, label, word;
    if (!RE2::FullMatch(box.label, *kSpecKitTask, &id, &parallel, &label)) {
      if (box.outer >= 0 && !tasks.empty())
        absl::StrAppend(&source.entries[tasks.rbegin()->second].text, "\n\n- ", box.label, "\n",
                        box.details);
      else
        source.entries.push_back(NoTask(file, box));
      continue;
    }
    Entry entry = EntryOfBox(file, box, id, label);
    entry.stage = stages.Next(!parallel.empty(), box.section);
    for (const auto& heading : box.headings) {
      if (RE2::PartialMatch(heading.first, *kPriority, &word)) entry.priority = PriorityNamed(word);
    }
    if (RE2::PartialMatch(label, *kDepends, &word)) blocks.emplace_back(word, id);
    tasks.emplace(id, source.entries.size());
    source.entries.push_back(std::move(entry));
  }
  std::string first, second;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, *kBlocks, &first, &second);)
    blocks.emplace_back(first, second);
  // Between stages the order has decided already, also where the prose contradicts it.
  for (const auto& [blocker, blocked] : blocks) {
    if (!tasks.contains(blocker) || !tasks.contains(blocked)) continue;
    Entry& entry = source.entries[tasks[blocked]];
    if (source.entries[tasks[blocker]].stage == entry.stage) entry.after.push_back(blocker);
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
  Source source = {.format = "kiro"};
  Stages stages;
  for (const Box& box : boxes) {
    std::string number, star, parallel, label;
    if (!RE2::FullMatch(box.label, *kKiroTask, &number, &star, &parallel, &label)) {
      if (box.outer >= 0)
        absl::StrAppend(&source.entries.back().text, "\n\n- ", box.label, "\n", box.details);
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
    if (box.mark == '-' || box.mark == '~' || absl::StartsWith(box.label, "~~"))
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
  const std::vector<Box> boxes = BoxesIn(document);
  if (boxes.empty())
    return absl::InvalidArgumentError(file.name +
                                      " has no checkbox such as `- [ ] Fix the login`; to make one "
                                      "item of it, use `platy add --file`");
  const auto is_common = [&](const LazyRE2& task) {
    return 3 * absl::c_count_if(boxes,
                                [&](const Box& box) { return RE2::FullMatch(box.label, *task); }) >
           std::ssize(boxes);
  };
  if (is_common(kSpecKitTask)) return ReadSpecKit(file, boxes, text);
  const bool is_spec = absl::StrContains(file.path, "/.kiro/") || BaseName(file.path) == "tasks.md";
  return is_spec && is_common(kKiroTask) ? ReadKiro(file, boxes, text) : ReadChecklist(file, boxes);
}

}  // namespace platy::imports
