#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/worktrees/task_worktree.h"

namespace platy::upkeep {
namespace {

struct Known {
  v1::HandoffTask task;
  bool handed_out = false;
  // Its HEAD, if git has it on record as a worktree.
  std::string head;
};

// By task: each that has a folder, a record in git, or a holder who was given a folder.
absl::StatusOr<std::map<std::string, Known>> Gather(ToolCall& call) {
  const std::string dir = call.services().project.layout().handoffs_dir();
  std::map<std::string, Known> known;
  for (const std::string& name : ListDir(dir)) {
    if (IsDir(dir + "/" + name)) known[name];
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> lines,
                   call.Git(call.root()).List({"worktree", "list", "--porcelain", "-z"}));
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    absl::string_view name = lines[i];
    absl::string_view head = lines[i + 1];
    if (absl::ConsumePrefix(&name, "worktree " + dir + "/") && !absl::StrContains(name, '/') &&
        absl::ConsumePrefix(&head, "HEAD ")) {
      known[std::string(name)].head = std::string(head);
    }
  }
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::Handoff& handoff : state.records.handoffs().all()) {
      const bool handed_out = IsHandedOut(state, handoff.id());
      if (handed_out && !handoff.task().workspace_path().empty()) known[handoff.id()];
      if (const auto entry = known.find(handoff.id()); entry != known.end()) {
        entry->second.task = handoff.task();
        entry->second.handed_out = handed_out;
      }
    }
  }));
  for (auto& [id, entry] : known) entry.task.set_id(CleanUtf8(id));
  return known;
}

// Nothing but git's record may lead to the commits of a detached HEAD. Returns the ref, or "".
absl::StatusOr<std::string> SaveHead(ToolCall& call, const Known& known) {
  Project& project = call.services().project;
  const std::string tip = call.view().tip.value_or("");
  const auto has_own_commits = [&](const git::Repository& repository) -> absl::StatusOr<bool> {
    return repository.HasCommit(known.head) && !repository.Contains(tip, known.head);
  };
  ASSIGN_OR_RETURN(const bool is_needed, project.WithRepository(has_own_commits));
  if (!is_needed) return "";
  RETURN_IF_ERROR(SetWorkRef(project, known.task.id(), known.head));
  return git::WorkRef(known.task.id(), known.head);
}

// For a worktree whose folder is gone. `git worktree prune` would forget the user's own too.
absl::StatusOr<std::string> Forget(ToolCall& call, const Known& known) {
  if (known.head.empty()) return "";
  ASSIGN_OR_RETURN(const std::string ref, SaveHead(call, known));
  RETURN_IF_ERROR(TaskWorktree(call, known.task).Remove(/*with_branch=*/false));
  return ref.empty() ? "" : "; its commits are kept as " + ref;
}

// Returns the ref. Fails if a commit cannot hold all that is there.
absl::StatusOr<std::string> Save(ToolCall& call, const Known& known) {
  const TaskWorktree worktree(call, known.task);
  ASSIGN_OR_RETURN(const TaskWorktree::Survey survey, worktree.Examine());
  ASSIGN_OR_RETURN(const v1::Work work, worktree.Save(survey));
  RETURN_IF_ERROR(worktree.RefuseInnerWork(survey));
  return git::WorkRef(known.task.id(), work.commit());
}

absl::StatusOr<std::string> Retire(ToolCall& call, const std::string& path, const Known& known) {
  std::string done;
  if (!Exists(path)) {
    ASSIGN_OR_RETURN(const std::string kept, Forget(call, known));
    done = "removed the record" + kept;
  } else if (const absl::StatusOr<std::string> ref = Save(call, known); ref.ok()) {
    const TaskWorktree worktree(call, known.task);
    const bool branch_is_spent =
        !known.task.integrated_commit().empty() &&
        call.Git(call.root())
            .Do({"merge-base", "--is-ancestor", "refs/heads/" + worktree.branch(), *ref})
            .ok();
    RETURN_IF_ERROR(worktree.Remove(branch_is_spent));
    done = "removed it; its work is kept as " + *ref;
  } else {
    ASSIGN_OR_RETURN(const std::string aside, TaskWorktree(call, known.task).SetAside());
    ASSIGN_OR_RETURN(const std::string kept, Forget(call, known));
    done = absl::StrCat("moved it to ", aside, ", as it cannot be committed (",
                        OneLine(ref.status().message()), ")", kept);
  }
  RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
    rules.handoffs.NoteWorktreeRemoved(known.task.id(), CleanUtf8("the doctor " + done));
  }));
  return done;
}

absl::StatusOr<std::string> Recreate(ToolCall& call, const Known& known) {
  ASSIGN_OR_RETURN(const std::string kept, Forget(call, known));
  const TaskWorktree worktree(call, known.task);
  RETURN_IF_ERROR(worktree.Create("").status());
  return absl::StrCat("made it again from ", worktree.branch(), kept);
}

}  // namespace

absl::StatusOr<Defects> FindStaleWorktrees(ToolCall& call) {
  ASSIGN_OR_RETURN(const auto all, Gather(call));
  Defects found;
  for (const auto& entry : all) {
    const Known& known = entry.second;
    const std::string path = call.services().project.layout().handoffs_dir() + "/" + entry.first;
    if (!known.handed_out) {
      found.push_back({Exists(path) ? path + " belongs to no task that is handed out"
                                    : "git still lists the worktree " + path + ", which is gone",
                       "saves its work and removes it",
                       [&call, path, known] { return Retire(call, path, known); }});
    } else if (!Exists(path)) {
      found.push_back({absl::StrCat(entry.first, " is handed out, but ", path, " is gone"),
                       "makes it again from the task's branch",
                       [&call, known] { return Recreate(call, known); }});
    }
  }
  return found;
}

}  // namespace platy::upkeep
