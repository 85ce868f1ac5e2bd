#include "coordinator/checks/source_text.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/percent.h"
#include "common/base/text.h"

namespace platy::checks {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr int kTabStop = 8;
constexpr size_t kMostMessageBytes = 4000;
constexpr size_t kMostSourceBytes = 32 << 20;

struct Character {
  char32_t code;
  int bytes;
  int utf16() const { return bytes == 4 ? 2 : 1; }
};

// A byte that starts no whole character stands for itself.
Character FirstCharacter(absl::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length == 1 || length > text.size()) return {lead, 1};
  char32_t code = lead & (0x7F >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return {lead, 1};
    code = code << 6 | (text[i] & 0x3F);
  }
  return {code, static_cast<int>(length)};
}

int Cells(char32_t code) {
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (code < 0x80 || kUtf8 == nullptr) return 1;
  const locale_t before = uselocale(kUtf8);
  const int cells = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return cells < 0 ? 1 : cells;
}

// How many units the character takes when `used` lie before it.
int Width(const Character& character, int used, ColumnUnit unit) {
  switch (unit) {
    case ColumnUnit::kBytes:
      return character.bytes;
    case ColumnUnit::kUtf16:
      return character.utf16();
    case ColumnUnit::kDisplay:
      return character.code == '\t' ? kTabStop - used % kTabStop : Cells(character.code);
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
    const Character character = FirstCharacter(text);
    used += Width(character, used, unit);
    if (used > count) return {length, 0};
    length += character.utf16();
    text.remove_prefix(character.bytes);
  }
  return {length, count - used};
}

}  // namespace

SourceText::SourceText(std::string text) : text_(std::move(text)) {
  LineStart at = absl::StartsWith(text_, kByteOrderMark) ? LineStart{kByteOrderMark.size(), 1}
                                                         : LineStart{0, 0};
  starts_.push_back(at);
  while (at.byte < text_.size()) {
    const Character character = FirstCharacter(absl::string_view(text_).substr(at.byte));
    at = {at.byte + character.bytes, at.index + character.utf16()};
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

}  // namespace platy::checks
