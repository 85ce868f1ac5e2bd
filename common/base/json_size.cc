#include "common/base/json_size.h"

#include <algorithm>
#include <vector>

namespace platy {

JsonSize MeasureJson(absl::string_view text) {
  JsonSize size;
  std::vector<size_t> keys_of_open;
  bool quoted = false;
  for (size_t i = 0; i < text.size() && size.values <= kMostJsonValues; ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      ++size.values;
      keys_of_open.push_back(0);
      size.depth = std::max(size.depth, keys_of_open.size());
    } else if (c == ',') {
      ++size.values;
    } else if (c == ':' && !keys_of_open.empty()) {
      size.keys = std::max(size.keys, ++keys_of_open.back());
    } else if ((c == ']' || c == '}') && !keys_of_open.empty()) {
      keys_of_open.pop_back();
    }
  }
  return size;
}

}  // namespace platy
