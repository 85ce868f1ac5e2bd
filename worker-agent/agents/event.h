// The JSON that agent CLIs speak. This header is free of the JSON library, which is slow to
// compile.
#ifndef PLATY_WORKER_AGENT_AGENTS_EVENT_H_
#define PLATY_WORKER_AGENT_AGENTS_EVENT_H_

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace platy {

// A JSON object, or a part of one. Events change between versions, so whatever is missing or of
// another type reads as empty.
class Event {
 public:
  // Nothing unless the line is an object.
  static std::optional<Event> Parse(absl::string_view line);

  Event operator[](const char* key) const;
  // The elements of an array, or the values of an object.
  std::vector<Event> items() const;

  bool exists() const;
  bool is(bool value) const;
  std::string text() const;
  // Never negative, and small enough to be added up.
  double number() const;
  int64_t count() const { return static_cast<int64_t>(number()); }
  std::string json() const;

 private:
  explicit Event(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}

  std::shared_ptr<const nlohmann::json> value_;
};

// As JSON.
std::string Quote(absl::string_view text);
std::string QuoteList(const std::vector<std::string>& texts);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_EVENT_H_
