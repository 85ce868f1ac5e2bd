// Changes to a settings file that leave every other byte as it is, comments included.
#ifndef PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_TEXT_H_
#define PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_TEXT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// The keys that lead to a value. In a JSON list a key is an index, which may be one past the end.
using KeyPath = std::vector<std::string>;

struct Syntax {
  // An object; an empty one for a blank text. An error says where the text is wrong.
  absl::StatusOr<Json> (*parse)(const std::string& text);
  // The text with `value` at `path`, in place of what was there. The text must parse, and each
  // value above the path must be absent or able to hold it.
  absl::StatusOr<std::string> (*set)(const std::string& text, const KeyPath& path,
                                     const Json& value);
};

// Takes comments, trailing commas and a byte order mark.
extern const Syntax kJsonSyntax;
extern const Syntax kTomlSyntax;

inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline std::string LineEndOf(const std::string& text) {
  return text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
}

// Where the line that holds `offset` starts.
inline size_t LineStart(const std::string& text, size_t offset) {
  return offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
}

// `value` inside an object for each key of `path` from `depth` on.
inline Json Nested(const KeyPath& path, size_t depth, Json value) {
  for (size_t i = path.size(); i > depth; --i) value = Json{{path[i - 1], std::move(value)}};
  return value;
}

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_TEXT_H_
