#include "coordinator/backlog/branch_history.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/process/linux.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/path_history.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

constexpr int kWorkWorthSaving = 200;
constexpr int kWorkOfLostLanding = 20;
constexpr absl::Duration kScanWorthSaving = absl::Milliseconds(100);
// With more new commits than this, one git command is quicker than a look at each.
constexpr size_t kMostCommitsLookedAt = 64;

template <typename Map>
const typename Map::mapped_type& FindOrEmpty(const Map& map, const std::string& key) {
  static const typename Map::mapped_type kNone;
  const auto found = map.find(key);
  return found == map.end() ? kNone : found->second;
}

}  // namespace

BranchHistory::BranchHistory(const Layout& layout, const std::string& branch)
    : layout_(layout),
      git_(layout.root),
      cache_path_(absl::StrCat(layout.cache_dir(), "/closure-", git::HashBlob(branch))) {}

absl::StatusOr<BranchHistory::Commits> BranchHistory::AdvanceTo(const git::Repository& repository,
                                                                const std::string& tip,
                                                                const std::string& items_dir) {
  if (tip == tip_ && items_dir == cache_.items_dir()) return Commits();
  const bool is_first = std::exchange(repository_, &repository) == nullptr;
  if (is_first && (!cache_.ParseFromString(ReadFile(cache_path_).value_or("")) ||
                   cache_.build_time() != OwnBuildTime())) {
    cache_.Clear();
  }
  const bool starts_over = items_dir != cache_.items_dir() ||
                           (!cache_.tip().empty() && !repository.Contains(tip, cache_.tip()));
  if (starts_over) {
    cache_.Clear();
    cache_.set_items_dir(items_dir);
    commits_returned_ = 0;
    tip_.clear();
  }
  if (is_first || starts_over) {
    Rebuild();
    IndexEvents();
  }

  const std::string old_tip = cache_.tip();
  std::vector<v1::MarkedCommit> found;
  std::vector<std::string> walked;
  RETURN_IF_ERROR(repository.Walk(tip, old_tip, [&](const std::string& id, const char* message) {
    ++unsaved_work_;
    if (walked.size() <= kMostCommitsLookedAt) walked.push_back(id);
    v1::MarkedCommit marks = ReadMarks(message);
    if (marks.subject().empty() || positions_.contains(id)) return;
    marks.set_commit(id);
    found.push_back(std::move(marks));
  }));
  cache_.set_tip(tip);
  tip_ = tip;
  bool reverts = false;
  for (auto commit = found.rbegin(); commit != found.rend(); ++commit) {
    reverts |= !commit->reverts().empty();
    ResolveReverts(*commit);
    Apply(*cache_.add_commits() = std::move(*commit));
  }
  if (reverts) {
    cache_.clear_lost();
    Rebuild();
  }
  ForgetLostChangedSince(old_tip);
  FollowItemsFolder(old_tip, walked);

  Commits fresh;
  while (commits_returned_ < cache_.commits_size())
    fresh.push_back(&cache_.commits(commits_returned_++));
  return fresh;
}

const BranchHistory::Commits& BranchHistory::Closing(const std::string& item_id) const {
  return FindOrEmpty(closing_, item_id);
}

const BranchHistory::Commits& BranchHistory::Landing(const std::string& task_id) const {
  return FindOrEmpty(landing_, task_id);
}

const BranchHistory::Commits& BranchHistory::WithUid(const std::string& uid) const {
  return FindOrEmpty(with_uid_, uid);
}

const v1::MarkedCommit* BranchHistory::Find(const std::string& commit) const {
  const auto found = positions_.find(commit);
  return found == positions_.end() ? nullptr : &cache_.commits(found->second);
}

bool BranchHistory::WasReverted(const std::string& commit) const {
  return std::any_of(reverted_lengths_.begin(), reverted_lengths_.end(), [&](size_t length) {
    return reverted_.contains(absl::string_view(commit).substr(0, length));
  });
}

void BranchHistory::ResolveReverts(v1::MarkedCommit& commit) const {
  for (v1::RevertedCommit& reverted : *commit.mutable_reverts()) {
    const absl::StatusOr<std::string> message = repository_->MessageOf(reverted.commit());
    if (!message.ok()) continue;
    v1::MarkedCommit marks = ReadMarks(*message);
    // Only a revert of a revert still needs the subject.
    reverted.set_subject(marks.reverts().empty() ? "" : marks.subject());
    if (!reverted.mainline().empty()) {
      const auto side = git_.List({"log", "-z", "--no-show-signature", "--format=%B",
                                   reverted.commit(), "^" + reverted.mainline(), "--"});
      for (const std::string& each : side.value_or(std::vector<std::string>()))
        marks.MergeFrom(ReadMarks(each));
    }
    *reverted.mutable_closes() = marks.closes();
    *reverted.mutable_tasks() = marks.tasks();
  }
}

const std::vector<const v1::PathChange*>& BranchHistory::EventsOf(const std::string& path) {
  if (cache_.files_tip() != tip_ && unreadable_tip_ != tip_) {
    const absl::Time start = absl::Now();
    auto changes = PathHistory(git_, tip_, cache_.files_tip(), {cache_.items_dir()});
    if (changes.ok()) {
      for (v1::PathChange& change : *changes) {
        if (change.before().empty() || change.after().empty())
          *cache_.add_item_files() = std::move(change);
      }
      if (absl::Now() - start > kScanWorthSaving) unsaved_work_ += kWorkWorthSaving;
      cache_.set_files_tip(tip_);
      IndexEvents();
    } else {
      unreadable_tip_ = tip_;
    }
  }
  return FindOrEmpty(events_, path);
}

const v1::LostLanding* BranchHistory::FindLost(const std::string& commit) const {
  const auto found = cache_.lost().find(commit);
  return found == cache_.lost().end() ? nullptr : &found->second;
}

void BranchHistory::PutLost(const std::string& commit, v1::LostLanding lost) {
  (*cache_.mutable_lost())[commit] = std::move(lost);
  unsaved_work_ += kWorkOfLostLanding;
}

void BranchHistory::Save() {
  if (unsaved_work_ < kWorkWorthSaving || !IsDir(layout_.state_dir())) return;
  unsaved_work_ = 0;
  cache_.set_build_time(OwnBuildTime());
  ReplaceFile(cache_path_, cache_.SerializeAsString(), Sync::kNo).IgnoreError();
}

void BranchHistory::Apply(const v1::MarkedCommit& commit) {
  ++version_;
  positions_.emplace(commit.commit(), static_cast<int>(positions_.size()));
  for (const std::string& id : commit.closes()) closing_[id].push_back(&commit);
  for (const std::string& id : commit.tasks()) landing_[id].push_back(&commit);
  for (const v1::ItemIdentity& identity : commit.identities()) {
    if (!identity.uid().empty()) with_uid_[identity.uid()].push_back(&commit);
  }
}

int BranchHistory::PositionOf(const v1::RevertedCommit& reverted, int position) const {
  if (const auto found = positions_.find(reverted.commit()); found != positions_.end())
    return found->second;
  if (git::IsObjectId(reverted.commit()) && reverted.subject().empty()) return -1;
  int by_subject = -1;
  for (int i = position - 1; i >= 0; --i) {
    const v1::MarkedCommit& commit = cache_.commits(i);
    if (absl::StartsWith(commit.commit(), reverted.commit())) return i;
    if (by_subject < 0 && commit.subject() == reverted.subject()) by_subject = i;
  }
  return by_subject;
}

void BranchHistory::Rebuild() {
  ++version_;
  positions_.clear();
  closing_.clear();
  landing_.clear();
  with_uid_.clear();
  reverted_.clear();
  reverted_lengths_ = {40};
  undone_.clear();
  for (const v1::MarkedCommit& commit : cache_.commits()) Apply(commit);

  // A revert undoes the work, so it also cancels every earlier copy of the trailer: on the side of
  // a merge, in a cherry-pick, or in the commit that a rebase or a squash made.
  const auto undo = [&](const auto& marks, int through) {
    const auto is_earlier = [&](const v1::MarkedCommit* commit) {
      return positions_.at(commit->commit()) <= through;
    };
    for (const std::string& id : marks.closes()) {
      std::erase_if(closing_[id], is_earlier);
      undone_.insert(id);
    }
    for (const std::string& id : marks.tasks()) {
      std::erase_if(landing_[id], is_earlier);
      undone_.insert(ItemOfTask(id));
    }
  };
  // Newest first, so that a revert that was itself reverted is known before its turn.
  for (int i = cache_.commits_size() - 1; i >= 0; --i) {
    if (WasReverted(cache_.commits(i).commit())) continue;
    for (const v1::RevertedCommit& reverted : cache_.commits(i).reverts()) {
      reverted_.insert(reverted.commit());
      reverted_lengths_.insert(reverted.commit().size());
      const int target = PositionOf(reverted, i);
      // A target that is not on the branch may have been squashed into this very commit.
      const int through = target < 0 ? i : std::max(i - 1, target);
      undo(reverted, through);
      if (target < 0) continue;
      reverted_.insert(cache_.commits(target).commit());
      undo(cache_.commits(target), through);
    }
  }
}

void BranchHistory::ForgetLostChangedSince(const std::string& old_tip) {
  if (cache_.lost().empty() || old_tip == tip_) return;
  const absl::StatusOr<std::vector<git::Change>> changes = repository_->Diff(old_tip, tip_);
  absl::flat_hash_map<absl::string_view, absl::string_view> now;
  for (size_t i = 0; changes.ok() && i < changes->size(); ++i)
    now[(*changes)[i].path] = (*changes)[i].after.id;
  auto& lost = *cache_.mutable_lost();
  for (auto entry = lost.begin(); entry != lost.end();) {
    const v1::LostLanding& known = entry->second;
    const auto matters = [&](const v1::PathChange& watched) {
      const auto found = now.find(watched.path());
      return found != now.end() &&
             (known.fate() != v1::LostLanding::FATE_ON_BRANCH || found->second == watched.before());
    };
    // The first commit after a `git reset --soft` may bring the change in other files.
    const bool may_have_moved =
        known.fate() == v1::LostLanding::FATE_GONE && repository_->Contains(entry->first, old_tip);
    if (changes.ok() && !may_have_moved &&
        std::none_of(known.watched().begin(), known.watched().end(), matters)) {
      ++entry;
    } else {
      entry = lost.erase(entry);
      ++version_;
    }
  }
}

void BranchHistory::FollowItemsFolder(const std::string& old_tip,
                                      const std::vector<std::string>& walked) {
  if (cache_.files_tip().empty()) return;
  const absl::StatusOr<git::Entry> folder = repository_->EntryAt(old_tip, cache_.items_dir());
  const auto keeps_folder = [&](const std::string& commit) {
    return repository_->EntryAt(commit, cache_.items_dir()) == folder;
  };
  if (cache_.files_tip() == old_tip && walked.size() <= kMostCommitsLookedAt &&
      std::all_of(walked.begin(), walked.end(), keeps_folder)) {
    cache_.set_files_tip(tip_);
  } else {
    ++version_;
    ++events_version_;
  }
}

void BranchHistory::IndexEvents() {
  ++events_version_;
  events_.clear();
  for (const v1::PathChange& event : cache_.item_files()) events_[event.path()].push_back(&event);
}

}  // namespace platy
