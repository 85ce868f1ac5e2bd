#include "coordinator/platypus/json_text.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/json_size.h"

namespace platy::platypus {
namespace {

using Value = nlohmann::json;

constexpr int kDeepest = 64;

// Null if it is not JSON, or is larger than a tool's argument can be.
Value Parse(const std::string& text) {
  const JsonSize size = MeasureJson(text);
  if (size.depth > kDeepest || size.values > kMostJsonValues) return {};
  Value value = Value::parse(text, nullptr, /*allow_exceptions=*/false);
  return value.is_discarded() ? Value() : value;
}

std::string Dump(const Value& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Value::error_handler_t::replace);
}

Value At(const Value& object, const std::string& key) {
  return object.contains(key) ? object[key] : Value();
}

bool LooksSecret(const std::string& key) {
  const std::string lower = absl::AsciiStrToLower(key);
  for (const char* word : {"token", "secret", "password", "cookie", "authorization"}) {
    if (absl::StrContains(lower, word)) return true;
  }
  return false;
}

void RedactIn(Value& value) {
  if (!value.is_structured()) return;
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (value.is_object() && LooksSecret(member.key())) *member = "[redacted]";
    RedactIn(*member);
  }
}

void Append(std::string& members, const std::string& key, const Value& value) {
  absl::StrAppend(&members, members.empty() ? "" : ",", Dump(key), ":", Dump(value));
}

}  // namespace

JsonObject& JsonObject::Text(const std::string& key, const std::string& text) {
  Append(members_, key, text.empty() ? Value() : Value(text));
  return *this;
}

JsonObject& JsonObject::Texts(const std::string& key, const std::vector<std::string>& texts) {
  Append(members_, key, texts);
  return *this;
}

JsonObject& JsonObject::Json(const std::string& key, const std::string& json) {
  Append(members_, key, Parse(json));
  return *this;
}

std::string JsonTextAt(const std::string& object, const std::string& key) {
  const Value value = At(Parse(object), key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> JsonTexts(const std::string& json, const std::string& key) {
  std::vector<std::string> texts;
  for (const Value& entry : key.empty() ? Parse(json) : At(Parse(json), key)) {
    if (entry.is_string()) texts.push_back(entry.get<std::string>());
  }
  return texts;
}

std::string JsonObjectOrNothing(const std::string& json) {
  const Value value = Parse(json);
  return value.is_object() ? Dump(value) : "";
}

std::string Redact(const std::string& object) {
  Value value = Parse(object);
  RedactIn(value);
  return value.is_null() ? "" : Dump(value);
}

}  // namespace platy::platypus
