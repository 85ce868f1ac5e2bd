#include "coordinator/backlog/headings.h"

#include <md4c.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace platy {
namespace {

// What the Markdown parser says of a text.
struct Reading {
  void Parse() {
    headings.clear();
    const MD_PARSER parser = {.flags = MD_FLAG_PERMISSIVEATXHEADERS | MD_FLAG_NOHTML,
                              .enter_block = EnterBlock,
                              .leave_block = [](MD_BLOCKTYPE, void*, void*) { return 0; },
                              .enter_span = [](MD_SPANTYPE, void*, void*) { return 0; },
                              .leave_span = [](MD_SPANTYPE, void*, void*) { return 0; },
                              .text = Text};
    md_parse(text.data(), static_cast<MD_SIZE>(text.size()), &parser, this);
  }

  static int EnterBlock(MD_BLOCKTYPE type, void* detail, void* data) {
    Reading& self = *static_cast<Reading*>(data);
    self.level =
        type == MD_BLOCK_H ? static_cast<int>(static_cast<MD_BLOCK_H_DETAIL*>(detail)->level) : 0;
    self.open_fence =
        type == MD_BLOCK_CODE ? static_cast<MD_BLOCK_CODE_DETAIL*>(detail)->fence_char : '\0';
    self.first_code = std::string::npos;
    return 0;
  }

  static int Text(MD_TEXTTYPE, const MD_CHAR* piece, MD_SIZE, void* data) {
    Reading& self = *static_cast<Reading*>(data);
    // The parser makes line breaks and indents up.
    const std::less<const char*> before;
    if (before(piece, self.text.data()) || !before(piece, self.text.data() + self.text.size()))
      return 0;
    const size_t offset = piece - self.text.data();
    if (self.level > 0) self.headings.emplace_back(offset, std::exchange(self.level, 0));
    self.first_code = std::min(self.first_code, offset - 1);
    return 0;
  }

  std::string text;
  // Where the text of each starts, and its level.
  std::vector<std::pair<size_t, int>> headings;
  // Of the last block: its level if it is a heading, its fence's character if it has one, and the
  // offset before its first text.
  int level = 0;
  char open_fence = '\0';
  size_t first_code = std::string::npos;
};

}  // namespace

Headings FindHeadings(absl::string_view markdown) {
  // The last line shows whether a fence is open.
  Reading reading = {absl::StrCat(markdown, "\n\nend\n")};
  Headings found;
  reading.Parse();
  if (reading.open_fence != '\0') {
    const size_t start = reading.text.rfind(reading.open_fence, reading.first_code);
    const size_t before = reading.text.find_last_not_of(reading.open_fence, start);
    found.missing_fence = reading.text.substr(before + 1, start - before);
    std::replace_if(
        reading.text.begin() + static_cast<ptrdiff_t>(before + 1), reading.text.end(),
        [](char c) { return c == '`' || c == '~'; }, '.');
    reading.Parse();
  }
  for (const auto& [offset, level] : reading.headings) {
    const size_t start = markdown.rfind('\n', offset) + 1;
    found.all.push_back({markdown.substr(start, markdown.find('\n', offset) - start), level});
  }
  return found;
}

}  // namespace platy
