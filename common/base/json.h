// Reading JSON that another program wrote, and writing small objects. This header is free of the
// JSON library, which is slow to compile.
#ifndef PLATY_COMMON_BASE_JSON_H_
#define PLATY_COMMON_BASE_JSON_H_

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace platy {

// A value within a document, which it keeps alive. Cheap to copy. Formats change between versions,
// so whatever is missing or of another type reads as empty.
class JsonValue {
 public:
  JsonValue() = default;

  // The value does not exist if the text is not JSON, or has more than kMostJsonValues.
  static JsonValue Parse(absl::string_view text);
  static std::optional<JsonValue> ParseObject(absl::string_view text);

  JsonValue operator[](absl::string_view key) const;

  // An element of a list.
  JsonValue At(int index) const;
  std::vector<JsonValue> elements() const;
  // The elements of a list, or the values of an object.
  std::vector<JsonValue> items() const;

  bool exists() const;
  // Also if its value is null.
  bool has(absl::string_view key) const;
  bool is_list() const;
  bool is(bool value) const;
  std::string text() const;
  // The strings of a list.
  std::vector<std::string> texts() const;
  // Never negative, and small enough to be added up.
  double number() const;
  int64_t count() const { return static_cast<int64_t>(number()); }
  // Cut to a billion either way.
  int integer(int fallback = 0) const;

  std::string json() const;
  // The same, with "[redacted]" for the value of each such key, at any depth.
  std::string Redacted(absl::FunctionRef<bool(const std::string&)> is_secret) const;

 private:
  explicit JsonValue(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}

  std::shared_ptr<const nlohmann::json> value_;
};

// As JSON.
std::string Quote(absl::string_view text);
std::string QuoteList(const std::vector<std::string>& texts);

// Builds an object, key by key.
class JsonObject {
 public:
  // An empty text is null.
  JsonObject& Text(const std::string& key, const std::string& text) {
    return Add(key, text.empty() ? "null" : Quote(text));
  }
  JsonObject& Texts(const std::string& key, const std::vector<std::string>& texts) {
    return Add(key, QuoteList(texts));
  }
  // What is not JSON is null.
  JsonObject& Json(const std::string& key, const std::string& json) {
    return Add(key, JsonValue::Parse(json).json());
  }
  std::string Build() const { return "{" + members_ + "}"; }

 private:
  JsonObject& Add(const std::string& key, const std::string& json);

  std::string members_;
};

}  // namespace platy

#endif  // PLATY_COMMON_BASE_JSON_H_
