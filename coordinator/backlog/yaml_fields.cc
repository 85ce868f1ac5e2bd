#include "coordinator/backlog/yaml_fields.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/base/edit_distance.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/yaml_tree.h"

namespace platy {
namespace {

constexpr int kMostProblems = 20;
constexpr size_t kMostEntries = 10'000;
constexpr size_t kMostListBytes = 1 << 20;
constexpr size_t kLongestPath = 4096;
constexpr size_t kLongestShortKey = 6;
constexpr char kNoBreakSpace[] = "\xC2\xA0";

std::string Quoted(absl::string_view text) { return absl::StrCat("\"", OneLine(text, 60), "\""); }

// A no-break space, a zero-width one or a byte order mark, as pasted text brings them.
bool HasInvisibleCharacter(absl::string_view key) {
  return absl::StrContains(key, kNoBreakSpace) || absl::StrContains(key, "\xE2\x80\x8B") ||
         absl::StrContains(key, "\xEF\xBB\xBF");
}

std::string WithoutSeparators(absl::string_view key) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"_", ""}, {"-", ""}, {" ", ""}});
}

std::string LostEndOf(const YamlNode& scalar) {
  return CleanUtf8(absl::StripTrailingAsciiWhitespace(scalar.lost_end));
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
  const auto parsed = ParseYaml(text);
  if (const auto* error = std::get_if<YamlError>(&parsed)) {
    problems.Add(first + error->line, error->message);
    return std::nullopt;
  }
  const YamlNode& root = *std::get<0>(parsed);
  if (root.kind == YamlNode::kMap || root.kind == YamlNode::kNull) {
    return Fields(root, std::move(problems), "", first);
  }
  problems.Add(first + root.line, "expected `key: value` lines");
  return std::nullopt;
}

Fields::Fields(const YamlNode& node, Problems problems, std::string prefix, int line)
    : problems_(std::move(problems)), prefix_(std::move(prefix)), line_(line) {
  if (node.kind != YamlNode::kMap) return;
  if (node.children.size() > 2 * kMostEntries) {
    problems_.Add(line, absl::StrCat("more than ", kMostEntries, " keys"));
    return;
  }
  absl::flat_hash_set<std::string> seen;
  for (size_t i = 0; i + 1 < node.children.size(); i += 2) {
    const YamlNode& key = *node.children[i];
    Member member = {OneLine(key.text, 100), problems_.first_line + key.line, node.children[i + 1]};
    if (HasInvisibleCharacter(member.key)) {
      problems_.Add(member.line, absl::StrCat("the key ", Quoted(member.key),
                                              " has a no-break or invisible space; retype it"));
    } else if (!seen.insert(absl::AsciiStrToLower(member.key)).second) {
      problems_.Add(member.line, absl::StrCat(prefix_, member.key, " is given twice"));
    } else if (member.key == "<<") {
      problems_.Add(member.line, "YAML merge keys (<<) are not supported; write the keys out");
    } else if (const size_t colon = member.key.find(':');
               member.value->kind == YamlNode::kNull && colon != std::string::npos) {
      problems_.Add(member.line,
                    absl::StrCat(prefix_, member.key, " needs a space after its colon"));
    } else {
      members_.push_back(std::move(member));
    }
  }
}

std::string Fields::TextOf(const YamlNode& scalar, const std::string& key) const {
  if (scalar.lost_start) {
    problems_.Add(problems_.first_line + scalar.line,
                  absl::StrCat(prefix_, key, " starts with !, which YAML drops; quote it"));
  }
  absl::string_view text = scalar.text;
  do {
    text = absl::StripAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kNoBreakSpace) || absl::ConsumeSuffix(&text, kNoBreakSpace));
  return CleanUtf8(text);
}

std::optional<std::string> Fields::Text(const std::string& key) {
  const YamlNode* node = Find(key);
  if (node == nullptr) return std::nullopt;
  if (node->kind == YamlNode::kScalar) return TextOf(*node, key);
  Complain(key, "must be text; quote it if it starts with [ or {");
  return std::nullopt;
}

std::string Fields::RequiredText(const std::string& key) {
  Require(key);
  const std::optional<std::string> text = Text(key);
  if (text && text->empty()) Complain(key, "is blank");
  // In a sentence, ` #12` is a reference and not a comment.
  const bool is_sentence = key == "title" || key == "goal" || key == "text" || key == "summary";
  if (text && is_sentence) return *text + LostEndOf(*Find(key));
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

Strings Fields::List(const std::string& key) { return Entries(key, /*are_sentences=*/false); }

Strings Fields::Sentences(const std::string& key) { return Entries(key, /*are_sentences=*/true); }

Strings Fields::Commands(const std::string& key) {
  RefuseJoinedLines(key);
  return List(key);
}

void Fields::RefuseJoinedLines(const std::string& key) {
  const YamlNode* node = Find(key);
  if (node == nullptr || node->kind != YamlNode::kScalar) return;
  // One that starts beside its key is a long line that was wrapped.
  const bool is_below = problems_.first_line + node->line > Line(key);
  if (absl::StartsWith(node->text, absl::StrCat("-", kNoBreakSpace))) {
    Complain(key, "has a no-break space after a dash; retype it");
  } else if (node->joined && is_below) {
    Complain(key, "has lines that YAML would join into one; start each with `- `");
  }
}

Strings Fields::Entries(const std::string& key, bool are_sentences) {
  Strings values;
  const YamlNode* node = Find(key);
  if (node == nullptr) return values;
  size_t bytes = 0;
  const auto add = [&](const YamlNode& entry) {
    if (entry.kind == YamlNode::kScalar) {
      std::string value = TextOf(entry, key);
      if (are_sentences) value += LostEndOf(entry);
      if (!value.empty()) values.Add(std::move(value));
    } else if (entry.kind != YamlNode::kNull) {
      problems_.Add(
          problems_.first_line + entry.line,
          absl::StrCat(prefix_, key, " must be a list of text; quote an entry that holds ",
                       "\": \" or starts with [ or {"));
    }
    bytes += entry.text.size();
  };
  if (node->kind != YamlNode::kList) {
    add(*node);
    return values;
  }
  for (const auto& entry : node->children) {
    add(*entry);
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
  RefuseJoinedLines(key);
  for (const std::string& value : List(key)) {
    absl::StatusOr<std::string> path = NormalizePath(value);
    if (!path.ok()) {
      Complain(key, MessageOf(path.status()));
    } else if (value.size() > kLongestPath) {
      Complain(key, absl::StrCat("has a path of more than ", kLongestPath, " bytes"));
    } else if (std::any_of(value.begin(), value.end(), absl::ascii_iscntrl)) {
      Complain(key, Quoted(value) + " has a line end or a tab; give one path an entry, with /");
    } else if ((IsText(key) ? value.find_first_of(",;")
                            : std::min(value.find(", "), value.find("; "))) < value.find('{')) {
      Complain(key, Quoted(value) + " would be one path; write a list as [a, b]");
    } else {
      paths.Add(*std::move(path));
    }
  }
  return paths;
}

Fields Fields::Section(const std::string& key) {
  const YamlNode* node = Find(key);
  if (node != nullptr && node->kind != YamlNode::kMap)
    Complain(key, "must hold `key: value` lines");
  const YamlNode empty;
  return {node != nullptr ? *node : empty, problems_, prefix_ + key + ".", Line(key)};
}

std::vector<Fields> Fields::Sections(const std::string& key) {
  std::vector<Fields> sections;
  const YamlNode* node = Find(key);
  if (node == nullptr) return sections;
  if (node->kind != YamlNode::kList || node->children.size() > kMostEntries) {
    Complain(key, absl::StrCat("must be a list of at most ", kMostEntries, " entries"));
    return sections;
  }
  for (const auto& entry : node->children) {
    const int line = problems_.first_line + entry->line;
    if (entry->kind == YamlNode::kMap) {
      sections.push_back({*entry, problems_, prefix_ + key + ".", line});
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

bool Fields::HasEntries(const std::string& key) const {
  const Member* member = Lookup(key);
  return member != nullptr && !(member->value->text.empty() && member->value->children.empty());
}

bool Fields::IsText(const std::string& key) {
  return Has(key) && Find(key)->kind == YamlNode::kScalar;
}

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
    // Two edits turn a short word into many others: `agent` into `parent`.
    const bool is_far = closest.size() <= kLongestShortKey &&
                        EditDistance(absl::AsciiStrToLower(member.key), closest) > 1;
    if (closest.empty() || is_far) continue;
    if (Lookup(closest) == nullptr || WithoutSeparators(closest) == WithoutSeparators(member.key)) {
      Complain(member.key, "is not a known key" + Suggestion(member.key, known_));
    }
  }
}

void Fields::RejectKeysOf(const Fields& other) const {
  const absl::string_view name = absl::StripSuffix(other.prefix_, ".");
  for (const Member& member : members_) {
    if (IsKnown(member.key) || !other.IsKnown(member.key)) continue;
    Complain(member.key, name.empty()
                             ? "has no effect here; remove its indentation"
                             : absl::StrCat("has no effect here; indent it under `", name, ":`"));
  }
}

const Fields::Member* Fields::Lookup(const std::string& key) const {
  for (const Member& member : members_) {
    if (absl::EqualsIgnoreCase(member.key, key)) return &member;
  }
  return nullptr;
}

const YamlNode* Fields::Find(const std::string& key) {
  if (!IsKnown(key)) known_.push_back(key);
  const Member* member = Lookup(key);
  return member == nullptr || member->value->kind == YamlNode::kNull ? nullptr
                                                                     : member->value.get();
}

bool Fields::IsKnown(const std::string& key) const {
  return std::any_of(known_.begin(), known_.end(),
                     [&](const std::string& known) { return absl::EqualsIgnoreCase(known, key); });
}

}  // namespace platy
