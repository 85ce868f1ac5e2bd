// Text as people save it, and text made safe to show.
#ifndef PLATY_COMMON_BASE_TEXT_H_
#define PLATY_COMMON_BASE_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace platy {

struct Character {
  int32_t code = 0;
  // In bytes; 0 if it is not valid UTF-8.
  size_t length = 0;
};

// `text` is not empty.
Character FirstCharacter(absl::string_view text);

// How wide a terminal shows the character.
int CellsOf(int32_t code);

// Turns UTF-8, or UTF-16 with its byte order mark, into UTF-8 with LF for any line end. An error's
// message starts with the line number and a colon.
absl::StatusOr<std::string> DecodeText(absl::string_view bytes);

// Replaces each byte that is not part of valid UTF-8. Protobuf strings need this.
std::string CleanUtf8(absl::string_view bytes);

// Unicode NFC, in which an accent has one spelling. What is not UTF-8 is left as it is.
std::string Composed(absl::string_view text);

// Valid UTF-8 on one line, without control characters or colour codes, cut to `max_characters`.
std::string OneLine(absl::string_view bytes, size_t max_characters = 400);

// An id that somebody typed, as it is stored.
std::string CleanId(absl::string_view typed);

// The text without the space around it, or `fallback` if nothing is left.
std::string Or(absl::string_view text, absl::string_view fallback);

// At most the first `max_bytes`, as valid UTF-8, not ending within a character.
std::string Head(absl::string_view bytes, size_t max_bytes);

// At most the last `max_bytes`, as valid UTF-8, starting at a line where one is near.
std::string Tail(absl::string_view bytes, size_t max_bytes);

// The name that `word` is probably a misspelling of, or "".
std::string Closest(absl::string_view word, const std::vector<std::string>& names);

// `; did you mean "x"?`, or "".
std::string Suggestion(absl::string_view word, const std::vector<std::string>& names);

// "1 item", "2 items".
std::string Count(int64_t count, absl::string_view noun);

// "a, b, c and 4 more".
std::string ListSome(const std::vector<std::string>& names, size_t most = 5);

// "850ms", "42s", "3m05s", "2h10m".
std::string FormatMillis(int64_t millis);

// 16 hex digits that no other call returns.
std::string RandomId();

}  // namespace platy

#endif  // PLATY_COMMON_BASE_TEXT_H_
