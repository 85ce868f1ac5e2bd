// A change adds nothing that would burden the history for good, unless its item names it.
#include <filesystem>
#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "re2/re2.h"

namespace platy {
namespace {

constexpr size_t kLargestFileMegabytes = 50;
constexpr size_t kMostNewFiles = 2000;
constexpr size_t kLongestName = 255;

constexpr absl::string_view kInstalledFolders[] = {
    "node_modules", "bower_components", "site-packages", ".venv", ".tox", ".gradle", "__pycache__"};

// What Windows refuses, and other spellings of .git.
constexpr LazyRE2 kBadName = {
    R"((?is).*[<>:"|?*\\\x00-\x1f].*|.*[. ]|(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?|\.git|git~1)"};

class JunkFinder {
 public:
  explicit JunkFinder(const Proposal& proposal) : proposal_(proposal) {}

  // Why the path does not belong in the history, or "".
  absl::StatusOr<std::string> Inspect(const git::Change& change) {
    if (change.after.mode == 0) return "";
    if (change.before.mode == 0) {
      ASSIGN_OR_RETURN(const std::string cause, InspectName(change.path));
      if (!cause.empty()) return cause;
    }
    if (IsNamed(change.path)) return "";
    if (change.before.mode == 0 && ++new_files_ > kMostNewFiles + removed_files()) {
      return absl::StrCat(change.path.substr(0, change.path.find('/')), " (over ", kMostNewFiles,
                          " new files)");
    }
    if (change.after.mode == git::kModeSymlink) return InspectLink(change);
    if (!IsFile(change.after)) return "";
    ASSIGN_OR_RETURN(const bool is_large, IsLarge(change.after));
    ASSIGN_OR_RETURN(const bool was_large, is_large ? IsLarge(change.before) : false);
    return is_large && !was_large
               ? absl::StrCat(change.path, " (over ", kLargestFileMegabytes, " MB)")
               : "";
  }

 private:
  const Strings& surfaces() const { return proposal_.order.task.surfaces(); }

  size_t removed_files() {
    if (!removed_)
      removed_ = absl::c_count_if(proposal_.changes,
                                  [](const git::Change& change) { return change.after.mode == 0; });
    return *removed_;
  }

  bool IsNew(const std::string& path) const {
    return proposal_.repository.EntryAt(proposal_.base(), path).value_or(git::Entry()).mode == 0;
  }

  // A surface names a path by being it, by matching its extension, or by being a new folder around
  // it. One that only allows all of an existing folder does not.
  bool IsNamed(const std::string& path) const {
    return absl::c_any_of(surfaces(), [&](const std::string& surface) {
      if (surface == "." || absl::EndsWith(surface, "*") || !Covers(surface, path)) return false;
      return surface == path || IsNew(surface);
    });
  }

  absl::StatusOr<bool> IsLarge(const git::Entry& entry) const {
    if (!IsFile(entry)) return false;
    ASSIGN_OR_RETURN(const size_t size, proposal_.repository.BlobSize(entry.id));
    return size > kLargestFileMegabytes << 20;
  }

  absl::StatusOr<std::string> InspectLink(const git::Change& change) const {
    ASSIGN_OR_RETURN(const std::string target, proposal_.repository.ReadBlob(change.after.id));
    const std::filesystem::path reached =
        (std::filesystem::path(change.path).parent_path() / target).lexically_normal();
    const bool leaves =
        reached.is_absolute() ||
        (!reached.empty() && (*reached.begin() == ".." || *reached.begin() == ".git"));
    return leaves ? change.path + " (a link out of the repository)" : "";
  }

  // Looks at each part of a new path that the branch does not have yet.
  absl::StatusOr<std::string> InspectName(const std::string& path) {
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = path.find('/', start);
      const std::string part = path.substr(0, end), name = part.substr(start);
      if (!seen_.insert(part).second || !IsNew(part)) continue;
      if (absl::c_any_of(surfaces(), [&](const std::string& surface) {
            return absl::StartsWith(surface + "/", part + "/") ||
                   absl::EndsWith(surface, "*/" + name);
          }))
        continue;
      if (end != std::string::npos && absl::c_linear_search(kInstalledFolders, name))
        return part + "/ (installed or generated files)";
      if (name.size() > kLongestName || name != CleanUtf8(name) ||
          RE2::FullMatch(name, *kBadName)) {
        return part + " (a name that not every system can check out)";
      }
      ASSIGN_OR_RETURN(const std::string twin, TwinOf(path.substr(0, start), name));
      if (!twin.empty())
        return absl::StrCat(part, " (the same name as ", twin, " on macOS and Windows)");
    }
    return "";
  }

  // Another name in the folder that differs only in letter case or in how its accents are spelt.
  absl::StatusOr<std::string> TwinOf(const std::string& folder, const std::string& name) {
    const auto fold = [](const std::string& text) { return absl::AsciiStrToLower(Composed(text)); };
    const auto [names, is_first] = folders_.try_emplace(folder);
    if (is_first) {
      ASSIGN_OR_RETURN(const auto listed,
                       proposal_.repository.ListFolder(proposal_.order.landing.work().commit(),
                                                       folder.substr(0, folder.size() - 1)));
      for (const std::string& each : listed) names->second.emplace(fold(each), each);
    }
    for (auto [other, end] = names->second.equal_range(fold(name)); other != end; ++other) {
      if (other->second != name) return other->second;
    }
    return "";
  }

  const Proposal& proposal_;
  size_t new_files_ = 0;
  std::optional<size_t> removed_;
  std::set<std::string> seen_;
  // By folder, then by folded name.
  std::map<std::string, std::multimap<std::string, std::string>> folders_;
};

}  // namespace

absl::StatusOr<Objection> JunkGate(Proposal& proposal) {
  JunkFinder finder(proposal);
  std::vector<std::string> found;
  // Once a folder is refused, its files need no word of their own.
  std::string refused_folder;
  for (const git::Change& change : proposal.changes) {
    if (!refused_folder.empty() && absl::StartsWith(change.path, refused_folder)) continue;
    ASSIGN_OR_RETURN(const std::string cause, finder.Inspect(change));
    if (cause.empty() || (!found.empty() && found.back() == cause)) continue;
    found.push_back(cause);
    if (const size_t end = cause.find("/ ("); end != std::string::npos)
      refused_folder = cause.substr(0, end + 1);
  }
  if (found.empty()) return std::nullopt;
  return FailureAbout(v1::FAILURE_KIND_JUNK,
                      "it added what its item does not name, and does not belong in the history",
                      found);
}

}  // namespace platy
