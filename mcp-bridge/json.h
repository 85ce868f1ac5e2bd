// JSON values, and parsing within limits.
#ifndef PLATY_MCP_BRIDGE_JSON_H_
#define PLATY_MCP_BRIDGE_JSON_H_

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace platy::mcp {

// Keeps keys in the order of the protos' fields.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 64;
inline constexpr int kMaxJsonKeys = 10'000;

absl::StatusOr<Json> ParseJson(absl::string_view text);

// Invalid UTF-8 is replaced. Compact unless `indent` is given.
std::string Dump(const Json& value, int indent = -1);

// Null if `object` is no object or has no such key.
const Json& Member(const Json& object, const std::string& key);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_JSON_H_
