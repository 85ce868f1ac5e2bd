#include "coordinator/upkeep/snapshots.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "coordinator/rules/scheduling/superseded.h"
#include "coordinator/upkeep/disk_use.h"

namespace platy::upkeep {
namespace {

using Words = std::vector<std::string>;

// Line by line.
std::vector<Words> WordsOf(const std::string& text) {
  std::vector<Words> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    lines.push_back(absl::StrSplit(line, ' '));
  }
  return lines;
}

}  // namespace

absl::StatusOr<std::vector<Snapshot>> ListSnapshots(ToolCall& call) {
  const git::Git git = call.Git(call.root());
  // Asking for the dates here would fail for all if one commit were missing.
  ASSIGN_OR_RETURN(const std::string refs,
                   git.Run({"for-each-ref", "--format=%(refname) %(objectname)", git::kWorkRefs}));
  std::vector<Snapshot> snapshots;
  std::string git_dir;
  std::string readable;
  for (const Words& words : WordsOf(refs)) {
    const std::string& ref = words.at(0);
    const std::string& commit = words.at(1);
    Snapshot& snapshot = snapshots.emplace_back(Snapshot{ref, BaseName(DirName(ref)), commit});
    RETURN_IF_ERROR(call.services().project.WithRepository([&](const git::Repository& repository) {
      git_dir = repository.common_dir();
      snapshot.readable = repository.HasCommit(snapshot.commit);
      return absl::OkStatus();
    }));
    if (snapshot.readable) absl::StrAppend(&readable, commit, "\n");
  }
  if (readable.empty()) return snapshots;

  ASSIGN_OR_RETURN(
      const std::string dates,
      git.Run({"rev-list", "--no-walk", "--timestamp", "--parents", "--stdin"}, {readable}));
  std::map<std::string, int64_t> seconds_of;
  std::set<std::string> merges;
  for (const Words& words : WordsOf(dates)) {
    // The time, the commit and its parents.
    if (!absl::SimpleAtoi(words.at(0), &seconds_of[words.at(1)])) seconds_of[words.at(1)] = 0;
    if (words.size() > 3) merges.insert(words.at(1));
  }
  for (Snapshot& snapshot : snapshots) {
    snapshot.has_agent_commits = merges.count(snapshot.commit) != 0;
    // A ref's own file, until git packs it, tells more exactly, and by this machine's clock.
    snapshot.time = ChangeTime(git_dir + snapshot.ref)
                        .value_or(absl::FromUnixSeconds(seconds_of[snapshot.commit]));
  }
  std::stable_sort(snapshots.begin(), snapshots.end(),
                   [](const Snapshot& a, const Snapshot& b) { return a.time < b.time; });
  return snapshots;
}

absl::StatusOr<Fates> ReadFates(Store& store) {
  Fates fates;
  RETURN_IF_ERROR(store.Scan(RowKind::kMark, [&](const Row& row) {
    if (absl::string_view key = row.key; absl::ConsumePrefix(&key, kSupersededMark)) {
      fates.superseded.emplace(key);
    }
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(store.Scan(RowKind::kLanding, [&](const Row& row) {
    v1::Landing landing;
    if (!landing.ParseFromString(row.value)) return DamagedRow(row);
    if (landing.state() == v1::LANDING_STATE_LANDED && !landing.candidate().empty()) {
      fates.landed[landing.work().commit()] = landing;
      fates.landed_tasks.insert(landing.task_id());
    }
    return absl::OkStatus();
  }));
  return fates;
}

absl::Status DeleteRefs(ToolCall& call, const std::vector<Snapshot>& snapshots) {
  std::string orders;
  for (const Snapshot& snapshot : snapshots) {
    absl::StrAppend(&orders, "delete ", snapshot.ref, " ", snapshot.commit, "\n");
  }
  return orders.empty() ? absl::OkStatus()
                        : call.Git(call.root()).Do({"update-ref", "--no-deref", "--stdin"}, orders);
}

absl::StatusOr<v1::Work> AsWork(ToolCall& call, const std::string& commit) {
  ASSIGN_OR_RETURN(const std::string tip, call.view().tip);
  v1::Work work;
  work.set_commit(commit);
  ASSIGN_OR_RETURN(*work.mutable_base(), call.Git(call.root()).Run({"merge-base", tip, commit}));
  return work;
}

bool IsContainedIn(ToolCall& call, const v1::Work& work, const std::string& commit) {
  const auto compare = [&](const git::Repository& repository) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const auto changes, repository.Diff(work.base(), work.commit()));
    for (const git::Change& change : changes) {
      ASSIGN_OR_RETURN(const git::Entry there, repository.EntryAt(commit, change.path));
      if (there != change.after) return false;
    }
    return true;
  };
  return call.services().project.WithRepository(compare).value_or(false);
}

absl::StatusOr<std::vector<v1::Task>> LiveTasks(Store& store) {
  std::vector<v1::Task> tasks;
  RETURN_IF_ERROR(store.Scan(RowKind::kTask, [&](const Row& row) {
    if (!row.live) return absl::OkStatus();
    if (!tasks.emplace_back().ParseFromString(row.value)) return DamagedRow(row);
    // It is most of a task's size, and not needed here.
    std::string().swap(*tasks.back().mutable_spec()->mutable_description());
    return absl::OkStatus();
  }));
  return tasks;
}

}  // namespace platy::upkeep
