#include "common/base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/base/json_size.h"

namespace platy {
namespace {

using Json = nlohmann::json;

// Printing recurses, so what lies deeper is dropped.
constexpr int kDeepest = 100;
constexpr double kLargestNumber = 1e14;
constexpr double kLargestInteger = 1e9;

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void Redact(absl::FunctionRef<bool(const std::string&)> is_secret, Json& value) {
  if (!value.is_structured()) return;
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (value.is_object() && is_secret(member.key())) *member = "[redacted]";
    Redact(is_secret, *member);
  }
}

void DropBelow(int levels, Json& value) {
  if (!value.is_structured()) return;
  if (levels == 0) return value.clear();
  for (Json& part : value) DropBelow(levels - 1, part);
}

}  // namespace

JsonValue JsonValue::Parse(absl::string_view text) {
  const JsonSize size = MeasureJson(text);
  if (size.values > kMostJsonValues) return {};
  Json value = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return {};
  if (size.depth > kDeepest) DropBelow(kDeepest, value);
  return JsonValue(std::make_shared<const Json>(std::move(value)));
}

std::optional<JsonValue> JsonValue::ParseObject(absl::string_view text) {
  JsonValue value = Parse(text);
  if (!value.exists() || !value.value_->is_object()) return std::nullopt;
  return value;
}

JsonValue JsonValue::operator[](absl::string_view key) const {
  if (!exists()) return *this;
  const auto found = value_->find(std::string(key));
  return JsonValue({value_, found == value_->end() ? nullptr : &*found});
}

JsonValue JsonValue::At(int index) const {
  if (!is_list() || index < 0 || index >= std::ssize(*value_)) return {};
  return JsonValue({value_, &value_->at(index)});
}

std::vector<JsonValue> JsonValue::elements() const {
  return is_list() ? items() : std::vector<JsonValue>();
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> items;
  if (!exists() || !value_->is_structured()) return items;
  for (const Json& item : *value_) items.push_back(JsonValue({value_, &item}));
  return items;
}

bool JsonValue::exists() const { return value_ != nullptr && !value_->is_null(); }

bool JsonValue::has(absl::string_view key) const { return (*this)[key].value_ != nullptr; }

bool JsonValue::is_list() const { return exists() && value_->is_array(); }

bool JsonValue::is(bool value) const {
  return exists() && value_->is_boolean() && value_->get<bool>() == value;
}

std::string JsonValue::text() const {
  return exists() && value_->is_string() ? value_->get<std::string>() : "";
}

std::vector<std::string> JsonValue::texts() const {
  std::vector<std::string> texts;
  for (const JsonValue& element : elements()) {
    if (element.value_->is_string()) texts.push_back(element.text());
  }
  return texts;
}

double JsonValue::number() const {
  return exists() && value_->is_number() ? std::clamp(value_->get<double>(), 0.0, kLargestNumber)
                                         : 0;
}

int JsonValue::integer(int fallback) const {
  if (!exists() || !value_->is_number()) return fallback;
  return static_cast<int>(std::clamp(value_->get<double>(), -kLargestInteger, kLargestInteger));
}

std::string JsonValue::Redacted(absl::FunctionRef<bool(const std::string&)> is_secret) const {
  Json copy = exists() ? *value_ : Json();
  Redact(is_secret, copy);
  return Dump(copy);
}

std::string JsonValue::json() const { return exists() ? Dump(*value_) : "null"; }

std::string Quote(absl::string_view text) { return Dump(std::string(text)); }

std::string QuoteList(const std::vector<std::string>& texts) { return Dump(texts); }

JsonObject& JsonObject::Add(const std::string& key, const std::string& json) {
  absl::StrAppend(&members_, members_.empty() ? "" : ",", Quote(key), ":", json);
  return *this;
}

}  // namespace platy
