#include "coordinator/code_checks/find_json.h"

#include <algorithm>

namespace platy::code_checks {
namespace {

// Each false start may cost a pass over the rest of the text.
constexpr int kMostFalseStarts = 100;

// The length of the brackets that open `text`, with what they hold; 0 if they never close.
size_t BracketedLength(absl::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (text[i] == '\\') ++i;
    } else if (text[i] == '[' || text[i] == '{') {
      ++depth;
    } else if ((text[i] == ']' || text[i] == '}') && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

}  // namespace

std::vector<JsonValue> FindJson(absl::string_view text) {
  std::vector<JsonValue> documents;
  for (int false_starts = 0; !text.empty() && false_starts < kMostFalseStarts;) {
    if (text[0] == '[' || text[0] == '{') {
      const size_t length = BracketedLength(text);
      if (JsonValue document = JsonValue::Parse(text.substr(0, length)); document.exists()) {
        documents.push_back(std::move(document));
        text.remove_prefix(length);
        continue;
      }
      ++false_starts;
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return documents;
}

}  // namespace platy::code_checks
