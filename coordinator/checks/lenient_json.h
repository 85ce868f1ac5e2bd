// Reads JSON that another program wrote: what is missing or of the wrong type is empty.
#ifndef PLATY_COORDINATOR_CHECKS_LENIENT_JSON_H_
#define PLATY_COORDINATOR_CHECKS_LENIENT_JSON_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace platy::checks {

// A value within a document, which it keeps alive. Cheap to copy.
class JsonValue {
 public:
  // Each list or object that starts a line of the text, or follows another. Other text is skipped.
  static std::vector<JsonValue> FindAll(absl::string_view text);

  JsonValue operator[](const char* key) const;
  // An element of a list.
  JsonValue At(int index) const;
  std::vector<JsonValue> Elements() const;

  bool exists() const;
  bool is_list() const;
  bool IsFalse() const;
  std::string Text() const;
  int Number(int fallback = 0) const;

 private:
  explicit JsonValue(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}

  // Null if it is missing.
  std::shared_ptr<const nlohmann::json> value_;
};

}  // namespace platy::checks

#endif  // PLATY_COORDINATOR_CHECKS_LENIENT_JSON_H_
