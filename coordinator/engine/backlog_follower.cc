#include "coordinator/engine/backlog_follower.h"

#include <atomic>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/landing/candidate.h"

namespace platy {
namespace {

constexpr absl::Duration kInterval = absl::Milliseconds(300);

// An active run, as it stood before the backlog was read.
struct FollowedRun {
  std::string run_id;
  std::string branch;
  std::string remote;
  std::string checkout_branch;
  // It was planned from this clone's backlog.
  bool has_files;
  std::string planned_from;
  std::string planned_tips;
  // Where the run last left the branch or found it.
  std::string known_tip;
  absl::Time started;
};

// The backlog's files are another branch's, or git is in the middle of changing them.
bool IsCheckoutAway(const git::Repository& repository, const FollowedRun& run) {
  return (!run.checkout_branch.empty() &&
          CleanUtf8(repository.CurrentBranch().value_or("")) != run.checkout_branch) ||
         Exists(repository.common_dir() + "index.lock");
}

// The user has stashed changes to the backlog since the run began, and so means to bring them back.
bool IsBacklogStashed(const Project& project, const Config& config, const FollowedRun& run,
                      const std::string& git_dir) {
  if (ChangeTime(git_dir + "refs/stash").value_or(absl::InfinitePast()) < run.started) return false;
  const git::Git git(project.layout().root);
  // The ref also changes when a newer stash is dropped.
  const std::string stash =
      git.Run({"rev-list", "-1", absl::StrCat("--max-age=", absl::ToUnixSeconds(run.started)),
               "--no-walk", "refs/stash"})
          .value_or("");
  if (stash.empty()) return false;
  const std::vector<std::string> paths =
      git.List({"stash", "show", "--include-untracked", "--name-only", "--relative", "-z", stash})
          .value_or(std::vector<std::string>());
  return absl::c_any_of(paths, [&](const std::string& path) {
    return IsWithin(path, config.items_dir) || IsWithin(path, kPlansDir);
  });
}

void CatchUp(Project& project, Engine& engine, const FollowedRun& run, const Decisions& decisions,
             BacklogReading reading) {
  const ProjectView view = project.View(run.branch);
  if (!view.tip.ok() || !view.config.problems.empty()) return;
  bool is_away = false;
  std::string git_dir;
  const absl::StatusOr<std::string> tip =
      project.WithRepository([&](const git::Repository& repository) {
        is_away = IsCheckoutAway(repository, run);
        git_dir = repository.common_dir();
        return LandingTip(repository, run.remote, run.branch);
      });
  if (!tip.ok()) return;
  reading.files = PlanningStamp(view, decisions);
  reading.tips = *view.tip + run.known_tip;
  // The run knows of its own landings.
  const bool others_have_moved = *view.tip != run.known_tip && reading.tips != run.planned_tips;
  const bool replans =
      run.has_files && (reading.files != run.planned_from
                            ? !is_away && !IsBacklogStashed(project, view.config, run, git_dir)
                            : others_have_moved);
  if (!replans && *tip == run.known_tip) return;

  std::vector<std::string> ids;
  engine.Post([&](Rules& rules) {
    rules.runs.NoteTip(run.run_id, run.known_tip, *tip);
    const RunEntry* entry = rules.state.runs.FindActive(run.run_id);
    if (entry == nullptr || !replans) return;
    ids.assign(entry->record.item_ids().begin(), entry->record.item_ids().end());
    // Such a run names the one task that it lands.
    const TaskEntry* task = entry->record.lands_only() ? rules.state.tasks.Find(ids[0]) : nullptr;
    if (task != nullptr) ids = {task->spec().item_id()};
  });
  if (ids.empty()) return;
  const std::vector<ItemWork> work = PlanWork(*view.backlog, ids, view.config.workflow, decisions);
  engine.Post([&](Rules& rules) { rules.runs.Update(run.run_id, work, reading); });
}

}  // namespace

std::string PlanningStamp(const ProjectView& view, const Decisions& decisions) {
  const auto join = [](const auto& pairs) {
    return absl::StrJoin(pairs, "\n", absl::PairFormatter("\n"));
  };
  return absl::StrCat(view.files_version, " ", view.config.workflow.SerializeAsString(),
                      join(decisions.approved_plans), " ", join(decisions.reserved));
}

void CatchUpWithBacklog(Project& project, Engine& engine) {
  static std::atomic<int64_t> readings = 0;
  std::vector<FollowedRun> runs;
  Decisions decisions;
  const BacklogReading reading = engine.Peek([&](const State& state) {
    for (const RunEntry& run : state.runs.active()) {
      const v1::Run& record = run.record;
      if (run.origin != v1::ORIGIN_BACKLOG) continue;
      runs.push_back({run.id(), run.settings().branch(), run.settings().remote(),
                      record.checkout_branch(),
                      record.home().empty() || record.home() == project.home(), run.planned_from,
                      run.planned_tips, state.queues.HealthOf(run).tip(),
                      absl::FromUnixMillis(record.started_at())});
    }
    if (!runs.empty()) decisions = state.records.decisions();
    return BacklogReading{++readings, state.ledger.last_event()};
  });
  for (const FollowedRun& run : runs) CatchUp(project, engine, run, decisions, reading);
}

void FollowBacklog(Project& project, Engine& engine) {
  const auto has_runs = [&] {
    return engine.Peek([](const State& state) { return !state.runs.active().empty(); });
  };
  const auto catch_up = [&] {
    CatchUpWithBacklog(project, engine);
    return !has_runs();
  };
  while (engine.Await(has_runs, {.shortest_pause = kInterval}).ok() &&
         engine.Await(catch_up, {.longest_pause = kInterval, .shortest_pause = kInterval}).ok()) {
  }
}

}  // namespace platy
