#include "coordinator/code_checks/source_text.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/percent.h"
#include "common/base/text.h"

namespace platy::code_checks {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr int kTabStop = 8;
constexpr size_t kMostMessageBytes = 4000;
constexpr size_t kMostSourceBytes = 32 << 20;

int Utf16Length(const Character& character) { return character.length == 4 ? 2 : 1; }

// A byte that starts no whole character stands for itself.
Character NextCharacter(absl::string_view text) {
  const Character character = FirstCharacter(text);
  return character.length > 0 ? character : Character{'?', 1};
}

// How many units the character takes when `used` lie before it.
int Width(const Character& character, int used, ColumnUnit unit) {
  switch (unit) {
    case ColumnUnit::kBytes:
      return static_cast<int>(character.length);
    case ColumnUnit::kUtf16:
      return Utf16Length(character);
    case ColumnUnit::kDisplay:
      return character.code == '\t' ? kTabStop - used % kTabStop : CellsOf(character.code);
    case ColumnUnit::kCharacters:
      break;
  }
  return 1;
}

// The UTF-16 length of the first `count` units of the text, and the units that it lacks.
std::pair<int, int> Measure(absl::string_view text, int count, ColumnUnit unit) {
  int used = 0;
  int length = 0;
  while (!text.empty()) {
    const Character character = NextCharacter(text);
    used += Width(character, used, unit);
    if (used > count) return {length, 0};
    length += Utf16Length(character);
    text.remove_prefix(character.length);
  }
  return {length, count - used};
}

}  // namespace

SourceText::SourceText(std::string text) : text_(std::move(text)) {
  LineStart at = absl::StartsWith(text_, kByteOrderMark) ? LineStart{kByteOrderMark.size(), 1}
                                                         : LineStart{0, 0};
  starts_.push_back(at);
  while (at.byte < text_.size()) {
    const Character character = NextCharacter(absl::string_view(text_).substr(at.byte));
    at = {at.byte + character.length, at.index + Utf16Length(character)};
    if (character.code == '\n' || (character.code == '\r' && text_[at.byte] != '\n')) {
      starts_.push_back(at);
    }
  }
}

absl::string_view SourceText::Line(int line) const {
  if (line < 1 || line > std::ssize(starts_)) return "";
  const absl::string_view rest = absl::string_view(text_).substr(starts_[line - 1].byte);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

Position SourceText::At(int line, int column, ColumnUnit unit) const {
  line = std::max(line, 1);
  column = std::max(column, 1);
  if (line > std::ssize(starts_)) {
    return {line, column, At(static_cast<int>(starts_.size()), INT_MAX / 2, unit).index};
  }
  const auto [length, lacking] = Measure(Line(line), column - 1, unit);
  return {line, 1 + length + lacking, starts_[line - 1].index + length};
}

Position SourceText::AtOffset(int offset, ColumnUnit unit) const {
  const int index = std::max(Measure(text_, offset, unit).first, first_index());
  const auto next = std::partition_point(
      starts_.begin(), starts_.end(), [&](const LineStart& start) { return start.index <= index; });
  return {static_cast<int>(next - starts_.begin()), index - next[-1].index + 1, index};
}

std::string Sources::Locate(absl::string_view name) const {
  std::string path(name);
  if (absl::ConsumePrefix(&name, "file:")) {
    absl::ConsumePrefix(&name, "//localhost");
    path = PercentDecoded(name);
  } else if (absl::StrContains(name, '%') && !Has(path)) {
    path = PercentDecoded(name);
  }
  path = AbsolutePath(copy_, path);
  // Checkers name a file that they reached through a link either way.
  path = RealPath(path).value_or(path);
  return Inside(copy_, path).value_or(Inside(original_, path).value_or(path));
}

bool Sources::Has(const std::string& path) const { return Exists(FullPath(path)); }

const SourceText& Sources::Text(const std::string& path) {
  if (texts_.count(path) == 0)
    Remember(path, ReadFile(FullPath(path), kMostSourceBytes).value_or(""));
  return texts_.at(path);
}

std::string Sources::Tidy(absl::string_view message) const {
  const std::string text =
      absl::StrReplaceAll(absl::StripAsciiWhitespace(message), {{copy_ + "/", ""}, {copy_, "."}});
  return CleanUtf8(text.size() > kMostMessageBytes ? text.substr(0, kMostMessageBytes) + "..."
                                                   : text);
}

std::string Sources::FullPath(const std::string& path) const {
  return absl::StartsWith(path, "/") ? path : copy_ + "/" + path;
}

std::optional<std::string> Inside(const std::string& folder, const std::string& path) {
  const std::string prefix = folder == "/" ? folder : folder + "/";
  if (path.size() == prefix.size() || !absl::StartsWith(path, prefix)) return std::nullopt;
  return path.substr(prefix.size());
}

std::string AbsolutePath(const std::string& folder, const std::string& path) {
  std::string normal = (std::filesystem::path(folder) / path).lexically_normal();
  if (normal.size() > 1 && normal.back() == '/') normal.pop_back();
  return normal;
}

}  // namespace platy::code_checks
