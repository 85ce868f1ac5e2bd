// Reads YAML as people write it, and collects each problem with its file and line.
#ifndef PLATY_COORDINATOR_BACKLOG_YAML_FIELDS_H_
#define PLATY_COORDINATOR_BACKLOG_YAML_FIELDS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/rules/scheduling/surfaces.h"
#include "google/protobuf/generated_enum_reflection.h"

namespace platy {

struct YamlNode;

// Where problems go, as `path:line: message`.
struct Problems {
  std::string path;
  Strings* list = nullptr;
  // The line of the file on which the YAML starts.
  int first_line = 1;

  void Add(int line, const std::string& message) const;
};

// Decodes a file's bytes. Nothing, and a problem, if they are not text.
std::optional<std::string> DecodeFile(absl::string_view bytes, const Problems& problems);

// One YAML mapping. Keys match in any letter case. A missing or null value is not set; a wrong one
// is not set either, and is a problem.
class Fields {
 public:
  // Nothing if the text is not a mapping. An empty text is an empty one.
  static std::optional<Fields> Parse(const std::string& text, Problems problems);

  std::optional<std::string> Text(const std::string& key);
  // Not blank.
  std::string RequiredText(const std::string& key);
  std::optional<bool> Bool(const std::string& key);
  std::optional<int> Int(const std::string& key, int min, int max);
  std::optional<int64_t> Millis(const std::string& key);
  // Returns the choice, as it is spelt in `choices`.
  std::optional<std::string> Choice(const std::string& key,
                                    const std::vector<std::string>& choices);

  template <typename Type>
  Type Enum(const std::string& key, Type fallback = {}) {
    return static_cast<Type>(
        EnumNumber(key, google::protobuf::GetEnumDescriptor<Type>()).value_or(fallback));
  }

  // One bare value is a list of one.
  Strings List(const std::string& key);
  // Those in which ` #12` is a reference, and not a comment.
  Strings Sentences(const std::string& key);
  // Refuses lines that lack their dashes, which YAML would join into one.
  Strings Commands(const std::string& key);
  // Upper-cased and split at commas and spaces.
  Strings Ids(const std::string& key);
  // Normalized, and inside the project.
  Strings Paths(const std::string& key);

  Fields Section(const std::string& key);
  std::vector<Fields> Sections(const std::string& key);

  // As they are written.
  std::vector<std::string> Keys() const;
  bool Has(const std::string& key);
  // Unlike Has, it does not make the key a known one, and an empty list is no value.
  bool HasEntries(const std::string& key) const;
  bool IsText(const std::string& key);
  void Require(const std::string& key);
  // Of the key, or of the mapping if it has no such key.
  int Line(const std::string& key) const;
  void Complain(const std::string& key, const std::string& message) const;

  // A key that has not been asked for is a problem.
  void RejectUnknown() const;
  // Such a key is a problem only if it looks like a missing one, misspelt.
  void RejectMisspelt() const;
  // Such a key is a problem if `other` has been asked for it.
  void RejectKeysOf(const Fields& other) const;

  // From now on, this mapping's problems go to `list`.
  void ReportTo(Strings* list) { problems_.list = list; }

 private:
  struct Member {
    std::string key;
    int line;
    std::shared_ptr<const YamlNode> value;
  };

  Fields(const YamlNode& node, Problems problems, std::string prefix, int line);

  const Member* Lookup(const std::string& key) const;
  // Notes the key as known. Null if it has no value.
  const YamlNode* Find(const std::string& key);
  std::optional<int> EnumNumber(const std::string& key,
                                const google::protobuf::EnumDescriptor* type);
  Strings Entries(const std::string& key, bool are_sentences);
  void RefuseJoinedLines(const std::string& key);
  std::string TextOf(const YamlNode& scalar, const std::string& key) const;
  bool IsKnown(const std::string& key) const;

  Problems problems_;
  // "run." for the mapping under `run`.
  std::string prefix_;
  int line_;
  std::vector<Member> members_;
  std::vector<std::string> known_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_YAML_FIELDS_H_
