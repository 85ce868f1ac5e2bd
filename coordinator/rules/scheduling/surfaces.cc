#include "coordinator/rules/scheduling/surfaces.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace platy {
namespace {

bool Within(absl::string_view folder, absl::string_view path) {
  return folder == "." || (absl::StartsWith(path, folder) &&
                           (path.size() == folder.size() || path[folder.size()] == '/'));
}

// The file or folder that holds all that a surface covers.
absl::string_view Extent(absl::string_view surface) {
  const size_t braces = absl::StrContains(surface, ',') ? surface.find('{') : surface.npos;
  const size_t wildcard = std::min(surface.find_first_of("*?"), braces);
  if (wildcard == surface.npos) return surface;
  const size_t slash = surface.rfind('/', wildcard);
  return slash == surface.npos ? "." : surface.substr(0, slash);
}

// Where the innermost braces of the first choice open and close; npos if there is none.
std::pair<size_t, size_t> FirstChoice(const std::string& pattern, bool need_comma) {
  // Each with whether it is a choice.
  std::vector<std::pair<size_t, bool>> open;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '{') open.emplace_back(i, !need_comma);
    if (open.empty()) continue;
    if (pattern[i] == ',') open.back().second = true;
    if (pattern[i] != '}') continue;
    if (open.back().second) return {open.back().first, i};
    open.pop_back();
  }
  return {std::string::npos, std::string::npos};
}

bool CoversExactly(const std::string& surface, const std::string& path) {
  if (Within(surface, path)) return true;
  if (Extent(surface) == surface) return false;
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
  };
  if (matches(surface)) return true;
  // `**/` also stands for no folder at all.
  const std::vector<std::string> patterns =
      ExpandBraces({absl::StrReplaceAll(surface, {{"**/", "{*/,}"}})}, /*need_comma=*/true);
  return std::any_of(patterns.begin(), patterns.end(), matches);
}

// Whether one holds the other.
bool Meet(absl::string_view a, absl::string_view b) {
  if (Within(a, b) || Within(b, a)) return true;
  if (std::all_of(a.begin(), a.end(), absl::ascii_isascii)) return false;
  return Within(Composed(a), Composed(b)) || Within(Composed(b), Composed(a));
}

}  // namespace

absl::StatusOr<std::string> NormalizePath(absl::string_view path) {
  path = absl::StripAsciiWhitespace(path);
  std::vector<absl::string_view> parts =
      absl::StrSplit(path, absl::ByAnyChar("/\\"), absl::SkipEmpty());
  if (parts.empty() || path[0] == '/' || std::count(parts.begin(), parts.end(), "..") > 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", OneLine(path), "\" must be a relative path inside the project"));
  }
  std::erase(parts, ".");
  return parts.empty() ? "." : absl::StrJoin(parts, "/");
}

std::vector<std::string> ExpandBraces(const std::vector<std::string>& patterns, bool need_comma) {
  std::vector<std::string> done;
  std::vector<std::string> waiting(patterns.rbegin(), patterns.rend());
  while (!waiting.empty() && done.size() + waiting.size() <= kMostPatterns) {
    const std::string pattern = std::move(waiting.back());
    waiting.pop_back();
    const auto [open, close] = FirstChoice(pattern, need_comma);
    if (open == std::string::npos) {
      done.push_back(pattern);
      continue;
    }
    for (const absl::string_view choice :
         absl::StrSplit(pattern.substr(open + 1, close - open - 1), ',')) {
      waiting.push_back(absl::StrCat(pattern.substr(0, open), choice, pattern.substr(close + 1)));
    }
  }
  return waiting.empty() ? done : std::vector<std::string>();
}

bool Covers(const std::string& surface, const std::string& path) {
  return CoversExactly(Composed(surface), Composed(path));
}

bool InScope(const Strings& surfaces, const Strings& guarded, const std::string& path) {
  absl::string_view guard = ".";
  for (const std::string& folder : guarded) {
    if (Within(folder, path)) guard = folder;
  }
  if (surfaces.empty()) return guard == ".";
  return std::any_of(surfaces.begin(), surfaces.end(), [&](const std::string& surface) {
    return Within(guard, surface) && Covers(surface, path);
  });
}

bool Overlap(const Strings& a, const Strings& b, const Strings& shared) {
  for (const std::string& first : a) {
    for (const std::string& second : b) {
      if (!Meet(Extent(first), Extent(second))) continue;
      if (!AnyCovers(shared, first) && !AnyCovers(shared, second)) return true;
    }
  }
  return false;
}

}  // namespace platy
