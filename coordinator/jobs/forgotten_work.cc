#include "coordinator/jobs/forgotten_work.h"

#include <optional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/worker_home.h"
#include "common/git/command.h"

namespace platy {
namespace {

// Nothing if there is none since `since`, or the task has landed since the work began.
absl::StatusOr<std::optional<v1::Work>> NewestWork(Project& project, const std::string& branch,
                                                   const std::string& task_id, absl::Time since) {
  const git::Git git(project.layout().root);
  std::string git_dir;
  ASSIGN_OR_RETURN(const std::string tip, project.WithRepository([&](git::Repository& repository) {
    git_dir = repository.common_dir();
    return repository.Tip(branch);
  }));
  ASSIGN_OR_RETURN(
      const std::string refs,
      git.Run({"for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)",
               absl::StrCat(git::kWorkRefs, task_id, "/")}));
  v1::Work work;
  int64_t saved_at = 0;
  for (const absl::string_view line : absl::StrSplit(refs, '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    int64_t seconds = 0;
    if (words.size() != 3 || !absl::SimpleAtoi(words[2], &seconds)) continue;
    const absl::Time time = ChangeTime(git_dir + words[0]).value_or(absl::FromUnixSeconds(seconds));
    if (time <= since) continue;
    since = time;
    saved_at = seconds;
    work.set_commit(words[1]);
  }
  if (work.commit().empty()) return std::nullopt;
  ASSIGN_OR_RETURN(*work.mutable_base(), git.Run({"rev-parse", work.commit() + "^"}));
  ASSIGN_OR_RETURN(const std::string landing,
                   git.Run({"rev-list", "-1", absl::StrCat("--grep=^Platypus-Task: ", task_id, "$"),
                            tip, "^" + work.base()}));
  if (!landing.empty()) return std::nullopt;
  // A landing that the user has reset away or reverted was thrown out on purpose.
  const std::string gone = project.LastLandingOf(task_id);
  if (gone.empty()) return work;
  int64_t landed_at = 0;
  ASSIGN_OR_RETURN(const std::string seconds,
                   git.Run({"rev-list", "-1", "--no-commit-header", "--format=%ct", gone}));
  if (!absl::SimpleAtoi(seconds, &landed_at) || saved_at <= landed_at) return std::nullopt;
  return work;
}

}  // namespace

std::string StartNotesDir(const Layout& layout) { return CloneStateDir(layout) + "/started"; }

absl::Status RecallForgottenWork(Services& services, const std::string& lease) {
  std::string task_id;
  std::string note;
  std::string branch;
  bool seems_new = false;
  const bool is_of_item = services.engine.Peek([&](const State& state) {
    const LeaseEntry* entry = state.pool.Find(lease);
    if (entry == nullptr || entry->lease.kind() != v1::JOB_KIND_ATTEMPT) return false;
    const TaskEntry* task = state.tasks.Find(entry->lease.task_id());
    if (task == nullptr || task->owner() == nullptr || task->spec().item_digest().empty())
      return false;
    task_id = task->id();
    note = absl::StrCat(task->spec().item_uid(), " ", task->spec().item_digest(), "\n");
    branch = task->owner()->settings().branch();
    seems_new = task->record.attempts() == 1 && !task->record.has_work();
    return true;
  });
  if (!is_of_item) return absl::OkStatus();
  const std::string path = absl::StrCat(StartNotesDir(services.project.layout()), "/", task_id);
  if (ReadFile(path).value_or("") != note) return WriteFile(path, note);
  if (!seems_new) return absl::OkStatus();

  // If git cannot tell, the task starts from the branch, and the snapshot stays under its ref.
  const std::optional<v1::Work> work = NewestWork(services.project, branch, task_id,
                                                  ChangeTime(path).value_or(absl::InfiniteFuture()))
                                           .value_or(std::nullopt);
  if (!work) return absl::OkStatus();
  return services.engine.Apply([&](Rules& rules) {
    rules.saved_work.Recall(lease, *work, git::WorkRef(task_id, work->commit()));
  });
}

}  // namespace platy
