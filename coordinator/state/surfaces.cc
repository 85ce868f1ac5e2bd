#include "coordinator/state/surfaces.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
  const size_t wildcard = surface.find_first_of("*?");
  if (wildcard == surface.npos) return surface;
  const size_t slash = surface.rfind('/', wildcard);
  return slash == surface.npos ? "." : surface.substr(0, slash);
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

bool Covers(const std::string& surface, const std::string& path) {
  if (Within(surface, path)) return true;
  if (Extent(surface) == surface) return false;
  if (fnmatch(surface.c_str(), path.c_str(), FNM_LEADING_DIR) == 0) return true;
  // `**/` also stands for no folder at all.
  const size_t any_depth = surface.find("**/");
  return any_depth != std::string::npos && Covers(std::string(surface).erase(any_depth, 3), path);
}

bool InScope(const Strings& surfaces, const std::string& path) {
  const absl::string_view guard = Within("platy.yaml", path) ? "platy.yaml"
                                  : Within("backlog", path)  ? "backlog"
                                                             : ".";
  if (surfaces.empty()) return guard == ".";
  return std::any_of(surfaces.begin(), surfaces.end(), [&](const std::string& surface) {
    return Within(guard, surface) && Covers(surface, path);
  });
}

bool Overlap(const Strings& a, const Strings& b, const Strings& shared) {
  for (const std::string& first : a) {
    for (const std::string& second : b) {
      if (!Within(Extent(first), Extent(second)) && !Within(Extent(second), Extent(first)))
        continue;
      const auto is_shared = [&](const std::string& surface) {
        return Covers(surface, first) || Covers(surface, second);
      };
      if (std::none_of(shared.begin(), shared.end(), is_shared)) return true;
    }
  }
  return false;
}

}  // namespace platy
