// Turns the positions that checkers report into the UTF-16 ones of a diagnostic.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_SOURCE_TEXT_H_
#define PLATY_COORDINATOR_CODE_CHECKS_SOURCE_TEXT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace platy::code_checks {

// What a checker's columns count. kDisplay is a terminal's cells, with a tab stop every eight.
enum class ColumnUnit { kBytes, kCharacters, kUtf16, kDisplay };

struct Position {
  int line = 1;
  int column = 1;
  // From 0, in the whole text.
  int index = 0;
};

// A byte order mark counts in an index, but not in a column.
class SourceText {
 public:
  explicit SourceText(std::string text);

  // `line` and `column` count from 1. Beyond the text, each unit is taken to be one column.
  Position At(int line, int column, ColumnUnit unit) const;
  Position AtOffset(int offset, ColumnUnit unit) const;

  const std::string& whole() const { return text_; }
  // Without its line end; "" if there is no such line.
  absl::string_view Line(int line) const;
  // The index at which the first line starts.
  int first_index() const { return starts_[0].index; }

 private:
  struct LineStart {
    size_t byte;
    int index;
  };

  std::string text_;
  std::vector<LineStart> starts_;
};

// The files that one run of a checker saw, read when they are asked for. Not thread-safe.
class Sources {
 public:
  // `copy` is the folder in which the checker ran, and `original` the one that it is a copy of.
  Sources(std::string copy, std::string original)
      : copy_(std::move(copy)), original_(std::move(original)) {}

  // For a file that the checker may have rewritten since it read it.
  void Remember(const std::string& path, const std::string& text) { texts_.emplace(path, text); }

  // A path or a file: URI from the checker's output, as a path relative to the project. It is
  // absolute if it lies outside.
  std::string Locate(absl::string_view name) const;
  bool Has(const std::string& path) const;
  // Empty if it cannot be read.
  const SourceText& Text(const std::string& path);

  // Valid UTF-8 of bounded length, in which the copy's folder does not show.
  std::string Tidy(absl::string_view message) const;

 private:
  std::string FullPath(const std::string& path) const;

  std::string copy_;
  std::string original_;
  std::map<std::string, SourceText> texts_;
};

// `path` as seen from `folder`, if it is strictly inside. Both are absolute and normal.
std::optional<std::string> Inside(const std::string& folder, const std::string& path);

// Absolute, and without `.`, `..` or a last slash. Links are not followed.
std::string AbsolutePath(const std::string& folder, const std::string& path);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_SOURCE_TEXT_H_
