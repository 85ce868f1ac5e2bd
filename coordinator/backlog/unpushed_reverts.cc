#include "coordinator/backlog/unpushed_reverts.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

std::map<std::string, std::string> ReadReverts(const BranchHistory& history,
                                               const std::string& local,
                                               const std::string& remote) {
  std::map<std::string, std::string> by_item;
  const git::Repository& repository = history.repository();
  if (local.empty() || remote.empty() || repository.Contains(remote, local)) return by_item;
  // Newest first. A revert that the remote has under another commit id is left out.
  const std::string commits =
      history.git()
          .Run({"rev-list", "--topo-order", "--right-only", "--cherry-pick", "--fixed-strings",
                "--grep=This reverts commit", remote + "..." + local, "--"})
          .value_or("");
  std::vector<std::string> reverted;
  for (const absl::string_view id : absl::StrSplit(commits, '\n', absl::SkipEmpty())) {
    if (std::any_of(reverted.begin(), reverted.end(),
                    [&](const std::string& prefix) { return absl::StartsWith(id, prefix); })) {
      continue;
    }
    const std::string commit(id);
    v1::MarkedCommit marks = ReadMarks(repository.MessageOf(commit).value_or(""));
    history.ResolveReverts(marks);
    for (const v1::RevertedCommit& target : marks.reverts()) {
      reverted.push_back(target.commit());
      for (const std::string& item_id : target.closes()) by_item[item_id] = commit;
      for (const std::string& task_id : target.tasks()) by_item[ItemOfTask(task_id)] = commit;
    }
  }
  return by_item;
}

}  // namespace

void UnpushedReverts::Follow(const BranchHistory& history, const std::string& branch) {
  const git::Repository& repository = history.repository();
  std::string remote = repository.TargetOf(git::RemoteRef(branch)).value_or("");
  std::string local = remote.empty() ? "" : repository.LocalTip(branch).value_or("");
  if (local == local_tip_ && remote == remote_tip_) return;
  std::map<std::string, std::string> by_item = ReadReverts(history, local, remote);
  if (by_item != by_item_) ++version_;
  by_item_ = std::move(by_item);
  local_tip_ = std::move(local);
  remote_tip_ = std::move(remote);
}

const std::string* UnpushedReverts::Find(const std::string& item_id) const {
  const auto found = by_item_.find(item_id);
  return found == by_item_.end() ? nullptr : &found->second;
}

}  // namespace platy
