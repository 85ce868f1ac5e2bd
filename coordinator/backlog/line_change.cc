#include "coordinator/backlog/line_change.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace platy {
namespace {

bool IsLetter(char c) { return absl::ascii_isalnum(c) || !absl::ascii_isascii(c); }

std::vector<absl::string_view> WordsOf(absl::string_view line) {
  std::vector<absl::string_view> words;
  for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    for (end = start; end < line.size() && IsLetter(line[end]);) ++end;
    if (end > start) words.push_back(line.substr(start, end - start));
  }
  return words;
}

int CountOf(const absl::flat_hash_map<std::string, int>& counts, const std::string& line) {
  const auto found = counts.find(line);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

LineChange::LineChange(absl::string_view before, absl::string_view after)
    : before_(CountLines(before)) {
  const absl::string_view nul("\0", 1);
  if (absl::StrContains(before, nul) || absl::StrContains(after, nul)) return;
  const Counts now = CountLines(after);
  // Any other change may add a `}` or a `return;` too, so those count only if there is no better.
  for (const bool only_telling : {true, false}) {
    const auto counts = [&](const std::string& line, int elsewhere) {
      return !only_telling || (elsewhere == 0 && std::any_of(line.begin(), line.end(), IsLetter));
    };
    for (const auto& [line, count] : now) {
      const int earlier = CountOf(before_, line);
      if (count > earlier && counts(line, earlier)) added_[line] = count;
    }
    for (const auto& [line, count] : before_) {
      const int later = CountOf(now, line);
      if (count > later && counts(line, later)) removed_[line] = later;
    }
    if (!added_.empty() || !removed_.empty()) break;
  }
}

std::string LineChange::LongestAddedLine() const {
  std::string longest;
  for (const auto& [line, count] : added_) {
    if (line.size() > longest.size()) longest = line;
  }
  return longest;
}

bool LineChange::AddedLinesAreIn(absl::string_view text) const {
  const Counts lines = CountLines(text);
  return adds_lines() && std::all_of(added_.begin(), added_.end(), [&](const auto& added) {
           return lines.contains(added.first);
         });
}

Presence LineChange::PresenceIn(absl::string_view text) const {
  if (added_.empty() && removed_.empty()) return Presence::kUnclear;
  const Counts now = CountLines(text);
  size_t still_added = 0, still_removed = 0;
  for (const auto& [line, count] : added_) {
    // A line that the file had before tells by its number.
    if (CountOf(now, line) >= (before_.contains(line) ? count : 1)) ++still_added;
  }
  for (const auto& [line, count] : removed_) {
    if (CountOf(now, line) <= count) ++still_removed;
  }
  if (still_added == added_.size() && still_removed == removed_.size()) return Presence::kPresent;
  if (still_added > 0 || (added_.empty() && still_removed > 0)) return Presence::kUnclear;
  return still_removed > 0 || HasLineLikeAdded(now) ? Presence::kTraces : Presence::kAbsent;
}

LineChange::Counts LineChange::CountLines(absl::string_view text) {
  Counts counts;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace()))
    ++counts[absl::StripAsciiWhitespace(line)];
  return counts;
}

// Whether the file's new lines have half of the words of some added line.
bool LineChange::HasLineLikeAdded(const Counts& now) const {
  absl::flat_hash_set<absl::string_view> new_words;
  for (const auto& [line, count] : now) {
    if (before_.contains(line)) continue;
    for (const absl::string_view word : WordsOf(line)) new_words.insert(word);
  }
  return std::any_of(added_.begin(), added_.end(), [&](const auto& added) {
    const std::vector<absl::string_view> words = WordsOf(added.first);
    const auto shared = static_cast<size_t>(std::count_if(
        words.begin(), words.end(), [&](auto word) { return new_words.contains(word); }));
    return shared > 0 && 2 * shared >= words.size();
  });
}

}  // namespace platy
