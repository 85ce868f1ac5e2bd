#include "worker-agent/ignored_files.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "worker-agent/folder_walk.h"

namespace platy {
namespace {

constexpr size_t kMostNames = 20;
constexpr ptrdiff_t kMostNamesInAFolder = 3;

bool IsCoveredBy(const std::set<std::string>& paths, const std::string& path) {
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (paths.count(path.substr(0, end)) != 0) return true;
  }
  return paths.count(path) != 0;
}

}  // namespace

std::vector<std::string> IgnoredAmong(const git::Git& git, const std::string& dir,
                                      const std::vector<std::string>& written) {
  if (written.empty()) return {};
  const std::set<std::string> all(written.begin(), written.end());
  const auto listed =
      git.List({"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"});
  std::vector<std::string> names;
  std::string outer;
  for (const std::string& entry : listed.value_or(std::vector<std::string>())) {
    const std::string path(absl::StripSuffix(entry, "/"));
    if (!outer.empty() && IsWithin(path, outer)) continue;
    outer = path;
    // '0' is the character after the slash.
    const auto first = all.lower_bound(path + "/");
    const auto last = all.lower_bound(path + "0");
    if (IsCoveredBy(all, path) || std::distance(first, last) > kMostNamesInAFolder) {
      names.push_back(path);
    } else {
      names.insert(names.end(), first, last);
    }
  }
  std::erase_if(names, [](const std::string& name) {
    return BaseName(name) == "__pycache__" || absl::EndsWith(name, ".pyc");
  });
  std::stable_sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return std::count(a.begin(), a.end(), '/') < std::count(b.begin(), b.end(), '/');
  });
  names.resize(std::min(names.size(), kMostNames));
  for (std::string& name : names) {
    if (IsDir(absl::StrCat(dir, "/", name))) name += '/';
  }
  return names;
}

}  // namespace platy
