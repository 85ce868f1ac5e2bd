// beads, task-master and Ralph.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/imports/entry.h"

namespace platy::imports {
namespace {

using Json = nlohmann::json;

// Each object gets the number of its first line under this key.
constexpr char kLine[] = " line";
constexpr int kDeepest = 100;

absl::StatusOr<Json> Parse(const std::string& text) {
  std::istringstream stream(text);
  std::vector<int64_t> lines;
  int64_t line = 1, counted = 0;
  const auto line_at = [&](int64_t offset) {
    offset = std::clamp<int64_t>(offset, counted, std::ssize(text));
    return line +=
           std::count(text.begin() + std::exchange(counted, offset), text.begin() + offset, '\n');
  };
  const auto mark = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > kDeepest) throw std::length_error("it is nested more than 100 deep");
    if (event == Json::parse_event_t::object_start) lines.push_back(line_at(stream.tellg()));
    if (event == Json::parse_event_t::object_end) {
      value[kLine] = lines.back();
      lines.pop_back();
    }
    return true;
  };
  try {
    return Json::parse(stream, mark, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    const absl::string_view what = error.what();
    return absl::InvalidArgumentError(absl::StrCat(line_at(static_cast<int64_t>(error.byte) - 1),
                                                   ": it is not JSON",
                                                   OneLine(what.substr(what.find(": ")), 120)));
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(absl::StrCat(line, ": ", OneLine(error.what(), 120)));
  }
}

const Json& At(const Json& object, const char* key) {
  static const Json* const nothing = new Json();
  return object.is_object() && object.contains(key) ? object[key] : *nothing;
}

std::string Text(const Json& value) {
  return value.is_string()   ? Or(value.get<std::string>(), "")
         : value.is_number() ? value.dump()
                             : "";
}

std::string Text(const Json& object, const char* key) { return Text(At(object, key)); }

// One value is a list of one. An object stands for its texts.
std::vector<std::string> ListOf(const Json& list) {
  std::vector<std::string> values;
  for (const Json& value : list) {
    std::string text = Text(value);
    for (auto member = value.begin(); value.is_object() && member != value.end(); ++member) {
      if (member->is_string()) absl::StrAppend(&text, text.empty() ? "" : " ", Text(*member));
    }
    if (!text.empty()) values.push_back(std::move(text));
  }
  return values;
}

std::vector<std::string> List(const Json& object, const char* key) {
  return ListOf(At(object, key));
}

using Parts = std::initializer_list<std::pair<const char*, const char*>>;

// The description, and then each of the other keys that has a text, under its heading. A key that
// the format does not have is kept if it holds sentences. `read` are those that the caller reads.
std::string Describe(const Json& object, Parts parts, std::set<std::string> read,
                     const char* marks = "##") {
  std::string text = Text(object, "description");
  const auto add = [&](const std::string& heading, const std::string& part) {
    if (!part.empty()) absl::StrAppend(&text, "\n\n", marks, " ", OneLine(heading), "\n\n", part);
  };
  for (const auto& [key, heading] : parts) {
    add(heading, absl::StrJoin(List(object, key), "\n"));
    read.insert(key);
  }
  read.insert({"id", "title", "description", "status", "priority", "dependencies"});
  for (auto member = object.begin(); object.is_object() && member != object.end(); ++member) {
    if (read.contains(member.key())) continue;
    const std::string part = absl::StrJoin(ListOf(*member), "\n");
    if (std::count(part.begin(), part.end(), ' ') > 1) add(member.key(), part);
  }
  return text;
}

Entry EntryOf(const Json& object, const std::string& place) {
  Entry entry = {.key = Text(object, "id"),
                 .place = place,
                 .title = Text(object, "title"),
                 .status = StatusNamed(Text(object, "status")),
                 .priority = PriorityNamed(Text(object, "priority"))};
  entry.problem = !object.is_object()                                    ? "it is no JSON object"
                  : entry.key.empty()                                    ? "it has no id"
                  : entry.title.empty() && entry.status == Status::kOpen ? "it has no title"
                                                                         : "";
  if (!entry.problem.empty()) entry.status = Status::kBroken;
  return entry;
}

// `outer` is the object that holds it.
std::string PlaceOf(const SourceFile& file, const Json& value, const Json& outer) {
  return absl::StrCat(file.name, ":", Or(Text(value, kLine), Or(Text(outer, kLine), "1")));
}

void Qualify(const std::string& prefix, Entry& entry) {
  entry.key.insert(0, prefix);
  for (std::string& key : entry.after) key.insert(0, prefix);
}

Source ReadRalph(const SourceFile& file, const Json& prd) {
  Source source = {.format = "ralph", .context = Text(prd, "description")};
  const Json& stories = At(prd, "userStories");
  const bool has_dependencies = std::any_of(stories.begin(), stories.end(), [](const Json& story) {
    return !List(story, "dependsOn").empty();
  });
  std::vector<std::pair<double, size_t>> ranks;
  for (const Json& story : stories) {
    Entry entry = EntryOf(story, PlaceOf(file, story, prd));
    if (At(story, "passes") == true && entry.status == Status::kOpen) entry.status = Status::kDone;
    entry.text = Describe(story, {{"notes", "Notes"}, {"completionNotes", "Notes on completion"}},
                          {"acceptanceCriteria"});
    entry.criteria = List(story, "acceptanceCriteria");
    entry.after = List(story, "dependsOn");
    double rank = 0;
    ranks.emplace_back(absl::SimpleAtod(Text(story, "priority"), &rank) ? rank : 1e9, ranks.size());
    // Without dependencies the numbers are an order, and no priorities.
    entry.priority = has_dependencies && rank >= 1
                         ? static_cast<v1::Priority>(std::min<double>(rank, v1::PRIORITY_P4))
                         : v1::PRIORITY_UNSPECIFIED;
    // The file is replaced for the next feature, whose ids start again.
    Qualify(Or(Text(prd, "branchName"), Or(Text(prd, "name"), Text(prd, "project"))) + "/", entry);
    source.entries.push_back(std::move(entry));
  }
  std::sort(ranks.begin(), ranks.end());
  for (size_t i = 0; i < ranks.size() && !has_dependencies; ++i)
    source.entries[ranks[i].second].stage = static_cast<int>(i) + 1;
  return source;
}

void ReadTag(const SourceFile& file, const std::string& tag, const Json& holder, Source& source) {
  const Parts parts = {{"details", "Details"},
                       {"testStrategy", "How to test it"},
                       {"acceptanceCriteria", "Acceptance"}};
  for (const Json& task : At(holder, "tasks")) {
    Entry entry = EntryOf(task, PlaceOf(file, task, holder));
    entry.text = Describe(task, parts, {"subtasks"});
    for (const Json& subtask : At(task, "subtasks")) {
      const std::string status = Text(subtask, "status");
      const std::string after = absl::StrJoin(List(subtask, "dependencies"), ", ");
      absl::StrAppend(&entry.text, "\n\n## Subtask ", Text(subtask, "id"), " ",
                      OneLine(Or(Text(subtask, "title"), Text(subtask))),
                      StatusNamed(status) == Status::kOpen ? "" : " (" + status + ")", "\n\n",
                      after.empty() ? "" : "After " + after + ".\n\n",
                      Describe(subtask, parts, {}, "###"));
    }
    // One that names a subtask waits for that subtask's task.
    for (const std::string& id : List(task, "dependencies"))
      entry.after.push_back(id.substr(0, id.find('.')));
    Qualify(tag + "/", entry);
    source.entries.push_back(std::move(entry));
  }
}

Entry ReadBead(const Json& bead, const std::string& place) {
  Entry entry = EntryOf(bead, place);
  entry.text = Describe(
      bead, {{"design", "Design"}, {"acceptance_criteria", "Acceptance"}, {"notes", "Notes"}},
      {"comments", "assignee", "owner", "created_by"});
  for (const Json& comment : At(bead, "comments"))
    absl::StrAppend(&entry.text, "\n\n## Comment\n\n", Text(comment, "text"));
  entry.type = Or(Text(bead, "issue_type"), Text(bead, "type"));
  entry.after = List(bead, "blockedBy");
  for (const Json& link : At(bead, "dependencies")) {
    const std::string type = Or(Text(link, "type"), "blocks"),
                      other = Or(Text(link, "depends_on_id"), Text(link));
    if (type == "blocks") entry.after.push_back(other);
    if (type == "parent-child") entry.parent = other;
  }
  return entry;
}

}  // namespace

absl::StatusOr<Source> ReadBeads(const SourceFile& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file));
  Source source = {.format = "beads"};
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::string place = absl::StrCat(file.name, ":", ++number);
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    const absl::StatusOr<Json> bead = Parse(std::string(line));
    const absl::string_view error = bead.status().message();
    source.entries.push_back(
        bead.ok() ? ReadBead(*bead, place)
                  : Entry{.place = place,
                          .status = Status::kBroken,
                          .problem = std::string(error.substr(error.find(' ') + 1))});
  }
  return source;
}

absl::StatusOr<Source> ReadJsonTasks(const SourceFile& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file));
  const absl::StatusOr<Json> parsed = Parse(text);
  if (!parsed.ok())
    return absl::InvalidArgumentError(absl::StrCat(file.name, ":", parsed.status().message()));
  const Json& json = *parsed;
  if (At(json, "userStories").is_array()) return ReadRalph(file, json);
  Source source = {.format = "task-master"};
  bool has_tasks = At(json, "tasks").is_array();
  if (has_tasks) ReadTag(file, "master", json, source);
  for (const auto& member : json.items()) {
    if (!At(member.value(), "tasks").is_array()) continue;
    has_tasks = true;
    ReadTag(file, member.key(), member.value(), source);
  }
  if (has_tasks) return source;
  return absl::InvalidArgumentError(file.name +
                                    " has neither task-master's `tasks` nor Ralph's `userStories`");
}

std::vector<std::vector<std::string>> WavesIn(const std::string& json) {
  std::vector<std::vector<std::string>> waves;
  const Json graph = Parse(json).value_or(Json());
  for (const Json& wave : At(graph, "waves")) waves.push_back(List(wave, "tasks"));
  return waves;
}

}  // namespace platy::imports
