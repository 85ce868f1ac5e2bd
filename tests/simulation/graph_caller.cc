#include "tests/simulation/graph_caller.h"

#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"
#include "platy/v1/plato.pb.h"

namespace platy::simulation {

void GraphCaller::Meddle() {
  const State& seen = cluster_.newest().state();
  for (const TaskEntry* task : seen.tasks.TasksOf(kGraph)) {
    const std::vector<const v1::Approval*> questions = QuestionsOf(seen, *task);
    if (questions.empty() || !stage_.random.OneIn(3)) continue;
    return person_.Ask(
        "reject " + task->id(),
        [this, id = task->id(), question = questions[0]->id()](Rules& rules, Reply&) {
          RETURN_IF_ERROR(rules.graphs.Reject(id, question, "no"));
          stage_.faults.Count("task of a graph rejected");
          return absl::OkStatus();
        });
  }
  Advance();
}

void GraphCaller::Advance() {
  if (IsLanded()) return;
  if (stage_.disk.Find(RowKind::kGraph, kGraph) == nullptr) return Start();
  cluster_.newest().state().tasks.IsClosed(kGraph) ? Land() : Resume();
}

bool GraphCaller::IsLanded() const {
  return stage_.scenario.graph.empty() || stage_.branch.HasLanded(LandingIdOf(kGraph));
}

v1::Run GraphCaller::NewRun() {
  v1::Run run = person_.NewRun();
  run.set_wait(!stage_.faults.stopped());
  v1::RunSettings& settings = *run.mutable_settings();
  settings.set_branch(kGraphBranch);
  settings.clear_remote();
  settings.clear_reviewer();
  settings.clear_escalate();
  return run;
}

void GraphCaller::Start() {
  ItemWork work = {kGraph};
  for (const std::string& id : stage_.scenario.graph)
    work.tasks.push_back(stage_.scenario.tasks.at(id).spec);
  const v1::Run run = NewRun();
  const auto start = [this, run, work](Rules& rules, Reply& reply) {
    // The product never gives a graph's id out twice.
    if (stage_.disk.Find(RowKind::kGraph, kGraph) != nullptr ||
        !rules.state.tasks.TasksOf(kGraph).empty())
      return absl::OkStatus();
    v1::PlatoRecord record;
    record.set_id(kGraph);
    ASSIGN_OR_RETURN(reply.id, rules.graphs.Start(run, work, record));
    return absl::OkStatus();
  };
  person_.Ask("start the graph", start,
              [this, run](const Reply& reply) { person_.Follow(run, reply.id); });
}

void GraphCaller::Resume() {
  const v1::Run run = NewRun();
  const auto resume = [this, run, retries = stage_.faults.stopped()](Rules& rules, Reply& reply) {
    for (const TaskEntry* task : rules.state.tasks.TasksOf(kGraph)) {
      if (retries && task->has_ended())
        RETURN_IF_ERROR(rules.steering.Retry(task->id(), /*fresh=*/false));
    }
    ASSIGN_OR_RETURN(reply.id, rules.graphs.EnsureRun(kGraph, run));
    for (const std::string& id : stage_.scenario.graph)
      rules.graphs.Resume(id, nullptr).IgnoreError();
    return absl::OkStatus();
  };
  person_.Ask("resume the graph", resume,
              [this, run](const Reply& reply) { person_.Follow(run, reply.id); });
}

void GraphCaller::Land() {
  const std::string id = LandingIdOf(kGraph);
  // While its branch stays as it is, so does the work that an approval is for.
  if (work_.commit().empty() || stage_.branch.snapshot(work_.commit()).bad) {
    work_.set_base(stage_.branch.tip());
    work_.set_commit(stage_.branch.AddSnapshot("", "", stage_.faults.Strikes(Fault::kBadWork),
                                               /*alters_tests=*/false));
  }
  const v1::Run run = person_.NewRun();
  const ItemWork item = {id, "", {stage_.scenario.tasks.at(id).spec}};
  const auto land = [run, item, work = work_](Rules& rules, Reply& reply) {
    ASSIGN_OR_RETURN(reply.id, rules.graphs.Land(run, item, work));
    return absl::OkStatus();
  };
  person_.Ask("land the graph", land,
              [this, run](const Reply& reply) { person_.Follow(run, reply.id); });
}

}  // namespace platy::simulation
