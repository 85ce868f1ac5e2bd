// The little that the coordinator does with free JSON objects, which it keeps as text.
#ifndef PLATY_COORDINATOR_PLATYPUS_JSON_TEXT_H_
#define PLATY_COORDINATOR_PLATYPUS_JSON_TEXT_H_

#include <string>
#include <vector>

namespace platy::platypus {

// Builds an object, key by key.
class JsonObject {
 public:
  // An empty text is null.
  JsonObject& Text(const std::string& key, const std::string& text);
  JsonObject& Texts(const std::string& key, const std::vector<std::string>& texts);
  // What is not JSON is null.
  JsonObject& Json(const std::string& key, const std::string& json);

  std::string Build() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

// "" unless `object` is an object with a string at `key`.
std::string JsonTextAt(const std::string& object, const std::string& key);
// The strings of a list; with a `key`, of the list at that key.
std::vector<std::string> JsonTexts(const std::string& json, const std::string& key = "");
// The text again if it is an object, else "".
std::string JsonObjectOrNothing(const std::string& json);

// At any depth, a value whose key suggests a credential becomes "[redacted]".
std::string Redact(const std::string& object);

}  // namespace platy::platypus

#endif  // PLATY_COORDINATOR_PLATYPUS_JSON_TEXT_H_
