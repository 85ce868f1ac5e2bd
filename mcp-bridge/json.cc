#include "mcp-bridge/json.h"

#include "absl/strings/str_cat.h"
#include "common/base/json_size.h"
#include "common/base/text.h"

namespace platy::mcp {

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  const JsonSize size = MeasureJson(text);
  const auto over = [](const auto&... what) {
    return absl::InvalidArgumentError(absl::StrCat("the JSON ", what...));
  };
  if (size.depth > kMaxJsonDepth) return over("is nested deeper than ", kMaxJsonDepth);
  // An ordered object finds a key by a linear search, so their number is limited like the depth.
  if (size.keys > kMaxJsonKeys) return over("has an object with more than ", kMaxJsonKeys, " keys");
  if (size.values > kMostJsonValues) return over("holds more than ", kMostJsonValues, " values");
  try {
    return Json::parse(text.begin(), text.end());
  } catch (const Json::exception& error) {
    const absl::string_view what = error.what();
    return absl::InvalidArgumentError("not valid JSON: " +
                                      OneLine(what.substr(what.find(']') + 1), 200));
  }
}

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& Member(const Json& object, const std::string& key) {
  static const Json* const kNull = new Json();
  const auto found = object.find(key);
  return found == object.end() ? *kNull : *found;
}

}  // namespace platy::mcp
