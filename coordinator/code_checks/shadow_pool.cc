#include "coordinator/code_checks/shadow_pool.h"

#include "absl/algorithm/container.h"
#include "common/base/status.h"
#include "common/git/repository.h"

namespace platy::code_checks {
namespace {

constexpr int kMostCopiesOfOneSource = 8;
// Each takes two of the user's inotify instances, of which there are usually 128.
constexpr size_t kMostWatched = 16;

}  // namespace

absl::StatusOr<std::shared_ptr<Shadow>> ShadowPool::Borrow(const std::string& source,
                                                           const Latch& stop) {
  absl::MutexLock lock(&mutex_);
  Entry* entry = nullptr;
  while ((entry = FindFree(source)) == nullptr) {
    if (stop.raised()) return absl::CancelledError("the call was cancelled");
    returned_.WaitWithTimeout(&mutex_, absl::Milliseconds(200));
  }
  if (const std::string note = DirName(entry->shadow.dir()) + "/source"; !Exists(note)) {
    RETURN_IF_ERROR(layout_.CreateStateDir());
    RETURN_IF_ERROR(WriteFile(note, source));
    // Linters that honour ignore files stop here, short of .platy's, which ignores everything.
    RETURN_IF_ERROR(MakeDirs(DirName(note) + "/.git"));
  }
  entry->busy = true;
  return std::shared_ptr<Shadow>(&entry->shadow, [this, entry](Shadow*) {
    absl::MutexLock lock(&mutex_);
    entry->busy = false;
    returned_.SignalAll();
  });
}

ShadowPool::Entry* ShadowPool::FindFree(const std::string& source) {
  const std::string folder = absl::StrCat(dir(), "/", git::HashBlob(source).substr(0, 12));
  for (int number = 1; number <= kMostCopiesOfOneSource; ++number) {
    const std::string copy = absl::StrCat(folder, "/", number);
    const auto known =
        absl::c_find_if(entries_, [&](const Entry& entry) { return entry.shadow.dir() == copy; });
    if (known == entries_.end()) {
      Prune();
      return &entries_.emplace_front(Entry{Shadow(source, copy)});
    }
    if (known->busy) continue;
    entries_.splice(entries_.begin(), entries_, known);
    return &*known;
  }
  return nullptr;
}

// Stops watching the copies that were used least lately, and removes those of vanished worktrees.
void ShadowPool::Prune() {
  size_t count = 0;
  entries_.remove_if([&](const Entry& entry) { return ++count >= kMostWatched && !entry.busy; });
  for (const std::string& name : ListDir(dir())) {
    const std::string folder = dir() + "/" + name;
    const std::string source = ReadFile(folder + "/source").value_or("");
    const auto is_in_use = [&](const Entry& entry) {
      return entry.busy && entry.shadow.source() == source;
    };
    if (!IsDir(source) && absl::c_none_of(entries_, is_in_use)) RemoveTree(folder).IgnoreError();
  }
}

}  // namespace platy::code_checks
