#include "coordinator/imports/checkboxes.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "coordinator/milestones/outline.h"

namespace platy::imports {
namespace {

constexpr size_t kLongestGroupTitle = 100;
// Each item gets a copy.
constexpr size_t kMostGroupBytes = 4000;

// Only an empty box may touch its text, since `[x](...)` is a link.
constexpr LazyRE2 kBoxLine = {
    R"([\s>]*(?:[-*+]|\d{1,9}[.)]|#{1,6})\s*\[(?:([^P ]\x{FE0F}?)\](\\?\*)?(?:\s+|$)|( *)\](\\?\*)?\s*)(.*))"};
constexpr LazyRE2 kHeadingLine = {R"((#{1,6})\s+(.*))"};
constexpr LazyRE2 kUnderline = {R"((={3,}|-{3,})\s*)"};
constexpr LazyRE2 kBulletLine = {R"(\s*(?:[-*+]|\d{1,9}[.)])\s+(.*))"};
constexpr LazyRE2 kAboutAll = {
    R"((?i)\b(overview|introduction|background|context|notes|rules|conventions|constraints|guidelines)\b)"};

class BoxFinder {
 public:
  explicit BoxFinder(const milestones::Document& document)
      : document_(document), is_prose_(milestones::ReadOutline(document).is_prose) {}

  Checkboxes Find() && {
    for (int i = document_.body_start(); i < std::ssize(document_.lines()); ++i) i += Read(i);
    found_.context = preamble_.text;
    for (const auto& group : sections_) {
      if (!group->has_box && RE2::PartialMatch(group->title, *kAboutAll) &&
          found_.context.size() < kMostGroupBytes)
        absl::StrAppend(&found_.context, "\n\n## ", group->title, "\n\n", group->text);
    }
    return std::move(found_);
  }

 private:
  std::string LineAt(int index) const {
    if (index >= std::ssize(document_.lines())) return "";
    return absl::StrReplaceAll(document_.lines()[index], {{"\t", "    "}, {"\u00a0", " "}});
  }

  // Returns how many further lines it has used up.
  int Read(int index) {
    const std::string line = LineAt(index);
    const size_t indent = line.find_first_not_of(' ');
    const bool is_prose = is_prose_[index];
    const bool follows_box = std::exchange(after_box_, false);
    Box box = {.line = index + 1};
    std::string marks, star, blank, other_star, title;
    if (is_prose &&
        RE2::FullMatch(line, *kBoxLine, &box.mark, &star, &blank, &other_star, &title)) {
      box.is_starred = !(star + other_star).empty();
      box.label = Or(title, "");
      AddBox(std::move(box), indent);
      return 0;
    }
    if (is_prose && RE2::FullMatch(line, *kHeadingLine, &marks, &title)) {
      AddHeading(marks.size(), title);
      return 0;
    }
    const bool is_bullet = is_prose && RE2::FullMatch(line, *kBulletLine, &title);
    // A line straight below a box goes on with it, even without an indent.
    const bool goes_on = follows_box && indent == 0 && line[0] != '-' && line[0] != '*';
    if (is_prose && indent == 0 && !is_bullet && !goes_on &&
        RE2::FullMatch(LineAt(index + 1), *kUnderline, &marks)) {
      AddHeading(marks[0] == '=' ? 1 : 2, line);
      return 1;
    }
    if (indent != line.npos && !goes_on) CloseUpTo(indent);
    if (!open_boxes_.empty()) {
      absl::StrAppend(&found_.boxes[open_boxes_.back().second].details,
                      line.substr(std::min({indent, open_boxes_.back().first + 2, line.size()})),
                      "\n");
      return 0;
    }
    if (is_bullet) bullets_.emplace_back(indent, NewGroup(title));
    Group& group = headings_.empty() ? preamble_ : *headings_.rbegin()->second;
    // A bullet that has boxes under it is named with each of them.
    const bool heads_boxes = is_bullet && LineAt(index + 1).find_first_not_of(' ') > indent &&
                             RE2::FullMatch(LineAt(index + 1), *kBoxLine);
    if (!heads_boxes && group.text.size() + line.size() < kMostGroupBytes)
      absl::StrAppend(&group.text, line, "\n");
    return 0;
  }

  static std::shared_ptr<Group> NewGroup(const std::string& title) {
    return std::make_shared<Group>(Group{OneLine(title, kLongestGroupTitle)});
  }

  void CloseUpTo(size_t indent) {
    while (!open_boxes_.empty() && indent <= open_boxes_.back().first) open_boxes_.pop_back();
    while (!bullets_.empty() && indent <= bullets_.back().first) bullets_.pop_back();
  }

  void AddHeading(size_t level, const std::string& title) {
    CloseUpTo(0);
    headings_.erase(headings_.lower_bound(level), headings_.end());
    headings_[level] = sections_.emplace_back(NewGroup(title));
    headings_[level]->is_heading = true;
    section_ += level <= 2 ? 1 : 0;
  }

  void AddBox(Box box, size_t indent) {
    CloseUpTo(indent);
    if (box.mark.empty()) box.mark = " ";
    box.outer = open_boxes_.empty() ? -1 : open_boxes_.back().second;
    box.section = section_;
    for (const auto& [level, heading] : headings_) {
      heading->has_box = true;
      box.groups.push_back(heading);
    }
    for (const auto& [bullet_indent, bullet] : bullets_) box.groups.push_back(bullet);
    open_boxes_.emplace_back(indent, static_cast<int>(found_.boxes.size()));
    found_.boxes.push_back(std::move(box));
    after_box_ = true;
  }

  const milestones::Document& document_;
  const std::vector<bool> is_prose_;
  Checkboxes found_;
  Group preamble_;
  std::vector<std::shared_ptr<Group>> sections_;
  // What is open at the current line: headings by level, and bullets and boxes with their indents.
  std::map<size_t, std::shared_ptr<Group>> headings_;
  std::vector<std::pair<size_t, std::shared_ptr<Group>>> bullets_;
  std::vector<std::pair<size_t, int>> open_boxes_;
  int section_ = 0;
  bool after_box_ = false;
};

}  // namespace

bool Box::is_ticked() const {
  static constexpr LazyRE2 kTick = {"^[xXvV✓✔✅☑]"};
  return RE2::PartialMatch(mark, *kTick);
}

Checkboxes FindCheckboxes(const milestones::Document& document) {
  return BoxFinder(document).Find();
}

}  // namespace platy::imports
