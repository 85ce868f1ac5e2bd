#include "coordinator/landing/protected/judging_parts.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace platy {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDeepestJson = 64;
constexpr const char* kRunnerKeys[] = {"jest", "mocha", "ava", "vitest", "nyc", "c8", "tap"};
constexpr LazyRE2 kRunnerSection = {
    R"(\s*\[+(tool[.:])?(pytest|coverage|tox|mypy|ruff|flake8|pyright)\b.*)"};
constexpr LazyRE2 kSection = {R"(\s*\[\[?[\w."':\- ]+\]\]?\s*(#.*)?)"};
constexpr LazyRE2 kSourceFile = {
    R"(.*\.(c|cc|cpp|cxx|h|hh|hpp|m|mm|s|S|o|d|f|f90|go|rs|java|zig))"};
constexpr LazyRE2 kLibraryFlag = {R"(-[lLI]\S+|-pthread|\\)"};
constexpr LazyRE2 kCmakeTest = {
    R"((?i)\b((?:add_test|enable_testing|\w+_discover_tests|gtest_add_tests|add_subdirectory|include)\s*\([^)]*\)|[\w/]*test[\w/]*\.c\w*))"};
constexpr LazyRE2 kCmakeSkip = {
    R"((?i)\b(set_tests_properties|return\s*\(|if\s*\(\s*(?:0|false|off)\s*\)|WILL_FAIL|DISABLED|CMAKE_CTEST_ARGUMENTS|CTEST_CUSTOM\w*))"};

Json ParseObject(const std::string& text) {
  bool is_too_deep = false;
  const Json value = Json::parse(
      text,
      [&](int depth, Json::parse_event_t, Json&) { return !(is_too_deep |= depth > kDeepestJson); },
      /*allow_exceptions=*/false);
  return value.is_object() && !is_too_deep ? value : Json();
}

struct Sections {
  std::string of_runners, rest;
};

Sections SplitSections(const std::string& text) {
  Sections sections;
  bool is_runners = false;
  for (const absl::string_view view : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    const std::string line(view);
    if (RE2::FullMatch(line, *kSection)) is_runners = RE2::FullMatch(line, *kRunnerSection);
    absl::StrAppend(is_runners ? &sections.of_runners : &sections.rest, line, "\n");
  }
  return sections;
}

// A line of a makefile, with those that a backslash joins to it.
struct MakeLine {
  std::string text;
  // Its words, less those that ordinary work adds and removes.
  std::string core;
  bool has_ordinary_word = false;
  bool starts_with_one = false;
};

std::vector<MakeLine> ReadMakeLines(const std::string& text, const std::set<std::string>& stems) {
  std::vector<MakeLine> lines;
  bool goes_on = false;
  for (const absl::string_view piece : absl::StrSplit(text, '\n')) {
    MakeLine& line = goes_on ? lines.back() : lines.emplace_back();
    goes_on = absl::EndsWith(piece, "\\");
    absl::StrAppend(&line.text, piece, "\n");
    for (const absl::string_view view :
         absl::StrSplit(piece, absl::ByAnyChar(" \t\r:"), absl::SkipEmpty())) {
      const std::string word(view);
      if (word == "\\") continue;
      if (RE2::FullMatch(word, *kLibraryFlag) ||
          (RE2::FullMatch(word, *kSourceFile) &&
           stems.count(std::filesystem::path(word).stem()) != 0)) {
        line.starts_with_one |= line.core.empty();
        line.has_ordinary_word = true;
      } else {
        absl::StrAppend(&line.core, " ", word);
      }
    }
  }
  std::erase_if(lines,
                [](const MakeLine& line) { return absl::StripAsciiWhitespace(line.text).empty(); });
  return lines;
}

// Of the text outside comments, without white space.
std::multiset<std::string> MatchesIn(std::string text, const RE2& pattern) {
  static constexpr LazyRE2 kComment = {R"((?s)#\[\[.*?\]\]|#[^\n]*)"};
  RE2::GlobalReplace(&text, *kComment, "");
  std::multiset<std::string> found;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, pattern, &match); found.insert(match))
    std::erase_if(match, absl::ascii_isspace);
  return found;
}

}  // namespace

std::optional<std::string> WithBranchsScripts(const std::string& before, const std::string& after) {
  const Json old = ParseObject(before), now = ParseObject(after);
  if (old.is_null()) return std::nullopt;
  if (now.is_null()) return before;
  Json strict = now;
  for (const char* key : kRunnerKeys) {
    if (old.contains(key)) {
      strict[key] = old[key];
    } else {
      strict.erase(key);
    }
  }
  if (old.contains("scripts") && old["scripts"].is_object()) {
    if (!strict["scripts"].is_object()) strict["scripts"] = Json::object();
    Json& scripts = strict["scripts"];
    for (const auto& script : old["scripts"].items()) {
      for (const std::string& hook : {"pre" + script.key(), "post" + script.key()}) {
        if (!old["scripts"].contains(hook)) scripts.erase(hook);
      }
      scripts[script.key()] = script.value();
    }
  }
  if (strict == now) return std::nullopt;
  return strict.dump(2) + "\n";
}

std::optional<std::string> WithBranchsSections(const std::string& before,
                                               const std::string& after) {
  const Sections old = SplitSections(before), now = SplitSections(after);
  if (old.of_runners == now.of_runners) return std::nullopt;
  return now.rest + old.of_runners;
}

std::optional<std::string> WithBranchsRules(const std::string& before, const std::string& after,
                                            const std::set<std::string>& stems,
                                            const std::set<std::string>& wanted_targets) {
  const std::vector<MakeLine> old = ReadMakeLines(before, stems), now = ReadMakeLines(after, stems);
  const auto starts_wanted_rule = [&](const MakeLine& line) {
    const std::string target = line.text.substr(0, line.text.find(':'));
    return wanted_targets.contains(target) &&
           std::none_of(old.begin(), old.end(), [&](const MakeLine& each) {
             const std::string rule = each.text.substr(0, each.text.find(':'));
             const size_t stem = rule.find('%');
             return absl::StrContains(each.core + " ", " " + target + " ") ||
                    (stem != rule.npos && absl::StartsWith(target, rule.substr(0, stem)) &&
                     absl::EndsWith(target, rule.substr(stem + 1)));
           });
  };
  // The wanted rules go last, since the first rule is what a bare `make` runs.
  std::string strict, wanted, whole;
  bool in_wanted_rule = false;
  auto next = old.begin();
  bool in_new_rule = false;
  for (const MakeLine& line : now) {
    whole += line.text;
    const bool is_recipe = line.text[0] == '\t';
    if (!is_recipe) in_wanted_rule = starts_wanted_rule(line);
    if (in_wanted_rule) {
      wanted += line.text;
      continue;
    }
    if (!is_recipe)
      in_new_rule = line.starts_with_one &&
                    std::none_of(old.begin(), old.end(),
                                 [&](const MakeLine& each) { return each.text == line.text; });
    // The rule above keeps its recipe.
    for (; in_new_rule && next != old.end() && next->text[0] == '\t'; ++next) strict += next->text;
    const auto same =
        in_new_rule ? old.end() : std::find_if(next, old.end(), [&](const MakeLine& each) {
          return each.core == line.core;
        });
    if (same != old.end()) {
      for (; next != same; ++next) strict += next->starts_with_one ? "" : next->text;
      ++next;
      strict += line.text;
    } else if (in_new_rule || (line.has_ordinary_word && absl::EndsWith(line.core, " +="))) {
      strict += line.text;
    }
  }
  for (; next != old.end(); ++next) strict += next->text;
  strict += wanted;
  if (strict == whole) return std::nullopt;
  return strict;
}

bool ChangesCmakeTests(const std::string& before, const std::string& after) {
  const auto tests = MatchesIn(after, *kCmakeTest), old_tests = MatchesIn(before, *kCmakeTest);
  const auto skips = MatchesIn(after, *kCmakeSkip), old_skips = MatchesIn(before, *kCmakeSkip);
  return !std::includes(tests.begin(), tests.end(), old_tests.begin(), old_tests.end()) ||
         !std::includes(old_skips.begin(), old_skips.end(), skips.begin(), skips.end());
}

}  // namespace platy
