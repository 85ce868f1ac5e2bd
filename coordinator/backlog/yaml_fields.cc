#include "coordinator/backlog/yaml_fields.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr int kMostProblems = 20;
// Aliases let a small file stand for a huge one; these bound what reading it can cost.
constexpr size_t kMostEntries = 10'000;
constexpr size_t kMostListBytes = 1 << 20;

std::string Quoted(absl::string_view text) { return absl::StrCat("\"", OneLine(text, 60), "\""); }

std::string Trimmed(const YAML::Node& scalar) {
  return CleanUtf8(absl::StripAsciiWhitespace(scalar.Scalar()));
}

// The parser notices an unclosed bracket only later; this finds the line that opened it.
int LineOfUnclosedBracket(const std::string& text, int noticed) {
  int line = 0;
  for (const absl::string_view content : absl::StrSplit(text, '\n')) {
    const auto count = [&](char c) { return std::count(content.begin(), content.end(), c); };
    if (count('[') + count('{') > count(']') + count('}')) return line;
    if (++line > noticed) break;
  }
  return noticed;
}

}  // namespace

void Problems::Add(int line, const std::string& message) const {
  if (list->size() < kMostProblems) list->Add(absl::StrCat(path, ":", line, ": ", message));
}

std::optional<std::string> DecodeFile(absl::string_view bytes, const Problems& problems) {
  absl::StatusOr<std::string> text = DecodeText(bytes);
  if (text.ok()) return *std::move(text);
  problems.list->Add(absl::StrCat(problems.path, ":", text.status().message()));
  return std::nullopt;
}

std::optional<Fields> Fields::Parse(const std::string& text, Problems problems) {
  const int first = problems.first_line;
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& node) { return node.IsNull(); });
    if (documents.size() > 1) {
      problems.Add(first + documents[1].Mark().line, "a second YAML document starts here");
    } else if (!documents.empty() && !documents[0].IsMap()) {
      problems.Add(first + documents[0].Mark().line, "expected `key: value` lines");
    } else {
      return Fields(documents.empty() ? YAML::Node() : documents[0], std::move(problems), "",
                    first);
    }
  } catch (const YAML::DeepRecursion& error) {
    problems.Add(first + error.mark.line, "the YAML is nested too deeply");
  } catch (const YAML::Exception& error) {
    const bool unclosed = absl::StrContains(error.msg, "flow not found");
    const int line = std::max(error.mark.line, 0);
    problems.Add(
        first + (unclosed ? LineOfUnclosedBracket(text, line) : line),
        absl::StrCat("not valid YAML: ", unclosed ? "a bracket is not closed" : OneLine(error.msg),
                     error.msg == "illegal map value"
                         ? "; check the indentation, and quote a value that holds \": \""
                         : ""));
  }
  return std::nullopt;
}

Fields::Fields(const YAML::Node& node, Problems problems, std::string prefix, int line)
    : problems_(std::move(problems)), prefix_(std::move(prefix)), line_(line) {
  if (!node.IsMap()) return;
  if (node.size() > kMostEntries) {
    problems_.Add(line, absl::StrCat("more than ", kMostEntries, " keys"));
    return;
  }
  absl::flat_hash_set<std::string> seen;
  for (const auto& pair : node) {
    Member member = {OneLine(pair.first.Scalar(), 100),
                     problems_.first_line + pair.first.Mark().line,
                     std::make_shared<YAML::Node>(pair.second)};
    if (!seen.insert(absl::AsciiStrToLower(member.key)).second) {
      problems_.Add(member.line, absl::StrCat(prefix_, member.key, " is given twice"));
    } else if (member.key == "<<") {
      problems_.Add(member.line, "YAML merge keys (<<) are not supported; write the keys out");
    } else {
      members_.push_back(std::move(member));
    }
  }
}

std::optional<std::string> Fields::Text(const std::string& key) {
  const YAML::Node* node = Find(key);
  if (node == nullptr) return std::nullopt;
  if (node->IsScalar()) return Trimmed(*node);
  Complain(key, "must be text; quote it if it starts with [ or {");
  return std::nullopt;
}

std::string Fields::RequiredText(const std::string& key) {
  Require(key);
  const std::optional<std::string> text = Text(key);
  if (text && text->empty()) Complain(key, "is blank");
  return text.value_or("");
}

std::optional<bool> Fields::Bool(const std::string& key) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  if (bool value = false; absl::SimpleAtob(*text, &value)) return value;
  Complain(key, "must be true or false, not " + Quoted(*text));
  return std::nullopt;
}

std::optional<int> Fields::Int(const std::string& key, int min, int max) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  if (int value = 0; absl::SimpleAtoi(*text, &value) && value >= min && value <= max) return value;
  Complain(key,
           absl::StrCat("must be a whole number from ", min, " to ", max, ", not ", Quoted(*text)));
  return std::nullopt;
}

std::optional<int64_t> Fields::Millis(const std::string& key) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  absl::Duration value;
  if (absl::ParseDuration(absl::StrReplaceAll(absl::AsciiStrToLower(*text), {{" ", ""}}), &value) &&
      value >= absl::Milliseconds(100) && value <= absl::Hours(24 * 30)) {
    return absl::ToInt64Milliseconds(value);
  }
  Complain(key, "must be a time from 100ms to 720h, such as 30s or 1h30m, not " + Quoted(*text));
  return std::nullopt;
}

std::optional<std::string> Fields::Choice(const std::string& key,
                                          const std::vector<std::string>& choices) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  for (const std::string& choice : choices) {
    if (absl::EqualsIgnoreCase(*text, choice)) return choice;
  }
  Complain(key, absl::StrCat("must be ", absl::StrJoin(choices, " or "), ", not ", Quoted(*text)));
  return std::nullopt;
}

std::optional<int> Fields::EnumNumber(const std::string& key,
                                      const google::protobuf::EnumDescriptor* type) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  const absl::StatusOr<int> number = ParseEnum(type, *text);
  if (number.ok()) return *number;
  Complain(key, MessageOf(number.status()));
  return std::nullopt;
}

Strings Fields::List(const std::string& key) {
  Strings values;
  const YAML::Node* node = Find(key);
  if (node == nullptr) return values;
  size_t bytes = 0;
  const auto add = [&](const YAML::Node& entry) {
    if (entry.IsScalar()) {
      if (std::string value = Trimmed(entry); !value.empty()) values.Add(std::move(value));
    } else if (!entry.IsNull()) {
      problems_.Add(
          problems_.first_line + entry.Mark().line,
          absl::StrCat(prefix_, key, " must be a list of text; quote an entry that holds ",
                       "\": \" or starts with [ or {"));
    }
    bytes += entry.Scalar().size();
  };
  if (!node->IsSequence()) add(*node);
  for (size_t i = 0; node->IsSequence() && i < node->size(); ++i) {
    add((*node)[i]);
    if (bytes <= kMostListBytes) continue;
    Complain(key, "holds more than 1 MB");
    return {};
  }
  return values;
}

Strings Fields::Ids(const std::string& key) {
  Strings ids;
  absl::flat_hash_set<std::string> seen;
  for (const std::string& value : List(key)) {
    for (absl::string_view word :
         absl::StrSplit(value, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
      if (std::string id = absl::AsciiStrToUpper(word); seen.insert(id).second)
        ids.Add(std::move(id));
    }
  }
  return ids;
}

Strings Fields::Paths(const std::string& key) {
  Strings paths;
  for (const std::string& value : List(key)) {
    absl::StatusOr<std::string> path = NormalizePath(value);
    if (path.ok()) {
      paths.Add(*std::move(path));
    } else {
      Complain(key, MessageOf(path.status()));
    }
  }
  return paths;
}

Fields Fields::Section(const std::string& key) {
  const YAML::Node* node = Find(key);
  if (node != nullptr && !node->IsMap()) Complain(key, "must hold `key: value` lines");
  return {node != nullptr ? *node : YAML::Node(), problems_, prefix_ + key + ".", Line(key)};
}

std::vector<Fields> Fields::Sections(const std::string& key) {
  std::vector<Fields> sections;
  const YAML::Node* node = Find(key);
  if (node == nullptr) return sections;
  if (!node->IsSequence() || node->size() > kMostEntries) {
    Complain(key, absl::StrCat("must be a list of at most ", kMostEntries, " entries"));
    return sections;
  }
  for (const auto& entry : *node) {
    const int line = problems_.first_line + entry.Mark().line;
    if (entry.IsMap()) {
      sections.push_back({entry, problems_, prefix_ + key + ".", line});
    } else {
      problems_.Add(line, absl::StrCat("each entry of ", prefix_, key, " must hold `key: value`"));
    }
  }
  return sections;
}

std::vector<std::string> Fields::Keys() const {
  std::vector<std::string> keys;
  for (const Member& member : members_) keys.push_back(member.key);
  return keys;
}

bool Fields::Has(const std::string& key) { return Find(key) != nullptr; }

bool Fields::IsText(const std::string& key) { return Has(key) && Find(key)->IsScalar(); }

void Fields::Require(const std::string& key) {
  if (!Has(key)) Complain(key, "is missing");
}

int Fields::Line(const std::string& key) const {
  const Member* member = Lookup(key);
  return member != nullptr ? member->line : line_;
}

void Fields::Complain(const std::string& key, const std::string& message) const {
  problems_.Add(Line(key), absl::StrCat(prefix_, key, " ", message));
}

void Fields::RejectUnknown() const {
  for (const Member& member : members_) {
    if (IsKnown(member.key)) continue;
    const std::string suggestion = Suggestion(member.key, known_);
    Complain(member.key,
             absl::StrCat("is not a known key",
                          suggestion.empty() ? "; the keys are " + absl::StrJoin(known_, ", ")
                                             : suggestion));
  }
}

void Fields::RejectMisspelt() const {
  for (const Member& member : members_) {
    if (IsKnown(member.key)) continue;
    const std::string closest = Closest(member.key, known_);
    if (!closest.empty() && Lookup(closest) == nullptr) {
      Complain(member.key, "is not a known key" + Suggestion(member.key, known_));
    }
  }
}

const Fields::Member* Fields::Lookup(const std::string& key) const {
  for (const Member& member : members_) {
    if (absl::EqualsIgnoreCase(member.key, key)) return &member;
  }
  return nullptr;
}

const YAML::Node* Fields::Find(const std::string& key) {
  if (!IsKnown(key)) known_.push_back(key);
  const Member* member = Lookup(key);
  return member == nullptr || member->value->IsNull() ? nullptr : member->value.get();
}

bool Fields::IsKnown(const std::string& key) const {
  return std::any_of(known_.begin(), known_.end(),
                     [&](const std::string& known) { return absl::EqualsIgnoreCase(known, key); });
}

}  // namespace platy
