#include "coordinator/milestones/outline.h"

#include <md4c.h>
#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace platy::milestones {
namespace {

struct Line {
  bool is_prose = false;
  bool has_text = false;
  bool is_fenced = false;
  bool starts_with_link = false;
  // 0 unless a heading starts here.
  int heading_level = 0;
  // How many list items hold it, and the number of the innermost.
  int depth = 0;
  int item = 0;
};

// Has the Markdown parser say what each line is. It knows no `[/]` and no box in a heading, so the
// brackets themselves are read afterwards.
class LineClassifier {
 public:
  // Gives one more line than the document has: a paragraph of its own, unless something is open.
  static std::vector<Line> Classify(const Document& document) {
    LineClassifier self;
    for (size_t i = 0; i < document.lines().size(); ++i) {
      self.starts_.push_back(self.text_.size());
      const bool in_body = static_cast<int>(i) >= document.body_start();
      absl::StrAppend(&self.text_, in_body ? document.lines()[i] : "", "\n");
    }
    self.starts_.push_back(self.text_.size());
    self.text_ += "\nend\n";
    self.lines_.resize(self.starts_.size());
    // A box counts at any indent, so indentation makes no code.
    const MD_PARSER parser = {.flags = MD_FLAG_NOINDENTEDCODEBLOCKS | MD_FLAG_WIKILINKS,
                              .enter_block = EnterBlock,
                              .leave_block = LeaveBlock,
                              .enter_span = EnterSpan,
                              .leave_span = [](MD_SPANTYPE, void*, void*) { return 0; },
                              .text = Text};
    md_parse(self.text_.data(), static_cast<MD_SIZE>(self.text_.size()), &parser, &self);
    return std::move(self.lines_);
  }

 private:
  static LineClassifier& Self(void* data) { return *static_cast<LineClassifier*>(data); }

  static int EnterBlock(MD_BLOCKTYPE type, void* detail, void* data) {
    LineClassifier& self = Self(data);
    if (type == MD_BLOCK_LI) self.items_.push_back(++self.item_count_);
    if (type == MD_BLOCK_H)
      self.heading_level_ = static_cast<int>(static_cast<MD_BLOCK_H_DETAIL*>(detail)->level);
    self.in_html_ = type == MD_BLOCK_HTML;
    self.in_fence_ = type == MD_BLOCK_CODE;
    return 0;
  }

  static int LeaveBlock(MD_BLOCKTYPE type, void*, void* data) {
    LineClassifier& self = Self(data);
    if (type == MD_BLOCK_LI) self.items_.pop_back();
    self.heading_level_ = 0;
    self.in_html_ = self.in_link_ = false;
    self.hidden_until_ = "";
    return 0;
  }

  static int EnterSpan(MD_SPANTYPE type, void*, void* data) {
    Self(data).in_link_ |= type == MD_SPAN_A || type == MD_SPAN_WIKILINK;
    return 0;
  }

  static int Text(MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* data) {
    LineClassifier& self = Self(data);
    const bool in_link = std::exchange(self.in_link_, false);
    // The parser makes line breaks and indents up.
    const std::less<const char*> before;
    if (before(text, self.text_.data()) || !before(text, self.text_.data() + self.text_.size()))
      return 0;
    const size_t offset = text - self.text_.data();
    Line& line = self.lines_[std::upper_bound(self.starts_.begin(), self.starts_.end(), offset) -
                             self.starts_.begin() - 1];
    if (!std::exchange(line.has_text, true)) {
      line.starts_with_link = in_link;
      line.is_fenced = self.in_fence_;
      line.heading_level = std::exchange(self.heading_level_, 0);
      line.depth = static_cast<int>(self.items_.size());
      line.item = self.items_.empty() ? 0 : self.items_.back();
    }
    line.is_prose |= type == MD_TEXT_NORMAL || (self.in_html_ && self.Shows({text, size}));
    return 0;
  }

  // Whether a reader sees this line of an HTML block, such as a list straight after <details>.
  bool Shows(absl::string_view line) {
    if (absl::StrContains(line, "<!--")) hidden_until_ = "-->";
    if (absl::StartsWithIgnoreCase(line, "<pre")) hidden_until_ = "</pre";
    const bool shows = hidden_until_.empty() || (line[0] != '<' && line.find("<!--") != line.npos);
    if (absl::StrContains(line, hidden_until_)) hidden_until_ = "";
    return shows;
  }

  std::string text_;
  std::vector<size_t> starts_;
  std::vector<Line> lines_;
  std::vector<int> items_;
  int item_count_ = 0;
  int heading_level_ = 0;
  bool in_html_ = false;
  bool in_fence_ = false;
  bool in_link_ = false;
  absl::string_view hidden_until_;
};

enum class Brackets { kNone, kMalformed, kBox };

Brackets ReadBrackets(const std::string& text, const Line& line, Box& box) {
  static const LazyRE2 kStart = {
      R"([\s>]*(?:(?:[-*+]|\d{1,9}[.)])\s+)*([-*+]|\d{1,9}[.)]|#{1,6})(\s*)\[([^\]]*)\](.*))"};
  std::string marker, gap, inside, rest;
  if (!line.is_prose || !RE2::FullMatch(text, *kStart, &marker, &gap, &inside, &rest))
    return Brackets::kNone;
  const bool is_mark = inside.size() == 1 && absl::StrContains(" \t/xX", inside[0]);
  if (line.starts_with_link && (!is_mark || absl::StartsWith(rest, "("))) return Brackets::kNone;
  if (is_mark && !gap.empty()) {
    box.mark = inside == "/"                    ? Mark::kInProgress
               : absl::ascii_isspace(inside[0]) ? Mark::kPending
                                                : Mark::kCompleted;
    box.text = std::string(absl::StripAsciiWhitespace(rest));
    return Brackets::kBox;
  }
  // After the two markers that the format is written with, any brackets were meant as a box.
  const bool meant =
      marker == "-" || marker == "###" || absl::StripAsciiWhitespace(inside).size() <= 1;
  return meant ? Brackets::kMalformed : Brackets::kNone;
}

// Whether `line` lies outside the section or list item that `first` starts.
bool Ends(const Line& first, const Line& line) {
  if (first.heading_level > 0)
    return line.heading_level > 0 && line.heading_level <= first.heading_level;
  return line.has_text &&
         (first.depth == 0 || (line.depth <= first.depth && line.item != first.item));
}

}  // namespace

Outline ReadOutline(const Document& document) {
  const std::vector<Line> lines = LineClassifier::Classify(document);
  const int count = static_cast<int>(document.lines().size());
  Outline outline = {.unclosed = !lines.back().is_prose};
  std::vector<int> open;
  std::string heading;
  // Rules, blank lines and opening fences at a box's end belong to what follows, and so does what
  // comes after the last list of a section.
  int last_text = 0, after_last_text = 0, after_last_list = 0;
  const auto close_innermost = [&] {
    Box& box = outline.boxes[open.back()];
    box.end = after_last_list > box.line ? after_last_list : after_last_text;
    open.pop_back();
  };
  for (int i = 0; i < count; ++i) {
    const std::string& text = document.lines()[i];
    outline.is_prose.push_back(lines[i].is_prose);
    while (!open.empty() && Ends(lines[outline.boxes[open.back()].line], lines[i]))
      close_innermost();
    if (lines[i].has_text) last_text = i;
    const bool closes_fence = lines[last_text].is_fenced && after_last_text == last_text + 1 &&
                              !absl::StripAsciiWhitespace(text).empty();
    if (lines[i].has_text || closes_fence) {
      after_last_text = i + 1;
      if (lines[last_text].depth > 0) after_last_list = i + 1;
    }
    Box box = {.line = i, .task = open.empty() ? -1 : open[0], .heading = heading};
    const Brackets brackets = ReadBrackets(text, lines[i], box);
    if (brackets == Brackets::kBox) {
      open.push_back(static_cast<int>(outline.boxes.size()));
      outline.boxes.push_back(std::move(box));
    } else if (brackets == Brackets::kMalformed) {
      outline.malformed_lines.push_back(i);
    } else if (lines[i].heading_level > 0) {
      heading = text.substr(std::min(text.find_first_not_of("# \t"), text.size()), 200);
    }
  }
  while (!open.empty()) close_innermost();
  return outline;
}

}  // namespace platy::milestones
