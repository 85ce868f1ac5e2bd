#include "coordinator/backlog/item_file.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/emittermanip.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/labels.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/backlog/sections.h"
#include "coordinator/backlog/yaml_fields.h"
#include "coordinator/rules/origins/origin.h"

namespace platy {
namespace {

constexpr size_t kLongestId = 64;

struct Document {
  Fields front;
  std::string body;
};

bool IsIdCharacter(char c) {
  return absl::ascii_isupper(c) || absl::ascii_isdigit(c) || c == '-' || c == '_';
}

bool EndsLikeTaskId(absl::string_view text) {
  const size_t mark = text.rfind("-T");
  return mark != text.npos && mark + 2 < text.size() &&
         std::all_of(text.begin() + mark + 2, text.end(), absl::ascii_isdigit);
}

std::string StemOf(const std::string& path) {
  const std::string name = BaseName(path);
  return name.substr(0, name.rfind('.'));
}

bool IsNamedLikeAnItem(const std::string& path) {
  const std::string stem = absl::AsciiStrToUpper(StemOf(path));
  const size_t dot = stem.find('.');
  return stem != "INDEX" && stem != "TEMPLATE" && !absl::StartsWith(stem, "_") &&
         (dot == stem.npos || !IsNumberedId(stem.substr(0, dot)));
}

// Keys that were meant as front matter must not pass for text, or a dependency would be lost.
std::optional<Document> WithoutFrontMatter(const std::string& text, const Problems& problems) {
  int number = 0;
  bool fenced = false;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    fenced ^= absl::StartsWith(line, "```");
    for (const char* key : {"id:", "title:", "depends_on:", "owned_surfaces:"}) {
      if (fenced || !absl::StartsWith(line, key)) continue;
      problems.Add(
          number,
          absl::StrCat(
              "`", key,
              "` belongs in front matter, between two `---` lines at the start of the file"));
      return std::nullopt;
    }
  }
  return Document{*Fields::Parse("", problems), std::string(absl::StripAsciiWhitespace(text))};
}

std::optional<Document> ParseDocument(absl::string_view bytes, Problems problems) {
  const std::optional<std::string> text = DecodeFile(bytes, problems);
  if (!text) return std::nullopt;
  int number = 0;
  const char* start = nullptr;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    ++number;
    const absl::string_view trimmed = absl::StripTrailingAsciiWhitespace(line);
    if (start == nullptr) {
      if (trimmed.empty()) continue;
      if (trimmed != "---") break;
      start = line.end();
      problems.first_line = number;
    } else if (trimmed == "---") {
      std::optional<Fields> front = Fields::Parse(std::string(start, line.begin()), problems);
      if (!front) return std::nullopt;
      const absl::string_view body = absl::string_view(*text).substr(line.end() - text->data());
      return Document{*std::move(front), std::string(absl::StripAsciiWhitespace(body))};
    }
  }
  if (start == nullptr) return WithoutFrontMatter(*text, problems);
  problems.Add(problems.first_line, "the front matter has no closing `---` line");
  return std::nullopt;
}

std::string TitleOf(Document& document, const std::string& id) {
  if (document.front.Has("title")) return OneLine(document.front.RequiredText("title"));
  const std::string heading = TitleIn(document.body);
  absl::string_view title = heading;
  if (IsNumberedId(id) && absl::ConsumePrefix(&title, id) && !absl::ConsumePrefix(&title, ": ") &&
      !absl::ConsumePrefix(&title, " "))
    title = heading;
  if (title.empty())
    document.front.Complain("title", "is missing; start the text with `# What to do`");
  return std::string(title);
}

v1::ExternalRef ReadExternalRef(Fields& fields) {
  v1::ExternalRef ref;
  ref.set_provider(fields.RequiredText("provider"));
  ref.set_kind(fields.RequiredText("kind"));
  ref.set_id(fields.RequiredText("id"));
  if (auto url = fields.Text("url")) ref.set_url(*url);
  if (auto locator = fields.Text("locator")) ref.set_locator(*locator);
  if (auto time = fields.Text("imported_at")) ref.set_imported_at(*time);
  if (auto hash = fields.Text("source_hash")) ref.set_source_hash(*hash);
  if (ref.url().empty() && ref.locator().empty()) fields.Complain("url", "or locator is needed");
  return ref;
}

}  // namespace

bool IsNumberedId(absl::string_view text) {
  const size_t hyphen = text.find('-');
  if (hyphen == 0 || hyphen == text.npos || text.size() - hyphen < 4 || text.size() > kLongestId)
    return false;
  return std::all_of(text.begin(), text.begin() + hyphen, absl::ascii_isupper) &&
         std::all_of(text.begin() + hyphen + 1, text.end(), absl::ascii_isdigit);
}

bool IsItemId(absl::string_view text) {
  return !text.empty() && text.size() <= kLongestId && absl::ascii_isalnum(text[0]) &&
         std::all_of(text.begin(), text.end(), IsIdCharacter) && !EndsLikeTaskId(text);
}

bool IsTaskId(absl::string_view text) {
  return EndsLikeTaskId(text) && IsItemId(text.substr(0, text.rfind("-T")));
}

std::string ItemOfTask(const std::string& task_id) {
  return IsTaskId(task_id) ? task_id.substr(0, task_id.rfind("-T")) : task_id;
}

bool ByItemId::operator()(absl::string_view a, absl::string_view b) const {
  const auto rank = [](absl::string_view id) {
    return std::tuple(id.substr(0, id.find_first_of("0123456789")), id.size(), id);
  };
  return rank(a) < rank(b);
}

std::string IdFromPath(const std::string& path) {
  const std::string stem = absl::AsciiStrToUpper(StemOf(path));
  const auto is_usable = [](const std::string& id) { return IsItemId(id) && !IsReservedId(id); };
  if (is_usable(stem)) return stem;
  constexpr size_t kHashDigits = 6;
  std::string id = stem;
  std::replace_if(id.begin(), id.end(), std::not_fn(IsIdCharacter), '-');
  const std::vector<std::string> words =
      absl::StrSplit(id, absl::ByAnyChar("-_"), absl::SkipEmpty());
  id = absl::StrJoin(words, "-");
  if (is_usable(id) && std::all_of(stem.begin(), stem.end(), absl::ascii_isascii)) return id;
  // What is lost of the name must still tell one item from another.
  const std::string hash =
      absl::AsciiStrToUpper(git::HashBlob(Composed(stem)).substr(0, kHashDigits));
  return absl::StrCat(id.empty() ? "ITEM" : id.substr(0, kLongestId - kHashDigits - 1), "-", hash);
}

void SetType(const std::string& word, v1::Item& item) {
  const absl::StatusOr<int> type = ParseEnum(v1::ItemType_descriptor(), word);
  item.set_type(static_cast<v1::ItemType>(type.value_or(v1::ITEM_TYPE_FEATURE)));
  item.set_type_word(type.ok() ? "" : OneLine(word, kLongestId));
}

std::string EpicId(absl::string_view name) { return absl::AsciiStrToLower(Composed(name)); }

v1::Item ParseItem(const std::string& path, absl::string_view bytes) {
  v1::Item item;
  item.set_path(path);
  const std::string stem = IdFromPath(path);
  if (IsNamedLikeAnItem(path)) item.set_id(stem);
  const Problems problems = {path, item.mutable_problems()};
  std::optional<Document> document = ParseDocument(bytes, problems);
  if (!document) return item;

  Fields& front = document->front;
  const std::string id = absl::AsciiStrToUpper(OneLine(front.Text("id").value_or(""), kLongestId));
  if (!id.empty() && id != stem) {
    // A copy of an item's file is that item again, and no new one.
    if (!IsNumberedId(stem) && IsNumberedId(id)) item.set_id(id);
    front.Complain("id", IsItemId(id)
                             ? absl::StrCat("is ", id, ", so the file must be named ", id, ".md")
                             : absl::StrCat("\"", id, "\" is not the file's name; leave it out"));
  }
  item.set_uid(OneLine(front.Text("uid").value_or("")));
  item.set_title(TitleOf(*document, stem));
  item.set_priority(front.Enum("priority", v1::PRIORITY_P1));
  SetType(front.Text("type").value_or("feature"), item);
  item.set_area(Or(front.Text("area").value_or(""), kGeneral));
  item.set_epic(Or(front.Text("epic").value_or(""), kGeneral));
  item.set_epic_line(front.Line("epic"));
  *item.mutable_depends_on() = front.Ids("depends_on");
  item.set_depends_on_line(front.Line("depends_on"));
  for (const char* other : {"depends", "dependencies", "blocked_by", "blockedBy", "after"}) {
    if (front.Has("depends_on") || !front.HasEntries(other)) continue;
    front.Complain(other, "is not read; name the items under depends_on, or add `depends_on: []`");
  }
  *item.mutable_owned_surfaces() = front.Paths("owned_surfaces");
  if (!front.Has("owned_surfaces") && front.HasEntries("surfaces"))
    front.Complain("surfaces", "is not read; name the paths under owned_surfaces");
  for (Fields& ref : front.Sections("external_refs"))
    *item.add_external_refs() = ReadExternalRef(ref);
  *item.mutable_verify() = front.Commands("verify");
  item.set_agent(front.Text("agent").value_or(""));
  *item.mutable_worker_labels() = front.List("worker_labels");
  if (const absl::Status valid = NormalizeLabels(*item.mutable_worker_labels()); !valid.ok()) {
    front.Complain("worker_labels", absl::StrCat("is wrong: ", valid.message()));
  }
  item.set_execution_path(front.Enum<v1::ExecutionPath>("execution_path"));
  item.set_planning_gate(front.Enum<v1::PlanningGate>("planning_gate"));
  front.RejectMisspelt();
  item.set_body(std::move(document->body));
  return item;
}

v1::Epic ParseEpic(const std::string& path, absl::string_view bytes) {
  v1::Epic epic;
  epic.set_path(path);
  epic.set_id(EpicId(StemOf(path)));
  std::optional<Document> document = ParseDocument(bytes, {path, epic.mutable_problems()});
  if (!document) return epic;
  Fields& front = document->front;
  const std::string id = front.RequiredText("id");
  if (!id.empty() && EpicId(id) != epic.id()) {
    front.Complain("id", "must be the same as the file's name");
  }
  epic.set_title(front.RequiredText("title"));
  front.Require("status");
  epic.set_status(front.Choice("status", {"active", "archived"}).value_or(""));
  front.Require("priority");
  epic.set_priority(front.Enum<v1::Priority>("priority"));
  epic.set_area(front.RequiredText("area"));
  return epic;
}

FrontMatter FormatKeys(const v1::Item& item) {
  FrontMatter keys;
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) keys.emplace_back(key, YamlText(key, value));
  };
  add("id", item.id());
  add("uid", item.uid());
  add("title", item.title());
  add("priority", Spell(item.priority()));
  add("type", Or(item.type_word(), Spell(item.type())));
  add("area", item.area());
  add("epic", item.epic());
  keys.emplace_back("depends_on", YamlList("depends_on", item.depends_on()));
  keys.emplace_back("owned_surfaces", YamlList("owned_surfaces", item.owned_surfaces()));
  if (!item.verify().empty()) keys.emplace_back("verify", YamlList("verify", item.verify()));
  std::string refs = item.external_refs().empty() ? "external_refs: []\n" : "external_refs:\n";
  for (const v1::ExternalRef& ref : item.external_refs()) {
    refs += YamlText("- provider", ref.provider());
    for (const auto& [key, value] : {std::pair("  kind", &ref.kind()),
                                     {"  id", &ref.id()},
                                     {"  url", &ref.url()},
                                     {"  locator", &ref.locator()},
                                     {"  imported_at", &ref.imported_at()},
                                     {"  source_hash", &ref.source_hash()}}) {
      if (!value->empty()) refs += YamlText(key, *value);
    }
  }
  keys.emplace_back("external_refs", refs);
  add("execution_path", Spell(item.execution_path()));
  add("planning_gate", Spell(item.planning_gate()));
  return keys;
}

std::string FormatItem(const v1::Item& item) {
  std::string text = "---\n";
  for (const auto& [key, yaml] : FormatKeys(item)) text += yaml;
  return absl::StrCat(text, "---\n\n", item.body(), "\n");
}

std::string YamlText(absl::string_view key, const std::string& value) {
  return absl::StrCat(key, ": ", YamlScalar(value), "\n");
}

std::string YamlList(absl::string_view key, const Strings& values) {
  std::string text = absl::StrCat(key, values.empty() ? ": []\n" : ":\n");
  const absl::string_view indent = key.substr(0, key.find_first_not_of(' '));
  for (const std::string& value : values)
    absl::StrAppend(&text, indent, "- ", YamlScalar(value), "\n");
  return text;
}

std::string YamlScalar(const std::string& text) {
  YAML::Emitter emitter;
  // Other readers would take these for a number or a truth value.
  double number = 0;
  bool truth = false;
  if (absl::SimpleAtod(text, &number) || absl::SimpleAtob(text, &truth))
    emitter << YAML::DoubleQuoted;
  emitter << text;
  return emitter.c_str();
}

}  // namespace platy
