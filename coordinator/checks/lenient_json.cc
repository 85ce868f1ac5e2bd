#include "coordinator/checks/lenient_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace platy::checks {
namespace {

using Json = nlohmann::json;

// Each false start may cost a pass over the rest of the text.
constexpr int kMostFalseStarts = 100;
constexpr double kLargestNumber = 1e9;

// The length of the brackets that open `text`, with what they hold; 0 if they never close.
size_t BracketedLength(absl::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (text[i] == '\\') ++i;
    } else if (text[i] == '[' || text[i] == '{') {
      ++depth;
    } else if ((text[i] == ']' || text[i] == '}') && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

}  // namespace

std::vector<JsonValue> JsonValue::FindAll(absl::string_view text) {
  std::vector<JsonValue> documents;
  for (int false_starts = 0; !text.empty() && false_starts < kMostFalseStarts;) {
    if (text[0] == '[' || text[0] == '{') {
      const size_t length = BracketedLength(text);
      auto document = std::make_shared<const Json>(
          Json::parse(text.begin(), text.begin() + length, nullptr, /*allow_exceptions=*/false));
      if (!document->is_discarded()) {
        documents.push_back(JsonValue(std::move(document)));
        text.remove_prefix(length);
        continue;
      }
      ++false_starts;
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return documents;
}

JsonValue JsonValue::operator[](const char* key) const {
  if (!exists() || !value_->contains(key)) return JsonValue(nullptr);
  return JsonValue({value_, &value_->at(key)});
}

JsonValue JsonValue::At(int index) const {
  if (!is_list() || index < 0 || index >= std::ssize(*value_)) return JsonValue(nullptr);
  return JsonValue({value_, &value_->at(index)});
}

std::vector<JsonValue> JsonValue::Elements() const {
  std::vector<JsonValue> elements;
  for (int i = 0; is_list() && i < std::ssize(*value_); ++i) elements.push_back(At(i));
  return elements;
}

bool JsonValue::exists() const { return value_ != nullptr && !value_->is_null(); }

bool JsonValue::is_list() const { return exists() && value_->is_array(); }

bool JsonValue::IsFalse() const { return exists() && value_->is_boolean() && !value_->get<bool>(); }

std::string JsonValue::Text() const {
  return exists() && value_->is_string() ? value_->get<std::string>() : "";
}

int JsonValue::Number(int fallback) const {
  if (!exists() || !value_->is_number()) return fallback;
  return static_cast<int>(std::clamp(value_->get<double>(), -kLargestNumber, kLargestNumber));
}

}  // namespace platy::checks
