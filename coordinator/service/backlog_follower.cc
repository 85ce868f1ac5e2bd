#include "coordinator/service/backlog_follower.h"

#include <limits>

#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/plato/service.h"

namespace platy {
namespace {

constexpr absl::Duration kInterval = absl::Milliseconds(300);

// An active run, as it stood before the backlog was read.
struct Reading {
  std::string run_id;
  int64_t number;
  std::string branch;
  std::string remote;
  std::string checkout_branch;
  // It was planned from this clone's backlog.
  bool has_files;
  std::string planned_from;
  std::string planned_tips;
  // Where the run last left the branch or found it.
  std::string known_tip;
};

// The backlog's files are another branch's, or git is in the middle of changing them.
bool IsCheckoutAway(const git::Repository& repository, const Reading& run) {
  return (!run.checkout_branch.empty() &&
          CleanUtf8(repository.CurrentBranch().value_or("")) != run.checkout_branch) ||
         Exists(repository.common_dir() + "index.lock");
}

void CatchUp(Project& project, Engine& engine, const Reading& run, const Decisions& decisions,
             int64_t as_of) {
  const ProjectView view = project.View(run.branch);
  if (!view.tip.ok() || !view.config.problems.empty()) return;
  bool is_away = false;
  const absl::StatusOr<std::string> tip =
      project.WithRepository([&](const git::Repository& repository) {
        is_away = IsCheckoutAway(repository, run);
        return LandingTip(repository, run.remote, run.branch);
      });
  if (!tip.ok()) return;
  const std::string stamp = PlanningStamp(view, decisions);
  const std::string tips = *view.tip + run.known_tip;
  // The run knows of its own landings.
  const bool others_have_moved = *view.tip != run.known_tip && tips != run.planned_tips;
  const bool replans = run.has_files && (stamp != run.planned_from ? !is_away : others_have_moved);
  if (!replans && *tip == run.known_tip) return;

  std::vector<std::string> ids;
  engine.Post([&](State& state) {
    const RunEntry* entry = state.FindActiveRun(run.run_id);
    if (entry == nullptr) return absl::OkStatus();
    BranchHealth& health = state.queue(run.branch).HealthOf(*entry);
    if (health.tip() == run.known_tip && !run.known_tip.empty()) health.NoteTip(*tip);
    if (replans) ids.assign(entry->record.item_ids().begin(), entry->record.item_ids().end());
    return absl::OkStatus();
  });
  if (ids.empty()) return;
  const std::vector<ItemWork> work = PlanWork(*view.backlog, ids, view.config.workflow, decisions);
  engine.Post([&](State& state) {
    RunEntry* entry = state.FindActiveRun(run.run_id);
    if (entry == nullptr || entry->reading_applied > run.number) return absl::OkStatus();
    entry->reading_applied = run.number;
    entry->planned_from = stamp;
    entry->planned_tips = tips;
    state.UpdateRun(run.run_id, work, as_of);
    return absl::OkStatus();
  });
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
  std::vector<Reading> runs;
  Decisions decisions;
  int64_t last_event = 0;
  engine.Post([&](State& state) {
    for (const auto& run : state.active_runs()) {
      const v1::Run& record = run->record;
      // A task graph has no files to follow.
      if (record.lands_only() || record.item_ids().empty() || plato::IsGraphId(record.item_ids(0)))
        continue;
      runs.push_back({run->id(), ++run->readings_begun, run->settings().branch(),
                      run->settings().remote(), record.checkout_branch(),
                      record.home().empty() || record.home() == project.home(), run->planned_from,
                      run->planned_tips, state.HealthOf(*run).tip()});
    }
    if (!runs.empty()) decisions = state.decisions();
    last_event = state.ledger().last_event();
    return absl::OkStatus();
  });
  for (const Reading& run : runs) CatchUp(project, engine, run, decisions, last_event);
}

BacklogFollower::BacklogFollower(Project& project, Engine& engine)
    : project_(project), engine_(engine), thread_(&BacklogFollower::Follow, this) {}

BacklogFollower::~BacklogFollower() {
  closing_ = true;
  engine_.Wake();
  thread_.join();
}

void BacklogFollower::Follow() {
  const auto closing = [this] { return closing_.load(); };
  while (!closing_) {
    bool is_idle = true;
    int64_t last_event = 0;
    const absl::Status read = engine_.Execute([&](State& state) {
      is_idle = state.active_runs().empty();
      last_event = state.ledger().last_event();
      return absl::OkStatus();
    });
    if (!read.ok()) return;
    if (is_idle) {
      engine_.AwaitEvents(last_event, absl::InfiniteDuration(), closing);
    } else {
      CatchUpWithBacklog(project_, engine_);
    }
    engine_.AwaitEvents(std::numeric_limits<int64_t>::max(), kInterval, closing);
  }
}

}  // namespace platy
