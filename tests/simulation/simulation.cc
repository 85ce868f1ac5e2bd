#include "tests/simulation/simulation.h"

#include <algorithm>

#include "coordinator/rules/explain.h"
#include "tests/simulation/graph_caller.h"
#include "tests/simulation/host.h"
#include "tests/simulation/person.h"

namespace platy::simulation {
namespace {

constexpr int kFaultIntervalMs = 100;
constexpr int kLookIntervalMs = 400;
constexpr int kPatienceMs = 120 * kLeaseMs;

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally, bool trace) : stage_(seed, tally, trace) {}

  size_t Run() {
    WorkUnderFaults();
    stage_.faults.Stop();
    stage_.faults.Trace("the faults stop");
    if (stage_.branch.is_broken()) stage_.branch.CommitFromOutside(/*broken=*/false);
    Await("the runs end by themselves", [&] {
      person_.RepairFleetAndStopWaiting();
      person_.ApproveAll(/*only_tools=*/true);
      return IsIdle();
    });
    Await("every item is closed", [&] {
      person_.RepairFleetAndStopWaiting();
      person_.ApproveAll(/*only_tools=*/false);
      person_.ResumeAll();
      host_.GiveAllBack();
      if (!IsIdle()) return false;
      stage_.forge.MergeAll();
      person_.StartRun(/*all=*/true);
      graph_caller_.Advance();
      return graph_caller_.IsLanded() &&
             std::all_of(stage_.scenario.items.begin(), stage_.scenario.items.end(),
                         [&](const auto& item) { return stage_.branch.HasLanded(item.first); });
    });
    stage_.faults.Count("steps", steps_);
    return auditor_.fingerprint();
  }

 private:
  void WorkUnderFaults() {
    // A host gets only the tasks that no run has.
    person_.StartRun(/*all=*/!stage_.scenario.has_host);
    const int meddles_one_in = 1 << stage_.random.Below(4);
    // A forge is asked only once a second.
    const int interval_ms = kFaultIntervalMs * (stage_.scenario.pull_requests ? 3 : 1);
    for (int rounds = stage_.random.Between(20, 70); rounds > 0; --rounds) {
      Pass(stage_.random.Between(1, 2 * interval_ms));
      if (!stage_.is_bad_night && stage_.random.OneIn(meddles_one_in)) person_.Meddle();
      if (stage_.scenario.has_host && stage_.random.OneIn(2)) host_.Meddle();
      if (stage_.random.OneIn(4)) graph_caller_.Meddle();
      Disturb();
    }
  }

  // The faults that need no occasion.
  void Disturb() {
    Faults& faults = stage_.faults;
    Node& node = cluster_.newest();
    if (faults.Strikes(Fault::kWorkerPaused)) person_.PauseWorker();
    if (faults.Strikes(Fault::kWorkerKilled)) person_.KillWorker();
    if (faults.Strikes(Fault::kOutsideCommit)) {
      const std::string& item_id = stage_.random.Among(stage_.scenario.items).first;
      const bool closes = !stage_.branch.HasLanded(item_id) && faults.Strikes(Fault::kClosedByHand);
      stage_.branch.CommitFromOutside(faults.Strikes(Fault::kBranchBroken), closes ? item_id : "");
    }
    if (faults.Strikes(Fault::kOutage))
      stage_.outage_ends_ms = stage_.timeline.now_ms() + stage_.random.Between(100, 6 * kLeaseMs);
    if (faults.Strikes(Fault::kItemRewritten))
      ++stage_.revisions[stage_.random.Among(stage_.scenario.items).first];
    stage_.forge.Meddle();
    if (!node.alive()) return;
    if (faults.Strikes(Fault::kStreamBroken)) node.BreakAnyStream();
    if (faults.Strikes(Fault::kCoordinatorPaused)) node.Pause(kLeaseMs + stage_.random.Below(500));
    if (faults.Strikes(Fault::kFailover)) node.Depose();
    if (faults.Strikes(Fault::kCoordinatorKilled)) node.Crash();
  }

  void Pass(int millis) {
    bool passed = false;
    stage_.timeline.After(millis, [&] { passed = true; });
    while (!passed) {
      stage_.timeline.Step();
      ++steps_;
    }
  }

  bool IsIdle() {
    Node& node = cluster_.newest();
    return node.alive() && node.state().runs.active().empty() && node.state().pool.leases().empty();
  }

  void Await(const char* what, absl::FunctionRef<bool()> look) {
    const int64_t deadline_ms = stage_.timeline.now_ms() + kPatienceMs;
    for (; !look(); Pass(kLookIntervalMs)) {
      if (stage_.timeline.now_ms() < deadline_ms) continue;
      std::string reasons;
      const State& state = cluster_.newest().state();
      for (const auto& [id, planned] : stage_.scenario.tasks) {
        const TaskEntry* task = state.tasks.Find(id);
        if (task != nullptr) absl::StrAppend(&reasons, "\n  ", id, " ", ReasonFor(state, *task));
      }
      Require(false, "without faults, it never happens that ", what, reasons);
    }
  }

  Stage stage_;
  Auditor auditor_{stage_};
  Cluster cluster_{stage_, auditor_};
  Person person_{stage_, auditor_, cluster_};
  Host host_{stage_, cluster_, person_};
  GraphCaller graph_caller_{stage_, cluster_, person_};
  int64_t steps_ = 0;
};

}  // namespace

size_t Simulate(uint64_t seed, Tally& tally, bool trace) {
  return Simulation(seed, tally, trace).Run();
}

Tally EmptyTally() {
  Tally tally = Faults::EmptyTally();
  tally.merge(Auditor::EmptyTally());
  for (const char* what :
       {"commit of a deposed coordinator fenced", "branch moved late by a deposed coordinator",
        "branch moved by a push that was given up", "approval", "rejection", "worker revoked",
        "worker drained or resumed", "worker-agent attached to a handoff",
        "stale assignment refused", "task of a graph rejected", "pull request stacked",
        "pull request merged by Platy"}) {
    tally[what] = 0;
  }
  return tally;
}

}  // namespace platy::simulation
