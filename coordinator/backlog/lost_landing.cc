#include "coordinator/backlog/lost_landing.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "coordinator/backlog/line_change.h"
#include "coordinator/backlog/path_history.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

using Fate = v1::LostLanding::Fate;
constexpr Fate kUnclear = v1::LostLanding::FATE_UNCLEAR;
constexpr Fate kOnBranch = v1::LostLanding::FATE_ON_BRANCH;
constexpr Fate kGone = v1::LostLanding::FATE_GONE;

// Of a larger change, so many files stand for all.
constexpr size_t kMostFiles = 200;
// How many of the branch's commits to those files are searched for the change.
constexpr size_t kMostCommits = 200;

struct File {
  git::Change change;
  LineChange lines;
  // What commits after the landing made of it before history was rewritten, oldest first.
  std::vector<std::string> later_blobs;
};

// The presence of a whole change, from that of its parts.
Presence Both(std::optional<Presence> some, Presence other) {
  if (!some || *some == other) return other;
  const auto is_absent = [](Presence p) {
    return p == Presence::kAbsent || p == Presence::kTraces;
  };
  return is_absent(*some) && is_absent(other) ? Presence::kTraces : Presence::kUnclear;
}

class Search {
 public:
  Search(const RememberedLanding& landing, const BranchHistory& history)
      : landing_(landing), history_(history), repository_(history.repository()) {}

  absl::StatusOr<Fate> Run() {
    RETURN_IF_ERROR(ReadChange());
    if (files_.empty()) return kUnclear;
    // What a change removed is also missing from a branch that never had it.
    const bool adds = std::any_of(files_.begin(), files_.end(),
                                  [](const File& file) { return file.lines.adds_lines(); });
    if (adds && PresenceAt(history_.tip()) == Presence::kPresent) return kOnBranch;

    RETURN_IF_ERROR(ReadLaterVersions());
    RETURN_IF_ERROR(FollowRenames());
    ASSIGN_OR_RETURN(const std::vector<std::string> commits, CommitsTo(Paths()));
    const Presence now = PresenceAt(history_.tip());
    if (now == Presence::kPresent && (adds || !commits.empty())) return kOnBranch;
    if (commits.empty()) return WasUndoneLater() ? kUnclear : GoneUnlessMoved();
    for (size_t i = 0; i < std::min(commits.size(), kMostCommits); ++i) {
      if (PresenceAt(commits[i]) == Presence::kPresent)
        return WasUndoneAfter(commits, i, now) ? kGone : kOnBranch;
    }
    if (now == Presence::kAbsent && commits.size() <= kMostCommits) return GoneUnlessMoved();
    // Traces that only other items' landings have left are their work, not this one's.
    const bool only_landings = std::all_of(commits.begin(), commits.end(),
                                           [&](const auto& commit) { return IsLanding(commit); });
    return now != Presence::kUnclear && only_landings ? GoneUnlessMoved() : kUnclear;
  }

  const std::vector<File>& files() const { return files_; }

 private:
  // "" for no file, and for a submodule.
  std::string TextOf(const std::string& blob) const {
    return blob.empty() ? "" : repository_.ReadBlob(blob).value_or("");
  }

  git::Entry EntryAt(const std::string& commit, const std::string& path) const {
    return repository_.EntryAt(commit, path).value_or(git::Entry());
  }

  std::vector<std::string> Paths() const {
    std::vector<std::string> paths;
    paths.reserve(files_.size());
    for (const File& file : files_) paths.push_back(file.change.path);
    return paths;
  }

  bool IsRevert(const std::string& commit) const {
    return !ReadMarks(repository_.MessageOf(commit).value_or("")).reverts().empty();
  }

  bool IsLanding(const std::string& commit) const {
    const v1::MarkedCommit* marks = history_.Find(commit);
    return marks != nullptr && !marks->tasks().empty() && marks->reverts().empty();
  }

  absl::Status ReadChange() {
    ASSIGN_OR_RETURN(const std::string parent, repository_.FirstParent(landing_.commit));
    ASSIGN_OR_RETURN(std::vector<git::Change> changes, repository_.Diff(parent, landing_.commit));
    changes.resize(std::min(changes.size(), kMostFiles));
    for (const git::Change& change : changes)
      files_.push_back({change, LineChange(TextOf(change.before.id), TextOf(change.after.id))});
    return absl::OkStatus();
  }

  absl::Status ReadLaterVersions() {
    old_tip_ = repository_.TargetOf(landing_.kept_by).value_or(landing_.commit);
    if (old_tip_ == landing_.commit) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<v1::PathChange> later,
                     PathHistory(history_.git(), old_tip_, landing_.commit, Paths()));
    for (const v1::PathChange& change : later) {
      if (IsRevert(change.commit())) break;
      for (File& file : files_) {
        if (file.change.path == change.path()) file.later_blobs.push_back(change.after());
      }
    }
    return absl::OkStatus();
  }

  // Oldest first: the commits of the branch, since it parted from the landing, that changed these.
  absl::StatusOr<std::vector<std::string>> CommitsTo(const std::vector<std::string>& paths) const {
    ASSIGN_OR_RETURN(const std::vector<v1::PathChange> changes,
                     PathHistory(history_.git(), history_.tip(), landing_.commit, paths));
    std::vector<std::string> commits;
    for (const v1::PathChange& change : changes) {
      if (commits.empty() || commits.back() != change.commit()) commits.push_back(change.commit());
    }
    return commits;
  }

  absl::Status FollowRenames() {
    const auto is_missing = [&](const File& file) {
      return file.change.after.mode != 0 && EntryAt(history_.tip(), file.change.path).mode == 0;
    };
    if (std::none_of(files_.begin(), files_.end(), is_missing)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<std::string> renames,
                     history_.git().List({"diff-tree", "-r", "-z", "-M", "--diff-filter=R",
                                          "--name-status", landing_.commit, history_.tip()}));
    for (size_t i = 0; i + 2 < renames.size(); i += 3) {
      const std::string &from = renames[i + 1], &to = renames[i + 2];
      const auto file = std::find_if(files_.begin(), files_.end(),
                                     [&](const File& each) { return each.change.path == from; });
      if (file == files_.end()) continue;
      // Another item's file can look like this one's.
      const bool was_there = EntryAt(old_tip_, to).mode != 0;
      if (was_there && EntryAt(old_tip_, from).mode != 0) continue;
      ASSIGN_OR_RETURN(const std::vector<std::string> commits, CommitsTo({to}));
      if (commits.empty() || (!was_there && IsLanding(commits.front()))) continue;
      renamed_[from] = to;
    }
    return absl::OkStatus();
  }

  // For a change that is in none of its own files. A person may have moved its lines to another.
  absl::StatusOr<Fate> GoneUnlessMoved() const {
    std::string lines;
    for (const File& file : files_) {
      if (file.lines.adds_lines()) lines += file.lines.LongestAddedLine() + "\n";
    }
    if (lines.empty()) return kGone;
    // It fails if nothing matches.
    const std::string matches =
        history_.git()
            .Run({"grep", "-lzIF", "--no-color", "--full-name", "-f", "-", history_.tip()},
                 {.input = lines})
            .value_or("");
    std::vector<std::string> paths = absl::StrSplit(matches, '\0', absl::SkipEmpty());
    paths.resize(std::min(paths.size(), kMostFiles));
    for (std::string& path : paths) {
      path.erase(0, history_.tip().size() + 1);
      const std::string now = TextOf(EntryAt(history_.tip(), path).id);
      const std::string before = TextOf(EntryAt(old_tip_, path).id);
      const auto has_come = [&](const File& file) {
        return file.lines.AddedLinesAreIn(now) && !file.lines.AddedLinesAreIn(before);
      };
      if (IsWithin(path, history_.items_dir()) ||
          std::none_of(files_.begin(), files_.end(), has_come))
        continue;
      ASSIGN_OR_RETURN(const std::vector<std::string> commits, CommitsTo({path}));
      for (const std::string& commit : commits) {
        if (!IsLanding(commit)) return kUnclear;
      }
    }
    return kGone;
  }

  Presence PresenceOf(const File& file, const git::Entry& now) const {
    const git::Change& change = file.change;
    if (now == change.after) return Presence::kPresent;
    if (now == change.before) return Presence::kAbsent;
    const auto& later = file.later_blobs;
    if (std::find(later.begin(), later.end(), now.id) != later.end()) return Presence::kPresent;
    if (now.mode == 0) return Presence::kTraces;
    if (change.after.mode == 0) return Presence::kAbsent;
    if (change.before.id == change.after.id)
      return now.mode == change.after.mode ? Presence::kPresent : Presence::kAbsent;
    const std::string text = TextOf(now.id);
    const Presence presence = file.lines.PresenceIn(text);
    if (presence != Presence::kPresent && !later.empty() &&
        LineChange(TextOf(change.before.id), TextOf(later.back())).PresenceIn(text) ==
            Presence::kPresent) {
      return Presence::kPresent;
    }
    // Somebody has made the file that this change made.
    return presence == Presence::kAbsent && change.before.mode == 0 ? Presence::kTraces : presence;
  }

  static bool WasUndoneLater(const File& file) {
    return !file.later_blobs.empty() && file.later_blobs.back() == file.change.before.id;
  }

  // Later work took all of the change out again, so the files cannot say whether it is there.
  bool WasUndoneLater() const {
    return std::all_of(files_.begin(), files_.end(),
                       [](const File& file) { return WasUndoneLater(file); });
  }

  git::Entry EntryOf(const File& file, const std::string& commit) const {
    const git::Entry entry = EntryAt(commit, file.change.path);
    const auto renamed = renamed_.find(file.change.path);
    return entry.mode != 0 || renamed == renamed_.end() ? entry : EntryAt(commit, renamed->second);
  }

  Presence PresenceAt(const std::string& commit) const {
    std::optional<Presence> whole;
    for (const File& file : files_) {
      const git::Entry now = EntryOf(file, commit);
      if (now == file.change.before && WasUndoneLater(file)) continue;
      whole = Both(whole, PresenceOf(file, now));
      if (whole == Presence::kUnclear) break;
    }
    return whole.value_or(Presence::kUnclear);
  }

  // The change came with `commits[carrier]`, and is not whole at the tip.
  bool WasUndoneAfter(const std::vector<std::string>& commits, size_t carrier, Presence now) const {
    if (history_.WasReverted(commits[carrier])) return true;
    if (now == Presence::kUnclear) return false;
    for (size_t i = carrier + 1; i < std::min(commits.size(), kMostCommits); ++i) {
      if (PresenceAt(commits[i]) == Presence::kPresent) continue;
      const auto is_as_before = [&](const File& file) {
        return EntryOf(file, commits[i]) == file.change.before;
      };
      // An item that replaces or removes this one's work builds on it.
      return IsRevert(commits[i]) ||
             (!IsLanding(commits[i]) && std::all_of(files_.begin(), files_.end(), is_as_before));
    }
    return false;
  }

  const RememberedLanding& landing_;
  const BranchHistory& history_;
  const git::Repository& repository_;
  std::vector<File> files_;
  // The newest known commit of the history that the landing was part of.
  std::string old_tip_;
  std::map<std::string, std::string> renamed_;
};

}  // namespace

v1::LostLanding::Fate FateOf(const RememberedLanding& landing, BranchHistory& history) {
  if (history.WasReverted(landing.commit)) return kGone;
  if (const v1::LostLanding* known = history.FindLost(landing.commit)) return known->fate();
  Search search(landing, history);
  Fate fate = search.Run().value_or(kUnclear);
  // With no change to look for, a revert of the item's work is all there is to go by.
  if (search.files().empty() && history.WasUndone(landing.item.id())) fate = kGone;
  v1::LostLanding lost;
  lost.set_fate(fate);
  for (const File& file : search.files()) {
    v1::PathChange& watched = *lost.add_watched();
    watched.set_path(file.change.path);
    watched.set_before(file.change.before.id);
  }
  history.PutLost(landing.commit, std::move(lost));
  return fate;
}

}  // namespace platy
