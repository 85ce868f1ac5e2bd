#include "coordinator/milestones/board.h"

#include <re2/re2.h>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"

namespace platy::milestones {
namespace {

const LazyRE2 kLeadingId = {R"([*_`\[]*([A-Z]+-\d+)\b[*_`\]]*\s*[:.-]?[*_]*\s*(.*))"};

std::vector<std::string> IdsIn(const std::string& text) {
  static const LazyRE2 kId = {R"(\b([A-Za-z]+-\d+)\b)"};
  std::vector<std::string> ids;
  std::string id;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, *kId, &id);) {
    ids.push_back(absl::AsciiStrToUpper(id));
  }
  return ids;
}

// `owner` is the item that the box's task stands for, if there is one.
Entry Judge(const Box& box, const Backlog& backlog, const BacklogItem* owner) {
  static const LazyRE2 kTrailingId = {R"(.*\(([A-Z]+-\d+)\))"};
  Entry entry = {box, box.mark};
  for (const RE2* pattern : {kLeadingId.get(), kTrailingId.get()}) {
    std::string id;
    if (RE2::FullMatch(box.text, *pattern, &id) && backlog.Find(id) != nullptr)
      entry.item = backlog.Find(id);
  }
  for (const std::string& id : IdsIn(box.text)) {
    const BacklogItem* item = backlog.Find(id);
    if (item != nullptr && !item->closed()) entry.open_items.push_back(id);
  }
  // A criterion that was added after the import is no part of what the item has delivered.
  const bool accepted = owner != nullptr && owner->closed() &&
                        absl::StrContains(owner->file->body() + "\n",
                                          absl::StrCat("\n- ", OneLine(box.text, 4000), "\n"));
  if (!entry.open_items.empty()) {
    if (entry.done()) entry.state = Mark::kPending;
  } else if (entry.item != nullptr || accepted) {
    entry.state = Mark::kCompleted;
  }
  return entry;
}

void ReadDetails(const Document& document, const Outline& outline, Task& task) {
  static const LazyRE2 kLabelled = {
      R"((?i)[\s>*+_-]*(status|dependencies|depends on|acceptance criteria)[*_]*:[*_]*(.*))"};
  auto criterion = task.criteria.begin();
  // The margin of the Dependencies line, while the ids may go on in a list below it.
  size_t list_margin = std::string::npos;
  for (int i = task.entry.box.line + 1; i < task.entry.box.end; ++i) {
    const std::string& line = document.lines()[i];
    const size_t margin = line.find_first_not_of(" \t");
    std::string label, value;
    if (margin <= list_margin) list_margin = std::string::npos;
    if (criterion != task.criteria.end() && criterion->box.line == i) {
      ++criterion;
    } else if (outline.is_prose[i] && RE2::FullMatch(line, *kLabelled, &label, &value)) {
      if (!absl::StartsWithIgnoreCase(label, "depend")) continue;
      absl::c_move(IdsIn(value), std::back_inserter(task.dependencies));
      list_margin = margin;
    } else if (list_margin != std::string::npos) {
      absl::c_move(IdsIn(line), std::back_inserter(task.dependencies));
    } else {
      absl::StrAppend(&task.description, line, "\n");
    }
  }
  absl::StripAsciiWhitespace(&task.description);
}

}  // namespace

bool Task::finished() const {
  return entry.done() && absl::c_all_of(criteria, std::mem_fn(&Entry::done));
}

const Task* Board::Find(const std::string& id) const {
  const auto found = index.find(id);
  return found == index.end() ? nullptr : &tasks[found->second];
}

Board ReadBoard(const Document& tasks, const Backlog& backlog) {
  const Outline outline = ReadOutline(tasks);
  Board board = {.malformed_lines = outline.malformed_lines, .unclosed = outline.unclosed};
  for (const Box& box : outline.boxes) {
    if (box.task >= 0) {
      Task& task = board.tasks.back();
      task.criteria.push_back(Judge(box, backlog, task.entry.item));
      continue;
    }
    Task task = {.entry = Judge(box, backlog, nullptr), .title = box.text};
    if (RE2::FullMatch(box.text, *kLeadingId, &task.id, &task.title)) {
      board.index.emplace(task.id, board.tasks.size());
    }
    board.tasks.push_back(std::move(task));
  }
  for (Task& task : board.tasks) {
    ReadDetails(tasks, outline, task);
    // Words such as UTF-8 are no ids.
    std::erase_if(task.dependencies, [&](const std::string& id) {
      return !IsNumberedId(id) && board.Find(id) == nullptr &&
             !absl::StartsWith(task.id, id.substr(0, id.find('-') + 1));
    });
  }
  return board;
}

}  // namespace platy::milestones
