#include "mcp-bridge/json.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy::mcp {

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  struct OverLimit {
    std::string what;
  };
  // An ordered object finds a key by a linear search, so their number is limited like the depth.
  std::vector<int> keys(kMaxJsonDepth + 2);
  const auto watch = [&](int depth, Json::parse_event_t event, const Json&) {
    if (depth > kMaxJsonDepth) throw OverLimit{absl::StrCat("nested deeper than ", kMaxJsonDepth)};
    if (event == Json::parse_event_t::object_start) keys[depth + 1] = 0;
    if (event == Json::parse_event_t::key && ++keys[depth] > kMaxJsonKeys) {
      throw OverLimit{absl::StrCat("an object with more than ", kMaxJsonKeys, " keys")};
    }
    return true;
  };
  try {
    return Json::parse(text.begin(), text.end(), watch);
  } catch (const OverLimit& limit) {
    return absl::InvalidArgumentError("the JSON is " + limit.what);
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
