#include "coordinator/backlog/item_edit.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "coordinator/backlog/sections.h"

namespace platy {
namespace {

constexpr char kByteOrderMark[] = "\xEF\xBB\xBF";

// Each with its line end.
std::vector<absl::string_view> LinesOf(absl::string_view text) {
  std::vector<absl::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

bool IsFiller(absl::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  return line.empty() || line[0] == '#';
}

size_t IndentOf(absl::string_view line) { return line.find_first_not_of(' '); }

bool Defines(absl::string_view line, const std::string& key) {
  const std::string name =
      absl::StrReplaceAll(line.substr(0, line.find(':')), {{"\"", ""}, {"'", ""}});
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(name), key);
}

// With the space before it. In a line with quotes, a # may be text.
absl::string_view CommentOf(absl::string_view line) {
  const size_t mark = line.find(" #");
  if (mark == line.npos || line.find_first_of("\"'") < mark) return "";
  return absl::StripTrailingAsciiWhitespace(line.substr(line.find_last_not_of(' ', mark) + 1));
}

}  // namespace

absl::StatusOr<ItemEditor> ItemEditor::Open(const std::string& bytes) {
  ItemEditor editor;
  const absl::string_view text = absl::StripPrefix(bytes, kByteOrderMark);
  const bool is_plain = CleanUtf8(text) == text && !absl::StrContains(text, '\0') &&
                        !absl::StartsWith(text, kByteOrderMark);
  if (is_plain && !absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "---")) {
    editor.line_end_ = absl::StrContains(text, "\r\n") ? "\r\n" : "\n";
    editor.opening_ = bytes.substr(0, bytes.size() - text.size()) + editor.WithLineEnds("---\n");
    editor.rest_ = absl::StrCat(editor.WithLineEnds("---\n\n"), text);
    return editor;
  }
  std::string* part = &editor.opening_;
  for (const absl::string_view line : LinesOf(bytes)) {
    const bool is_marker =
        absl::StripTrailingAsciiWhitespace(absl::StripPrefix(line, kByteOrderMark)) == "---";
    if (is_marker && part == &editor.front_) part = &editor.rest_;
    absl::StrAppend(part, line);
    if (is_marker && part == &editor.opening_) part = &editor.front_;
  }
  if (editor.rest_.empty()) {
    return absl::FailedPreconditionError(
        "it cannot be edited in place; save it as UTF-8 with LF or CRLF line ends and at most one "
        "byte order mark, with front matter between two `---` lines");
  }
  editor.line_end_ = absl::EndsWith(editor.opening_, "\r\n") ? "\r\n" : "\n";
  return editor;
}

void ItemEditor::SetKey(const std::string& key, const std::string& yaml) {
  const std::vector<absl::string_view> lines = LinesOf(front_);
  const auto first_key = std::find_if_not(lines.begin(), lines.end(), IsFiller);
  const size_t indent = first_key == lines.end() ? 0 : IndentOf(*first_key);
  const auto starts_key = [&](absl::string_view line) {
    return !IsFiller(line) && IndentOf(line) == indent && !absl::StrContains("-]}", line[indent]);
  };
  const auto begin = std::find_if(lines.begin(), lines.end(), [&](absl::string_view line) {
    return starts_key(line) && Defines(line, key);
  });
  std::string text;
  for (const absl::string_view line : LinesOf(yaml))
    absl::StrAppend(&text, std::string(indent, ' '), line);
  if (begin == lines.end()) {
    front_ += WithLineEnds(text);
    return;
  }
  auto end = std::find_if(begin + 1, lines.end(), starts_key);
  while (IsFiller(*(end - 1))) --end;
  const absl::string_view comment = CommentOf(*begin);
  const bool is_reference = key == "title" && comment.size() > 2 && absl::ascii_isdigit(comment[2]);
  if (!is_reference) text.insert(text.find('\n'), std::string(comment));
  front_.replace(begin->data() - front_.data(), (end - 1)->end() - begin->begin(),
                 WithLineEnds(text));
}

void ItemEditor::SetSection(const std::string& title, const std::string& body) {
  const std::vector<Section> sections = FindSections(rest_);
  const Section* section = SectionNamed(sections, title);
  if (section == nullptr) {
    if (body.empty()) return;
    rest_ += WithLineEnds(
        absl::StrCat(absl::EndsWith(rest_, "\n") ? "" : "\n", "\n## ", title, "\n\n", body, "\n"));
    return;
  }
  const bool is_last = section == &sections.back();
  absl::string_view old = body.empty() ? section->whole : absl::StripAsciiWhitespace(section->body);
  std::string text = body;
  if (body.empty() && is_last) {
    // The blank lines before it go too.
    rest_.resize(rest_.find_last_not_of("\r\n", rest_.size() - old.size() - 1) + 1);
    rest_ += line_end_;
    return;
  }
  if (old.empty()) {
    old = section->body;
    text = absl::StrCat(absl::StrContains(section->whole, '\n') ? "\n" : "\n\n", body,
                        is_last ? "\n" : "\n\n");
  }
  rest_.replace(old.data() - rest_.data(), old.size(), WithLineEnds(text));
}

void ItemEditor::SetBody(const std::string& body) {
  rest_ = WithLineEnds(absl::StrCat("---\n\n", body, "\n"));
}

void ItemEditor::ReplaceLine(const std::string& from, const std::string& to) {
  for (const absl::string_view line : LinesOf(rest_)) {
    if (absl::StripTrailingAsciiWhitespace(line) != from) continue;
    rest_.replace(line.data() - rest_.data(), from.size(), to);
    return;
  }
}

std::string ItemEditor::WithLineEnds(const std::string& text) const {
  return absl::StrReplaceAll(text, {{"\n", line_end_}});
}

}  // namespace platy
