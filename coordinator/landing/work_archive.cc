#include "coordinator/landing/work_archive.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/git/large_files.h"
#include "common/git/pack.h"
#include "coordinator/landing/remote.h"

namespace platy {
namespace {

constexpr char kBacklogKey[] = "newest";
constexpr size_t kChunkBytes = 256 << 10;
// Nobody is served meanwhile, and agents give up after their lease and a minute.
constexpr absl::Duration kFetchPatience = absl::Seconds(20);

Row Chunk(const std::string& task_id, const std::string& commit, int number, std::string bytes) {
  return {RowKind::kWorkChunk, absl::StrCat(task_id, "/", commit, "/", number), "", /*live=*/false,
          std::move(bytes)};
}

// What the live records refer to.
struct References {
  // Remote and branch.
  std::set<std::pair<std::string, std::string>> branches;
  // Of the active runs.
  std::set<std::string> homes;
  std::set<std::string> open_tasks;
  // Task and commit.
  std::set<std::pair<std::string, std::string>> work;
};

absl::StatusOr<References> ReadReferences(Store& store) {
  ASSIGN_OR_RETURN(const Loaded loaded, store.Load());
  References found;
  for (const Row& row : loaded.rows) {
    if (v1::Run run; row.kind == RowKind::kRun && run.ParseFromString(row.value)) {
      if (run.settings().remote().empty() || run.has_report()) continue;
      found.branches.emplace(run.settings().remote(), run.settings().branch());
      found.homes.insert(run.home());
    } else if (v1::Task task; row.kind == RowKind::kTask && task.ParseFromString(row.value)) {
      if (task.state() == v1::TASK_STATE_LANDED) continue;
      found.open_tasks.insert(row.key);
      if (task.has_work()) found.work.emplace(row.key, task.work().commit());
    }
  }
  return found;
}

}  // namespace

absl::Status SetWorkRef(Project& project, const std::string& task_id, const std::string& commit) {
  return project.WithRepository([&](git::Repository& repository) {
    // Only the coordinator writes these refs, so a lock on one is from one that was killed.
    const std::string ref = git::WorkRef(task_id, commit);
    unlink(absl::StrCat(repository.common_dir(), ref, ".lock").c_str());
    return repository.SetRef(ref, commit);
  });
}

absl::Status WorkArchive::Reconcile() {
  ASSIGN_OR_RETURN(const Packs packs, ReadIndex());
  if (packs.empty() && project_.home().empty()) return absl::OkStatus();
  {
    absl::MutexLock lock(&mutex_);
    packs_ = packs;
  }
  ASSIGN_OR_RETURN(References references, ReadReferences(store_));
  references.homes.erase(project_.home());
  if (!references.homes.empty()) RETURN_IF_ERROR(BorrowBacklog());
  const v1::RunSettings configured = LoadConfig(project_.layout().root).run;
  if (!configured.remote().empty()) {
    references.branches.emplace(configured.remote(), project_.View().branch);
  }
  const auto fetch = [&](absl::Duration patience) {
    absl::Status status;
    for (const auto& [remote, branch] : references.branches) {
      status.Update(RemoteBranch(project_, remote, branch).Fetch(patience).status());
    }
    return status;
  };
  absl::Status fetched = fetch(kFetchPatience);
  for (const auto& [name, pack] : packs) {
    const auto& [task_id, commit] = name;
    if (!pack.whole || references.open_tasks.count(task_id) == 0) {
      RETURN_IF_ERROR(Drop(task_id, commit));
    } else if (!IsHere(commit) && !Restore(task_id, commit).ok()) {
      // With the remote in reach, its history was rewritten, and only that task is the worse.
      if (fetched.ok()) continue;
      fetched = fetch(RemoteBranch::kLongestTalk);
      RETURN_IF_ERROR(InContext("unlanded work needs the remote's history", fetched));
      Restore(task_id, commit).IgnoreError();
    }
  }
  for (const auto& [task_id, commit] : references.work) {
    if (IsHere(commit)) RETURN_IF_ERROR(Keep(task_id, commit));
  }
  return absl::OkStatus();
}

absl::Status WorkArchive::Keep(const std::string& task_id, const std::string& commit) {
  if (project_.home().empty()) return absl::OkStatus();
  // Held throughout: the store takes one chunk at a time anyway.
  absl::MutexLock lock(&mutex_);
  Pack& pack = packs_[{task_id, commit}];
  if (pack.whole) return absl::OkStatus();
  const git::Git git(project_.layout().root);
  ASSIGN_OR_RETURN(const std::string tips,
                   git.Run({"for-each-ref", "--format=%(objectname)", git::RemoteRef("")}));
  // Without a remote no other clone can go on, and the pack would hold all history.
  if (tips.empty()) return absl::OkStatus();

  std::string pending;
  absl::Status written;
  int chunks = 0;
  const auto next_chunk = [&] {
    pack.chunks = std::max(pack.chunks, ++chunks);
    return Chunk(task_id, commit, chunks, std::exchange(pending, ""));
  };
  const absl::Status packed = Read(commit, absl::StrSplit(tips, '\n'), [&](absl::string_view data) {
    if (pending.size() >= kChunkBytes) written = store_.Commit({{next_chunk()}});
    absl::StrAppend(&pending, data);
    return written.ok();
  });
  RETURN_IF_ERROR(written);
  RETURN_IF_ERROR(packed);
  RETURN_IF_ERROR(store_.Commit({{next_chunk(), Chunk(task_id, commit, 0, "whole")}}));
  pack.whole = true;
  return absl::OkStatus();
}

absl::Status WorkArchive::Read(const std::string& commit, const std::vector<std::string>& landed,
                               absl::FunctionRef<bool(absl::string_view)> sink) {
  const git::Git git(project_.layout().root);
  if (!git::IsLargeFileId(commit)) return git::SendPack(git, commit, landed, sink);
  ASSIGN_OR_RETURN(const git::LargeFileStore files, git::LargeFileStore::Of(git));
  return files.Send(commit, sink);
}

absl::Status WorkArchive::KeepBacklog(const Backlog& backlog) {
  if (project_.home().empty()) return absl::OkStatus();
  v1::FolderCache all;
  for (const auto& file : backlog.files()) *all.add_files() = *file;
  return store_.Commit(
      {{{RowKind::kBacklog, kBacklogKey, "", /*live=*/false, all.SerializeAsString()}}});
}

absl::Status WorkArchive::BorrowBacklog() {
  ASSIGN_OR_RETURN(const std::optional<Row> row, store_.Get(RowKind::kBacklog, kBacklogKey));
  v1::FolderCache all;
  if (row && !all.ParseFromString(row->value)) return DamagedRow(*row);
  project_.Borrow(all);
  return absl::OkStatus();
}

absl::Status WorkArchive::Drop(const std::string& task_id, const std::string& commit) {
  absl::MutexLock lock(&mutex_);
  Batch removals;
  for (auto entry = packs_.lower_bound({task_id, commit});
       entry != packs_.end() && entry->first.first == task_id &&
       (commit.empty() || entry->first.second == commit);
       entry = packs_.erase(entry)) {
    for (int number = 0; number <= entry->second.chunks; ++number) {
      removals.rows.push_back(Chunk(task_id, entry->first.second, number, ""));
    }
  }
  return removals.empty() ? absl::OkStatus() : store_.Commit(removals);
}

absl::StatusOr<WorkArchive::Packs> WorkArchive::ReadIndex() {
  Packs packs;
  RETURN_IF_ERROR(store_.Scan(RowKind::kWorkChunk, [&](const Row& row) {
    const std::vector<std::string> parts = absl::StrSplit(row.key, '/');
    int number = 0;
    if (parts.size() != 3 || !absl::SimpleAtoi(parts[2], &number)) return DamagedRow(row);
    Pack& pack = packs[{parts[0], parts[1]}];
    pack.chunks = std::max(pack.chunks, number);
    pack.whole |= number == 0;
    return absl::OkStatus();
  }));
  return packs;
}

absl::Status WorkArchive::Restore(const std::string& task_id, const std::string& commit) {
  int number = 0;
  const auto next_chunk = [&] {
    const auto row = store_.Get(RowKind::kWorkChunk, Chunk(task_id, commit, ++number, "").key);
    return row.value_or(std::nullopt).value_or(Row()).value;
  };
  const git::Git git(project_.layout().root);
  if (git::IsLargeFileId(commit)) {
    ASSIGN_OR_RETURN(const git::LargeFileStore files, git::LargeFileStore::Of(git));
    return files.Receive(commit, next_chunk);
  }
  RETURN_IF_ERROR(git::ReceivePack(git, git::Trust::kCheckObjects, next_chunk));
  return SetWorkRef(project_, task_id, commit);
}

bool WorkArchive::IsHere(const std::string& commit) {
  if (git::IsLargeFileId(commit)) {
    const auto files = git::LargeFileStore::Of(git::Git(project_.layout().root));
    return files.ok() && files->Has(commit);
  }
  return project_
      .WithRepository([&](git::Repository& repository) -> absl::StatusOr<bool> {
        return repository.HasCommit(commit);
      })
      .value_or(false);
}

}  // namespace platy
