#include "coordinator/service/backlog_follower.h"

#include <limits>

#include "absl/strings/str_join.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/plato/service.h"

namespace platy {
namespace {

constexpr absl::Duration kInterval = absl::Milliseconds(300);

struct ActiveRun {
  std::string id;
  std::string branch;
  // Nothing is in flight, so a new tip is somebody else's doing.
  bool stalled;
};

}  // namespace

std::string PlanningStamp(const ProjectView& view, const Decisions& decisions) {
  const auto join = [](const auto& pairs) {
    return absl::StrJoin(pairs, "\n", absl::PairFormatter("\n"));
  };
  return absl::StrCat(view.files_version, " ", view.tip.value_or(""),
                      view.config.workflow.SerializeAsString(), join(decisions.approved_plans), " ",
                      join(decisions.reserved));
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
  std::map<std::string, Seen> seen;
  while (!closing_) {
    std::vector<ActiveRun> runs;
    Decisions decisions;
    int64_t last_event = 0;
    const absl::Status read = engine_.Execute([&](State& state) {
      for (const auto& run : state.active_runs()) {
        // A task graph has no files to follow.
        if (!run->record.item_ids().empty() && plato::IsGraphId(run->record.item_ids(0))) continue;
        // Another clone's files are not the ones that it was planned from.
        if (!run->record.home().empty() && run->record.home() != project_.home()) continue;
        const int busy = run->count[v1::TASK_STATE_RUNNING] + run->count[v1::TASK_STATE_MERGING];
        runs.push_back({run->id(), run->settings().branch(), busy == 0});
      }
      decisions = state.decisions();
      last_event = state.ledger().last_event();
      return absl::OkStatus();
    });
    if (!read.ok()) return;
    for (const ActiveRun& run : runs)
      Update(run.id, run.branch, run.stalled, decisions, seen[run.id]);
    if (runs.empty()) {
      seen.clear();
      engine_.AwaitEvents(last_event, absl::InfiniteDuration(), closing);
    }
    engine_.AwaitEvents(std::numeric_limits<int64_t>::max(), kInterval, closing);
  }
}

void BacklogFollower::Update(const std::string& run_id, const std::string& branch, bool stalled,
                             const Decisions& decisions, Seen& seen) {
  const ProjectView view = project_.View(branch);
  if (!view.tip.ok() || !view.config.problems.empty()) return;
  const Seen now = {view.files_version, view.config.workflow.SerializeAsString(), decisions,
                    *view.tip};
  if (now.files_version == seen.files_version && now.workflow == seen.workflow &&
      now.decisions == seen.decisions && (!stalled || now.tip == seen.tip)) {
    return;
  }
  seen = now;
  const std::string stamp = PlanningStamp(view, decisions);
  std::vector<std::string> ids;
  engine_.Post([&](State& state) {
    RunEntry* run = state.FindActiveRun(run_id);
    if (run != nullptr && std::exchange(run->planned_from, stamp) != stamp)
      ids.assign(run->record.item_ids().begin(), run->record.item_ids().end());
    return absl::OkStatus();
  });
  if (ids.empty()) return;
  const std::vector<ItemWork> work = PlanWork(*view.backlog, ids, view.config.workflow, decisions);
  engine_.Post([&](State& state) {
    state.UpdateRun(run_id, work);
    return absl::OkStatus();
  });
}

}  // namespace platy
