#include "worker-agent/agents/event.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/json_size.h"

namespace platy {
namespace {

using Json = nlohmann::json;

// Printing recurses, so what lies deeper is dropped.
constexpr int kDeepest = 100;
constexpr double kLargestNumber = 1e14;

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void DropBelow(int levels, Json& value) {
  if (!value.is_structured()) return;
  if (levels == 0) return value.clear();
  for (Json& part : value) DropBelow(levels - 1, part);
}

}  // namespace

std::optional<Event> Event::Parse(absl::string_view line) {
  const JsonSize size = MeasureJson(line);
  if (size.values > kMostJsonValues) return std::nullopt;
  Json value = Json::parse(line.begin(), line.end(), nullptr, /*allow_exceptions=*/false);
  if (!value.is_object()) return std::nullopt;
  if (size.depth > kDeepest) DropBelow(kDeepest, value);
  return Event(std::make_shared<const Json>(std::move(value)));
}

Event Event::operator[](const char* key) const {
  if (!exists()) return *this;
  const auto found = value_->find(key);
  return Event({value_, found == value_->end() ? nullptr : &*found});
}

std::vector<Event> Event::items() const {
  std::vector<Event> items;
  if (!exists() || !value_->is_structured()) return items;
  for (const Json& item : *value_) items.push_back(Event({value_, &item}));
  return items;
}

bool Event::exists() const { return value_ != nullptr && !value_->is_null(); }

bool Event::is(bool value) const {
  return exists() && value_->is_boolean() && value_->get<bool>() == value;
}

std::string Event::text() const {
  return exists() && value_->is_string() ? value_->get<std::string>() : "";
}

double Event::number() const {
  return exists() && value_->is_number() ? std::clamp(value_->get<double>(), 0.0, kLargestNumber)
                                         : 0;
}

std::string Event::json() const { return exists() ? Dump(*value_) : "null"; }

std::string Quote(absl::string_view text) { return Dump(std::string(text)); }

std::string QuoteList(const std::vector<std::string>& texts) { return Dump(texts); }

}  // namespace platy
