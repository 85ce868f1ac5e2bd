#include "coordinator/code_checks/mention_index.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"

namespace platy::code_checks {
namespace {

constexpr size_t kLargestFile = 1 << 20;
// Old numbers are dropped once they are this many more than the files.
constexpr size_t kMostOldNumbers = 10'000;

using Views = std::vector<absl::string_view>;

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '-' || !absl::ascii_isascii(c);
}

void SplitWords(absl::string_view text, Views& words) {
  words.clear();
  for (const char* at = text.begin(); at != text.end();) {
    const char* start = std::find_if(at, text.end(), IsWordCharacter);
    at = std::find_if_not(start, text.end(), IsWordCharacter);
    if (at != start) words.emplace_back(start, at - start);
  }
}

// Comments and prose use these words too, but seldom this early in a line.
bool IsReference(absl::string_view line, const Views& words) {
  static constexpr absl::string_view kOpeners[] = {
      "include", "import",  "from",   "use",  "using",  "mod",      "require", "require_relative",
      "source",  "extends", "render", "load", "define", "function", "graphql"};
  const auto is_opener = [](absl::string_view word) {
    return absl::c_linear_search(kOpeners, word);
  };
  if (words.empty()) return false;
  return is_opener(words[0]) || (words[0] == "pub" && words.size() > 1 && is_opener(words[1])) ||
         absl::StrContains(line, "require(") || absl::StrContains(line, "import(") ||
         absl::StrContains(line, " from \"") || absl::StrContains(line, " from '");
}

// Adds "area.h" to "area" and "h".
void AddDottedPairs(Views& words) {
  for (size_t i = 1, count = words.size(); i < count; ++i) {
    const absl::string_view first = words[i - 1];
    if (first.end() + 1 == words[i].begin() && *first.end() == '.') {
      words.emplace_back(first.data(), first.size() + 1 + words[i].size());
    }
  }
}

// What other files call this one.
std::vector<std::string> NamesOf(const std::string& path) {
  static constexpr absl::string_view kIncluded[] = {"c",  "cc",  "cpp", "cxx", "h",
                                                    "hh", "hpp", "hxx", "inc"};
  static constexpr absl::string_view kStandForFolder[] = {"index", "__init__", "mod"};
  const std::string name = BaseName(path);
  Views words;
  SplitWords(name, words);
  if (words.empty()) return {};
  if (words.size() > 1 && absl::c_linear_search(kIncluded, words.back())) {
    AddDottedPairs(words);
    return {std::string(words.back())};
  }
  std::vector<std::string> names = {std::string(words[0])};
  if (absl::c_linear_search(kStandForFolder, words[0])) names.push_back(BaseName(DirName(path)));
  return names;
}

}  // namespace

void MentionIndex::Update(const std::string& version,
                          const std::function<bool(const std::string&)>& wanted) {
  if (std::exchange(version_, version) != version) unread_.merge(std::exchange(unwanted_, {}));
  if (paths_.size() > 2 * numbers_.size() + kMostOldNumbers) {
    for (const auto& [path, number] : std::exchange(numbers_, {})) unread_.insert(path);
    paths_.clear();
    mentions_.clear();
  }
  for (const std::string& path : std::exchange(unread_, {})) {
    if (const auto old = numbers_.extract(path)) paths_[old.mapped()].clear();
    if (wanted(path)) {
      Read(path);
    } else {
      unwanted_.insert(path);
    }
  }
}

void MentionIndex::Read(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(root_ + "/" + path, kLargestFile);
  if (!text.ok()) return;
  const auto number = static_cast<uint32_t>(paths_.size());
  paths_.push_back(path);
  numbers_[path] = number;
  Views words;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    SplitWords(line, words);
    const bool is_reference = IsReference(line, words);
    if (is_reference) AddDottedPairs(words);
    for (const absl::string_view word : words) {
      std::vector<Mention>& mentions = mentions_[absl::HashOf(word)];
      if (mentions.empty() || mentions.back().file != number) mentions.push_back({number, 0});
      if (is_reference) mentions.back().is_reference = 1;
    }
  }
}

void MentionIndex::Visit(const std::string& path, const std::function<void(Mention)>& visit) const {
  for (const std::string& name : NamesOf(path)) {
    const auto found = mentions_.find(absl::HashOf(absl::string_view(name)));
    if (found == mentions_.end()) continue;
    for (const Mention mention : found->second) {
      if (!paths_[mention.file].empty()) visit(mention);
    }
  }
}

std::vector<Dependant> MentionIndex::Dependants(const std::string& path) const {
  std::vector<std::string> found = {path};
  std::vector<bool> seen(paths_.size());
  const auto add = [&](Mention mention) {
    if (!seen[mention.file] && paths_[mention.file] != path) found.push_back(paths_[mention.file]);
    seen[mention.file] = true;
  };
  // Many files share a name such as "index", and each name needs following only once.
  absl::flat_hash_set<std::vector<std::string>> followed;
  for (size_t level = 0; level < found.size();) {
    const size_t next_level = found.size();
    for (; level < next_level; ++level) {
      if (!followed.insert(NamesOf(found[level])).second) continue;
      Visit(found[level], [&](Mention mention) {
        if (mention.is_reference != 0) add(mention);
      });
    }
    std::sort(found.begin() + static_cast<ptrdiff_t>(level), found.end());
  }
  const ptrdiff_t references = std::ssize(found);
  Visit(path, add);
  std::sort(found.begin() + references, found.end());
  std::vector<Dependant> dependants;
  for (ptrdiff_t i = 1; i < std::ssize(found); ++i) {
    dependants.push_back({std::move(found[i]), i < references});
  }
  return dependants;
}

int LineThatNames(absl::string_view text, const std::string& path) {
  const std::vector<std::string> names = NamesOf(path);
  Views words;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    SplitWords(line, words);
    if (!IsReference(line, words)) continue;
    AddDottedPairs(words);
    if (absl::c_find_first_of(words, names) != words.end()) return number;
  }
  return 0;
}

}  // namespace platy::code_checks
