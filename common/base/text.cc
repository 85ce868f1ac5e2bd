#include "common/base/text.h"

#include <iconv.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/edit_distance.h"
#include "common/base/status.h"

namespace platy {
namespace {

constexpr absl::string_view kReplacement = "\xEF\xBF\xBD";

// 0 unless a valid one starts `text`.
size_t CharacterLength(absl::string_view text) { return FirstCharacter(text).length; }

absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left != 0) return absl::InvalidArgumentError("1: damaged UTF-16; save the file as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

Character FirstCharacter(absl::string_view text) {
  if (absl::ascii_isascii(text[0])) return {text[0], 1};
  Character character;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character.code);
  character.length = std::max<utf8proc_ssize_t>(length, 0);
  return character;
}

int CellsOf(int32_t code) { return code < 0x80 ? 1 : utf8proc_charwidth(code); }

absl::StatusOr<std::string> DecodeText(absl::string_view bytes) {
  std::string converted;
  if (absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF")) {
    ASSIGN_OR_RETURN(converted, FromUtf16(std::string(bytes)));
    bytes = converted;
  }
  // A converter may add a mark to a text that has one.
  while (absl::ConsumePrefix(&bytes, "\xEF\xBB\xBF")) continue;
  std::string text = absl::StrReplaceAll(bytes, {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
  int line = 1;
  for (absl::string_view rest = text; !rest.empty();) {
    const size_t length = CharacterLength(rest);
    if (length == 0 || rest[0] == '\0') {
      return absl::InvalidArgumentError(
          absl::StrFormat("%d: the byte 0x%02X is not UTF-8 text; save the file as UTF-8", line,
                          static_cast<unsigned char>(rest[0])));
    }
    if (rest[0] == '\n') ++line;
    rest.remove_prefix(length);
  }
  return text;
}

std::string CleanUtf8(absl::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = CharacterLength(bytes);
    const absl::string_view piece = length == 0 ? kReplacement : bytes.substr(0, length);
    text.append(piece.data(), piece.size());
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string Composed(absl::string_view text) {
  if (std::all_of(text.begin(), text.end(), absl::ascii_isascii)) return std::string(text);
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &composed, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&free)> owner(composed, free);
  return size < 0 ? std::string(text) : std::string(composed, composed + size);
}

std::string OneLine(absl::string_view bytes, size_t max_characters) {
  std::string line;
  size_t characters = 0;
  bool space = false;
  while (!bytes.empty()) {
    if (absl::ConsumePrefix(&bytes, "\x1b[")) {
      while (!bytes.empty() && !absl::ascii_isalpha(bytes[0])) bytes.remove_prefix(1);
      bytes.remove_prefix(bytes.empty() ? 0 : 1);
      continue;
    }
    const size_t length = CharacterLength(bytes);
    const absl::string_view piece = length == 0 ? kReplacement : bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
    const bool c1_control = piece >= "\xC2\x80" && piece <= "\xC2\x9F";
    if (piece == " " || absl::ascii_iscntrl(piece[0]) || c1_control) {
      space = !line.empty();
      continue;
    }
    characters += space ? 2 : 1;
    if (characters > max_characters) return absl::StrCat(line, "...");
    absl::StrAppend(&line, space ? " " : "", piece);
    space = false;
  }
  return line;
}

std::string CleanId(absl::string_view typed) { return absl::AsciiStrToUpper(OneLine(typed, 100)); }

std::string Or(absl::string_view text, absl::string_view fallback) {
  text = absl::StripAsciiWhitespace(text);
  return std::string(text.empty() ? fallback : text);
}

std::string Head(absl::string_view bytes, size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < bytes.size() && (bytes[max_bytes] & 0xC0) == 0x80)
    --max_bytes;
  return CleanUtf8(bytes.substr(0, max_bytes));
}

std::string Tail(absl::string_view bytes, size_t max_bytes) {
  if (bytes.size() > max_bytes) {
    bytes.remove_prefix(bytes.size() - max_bytes);
    if (const size_t end = bytes.find('\n'); end < max_bytes / 4) bytes.remove_prefix(end + 1);
  }
  return CleanUtf8(bytes);
}

std::string Closest(absl::string_view word, const std::vector<std::string>& names) {
  const std::string typed = absl::AsciiStrToLower(word.substr(0, 64));
  size_t best_distance = (typed.size() <= 4 ? 1 : 2) + 1;
  std::string best;
  for (const std::string& name : names) {
    const size_t distance = EditDistance(typed, absl::AsciiStrToLower(name));
    if (distance < best_distance) {
      best_distance = distance;
      best = name;
    }
  }
  return best;
}

std::string Suggestion(absl::string_view word, const std::vector<std::string>& names) {
  const std::string closest = Closest(word, names);
  return closest.empty() ? "" : absl::StrCat("; did you mean \"", closest, "\"?");
}

std::string Count(int64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string ListSome(const std::vector<std::string>& names, size_t most) {
  if (names.size() <= most) return absl::StrJoin(names, ", ");
  return absl::StrCat(absl::StrJoin(names.begin(), names.begin() + most, ", "), " and ",
                      names.size() - most, " more");
}

std::string FormatMillis(int64_t millis) {
  const int64_t seconds = millis / 1000;
  if (seconds == 0) return absl::StrCat(millis, "ms");
  if (seconds < 60) return absl::StrCat(seconds, "s");
  if (seconds < 3600) return absl::StrFormat("%dm%02ds", seconds / 60, seconds % 60);
  return absl::StrFormat("%dh%02dm", seconds / 3600, seconds / 60 % 60);
}

std::string RandomId() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) std::abort();
  return absl::StrFormat("%016x", bits);
}

}  // namespace platy
