// Landing a graph's branch on its target: one more task, which goes straight to the merge queue.
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/graphs/launch.h"
#include "coordinator/graphs/validation.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/rules/origins/origin.h"

namespace platy::graphs {
namespace {

constexpr int kMostUnlandedShown = 20;

absl::Status Refusal(absl::string_view code, absl::string_view message) {
  return Coded(absl::StatusCode::kFailedPrecondition, code, message);
}

// What the branch has that the target has not been given. Without a commit if that is nothing.
absl::StatusOr<v1::Work> UnlandedWork(Services& services, const Graph& graph,
                                      const std::string& target_tip) {
  ASSIGN_OR_RETURN(const auto landings, HistoryOf<v1::Landing>(services.store, RowKind::kLanding,
                                                               LandingIdOf(graph.record.id())));
  return services.project.WithRepository([&](git::Repository& repository)
                                             -> absl::StatusOr<v1::Work> {
    v1::Work work;
    ASSIGN_OR_RETURN(*work.mutable_commit(), repository.Tip(graph.parent.branch()));
    ASSIGN_OR_RETURN(
        *work.mutable_base(),
        git::Git(services.project.layout().root).Run({"merge-base", target_tip, work.commit()}));
    for (const v1::Landing& landing : landings) {
      // The branch moves a moment before the landing is recorded.
      const bool may_have_landed = landing.state() == v1::LANDING_STATE_LANDED ||
                                   landing.state() == v1::LANDING_STATE_MOVING;
      if (may_have_landed && repository.Contains(target_tip, landing.candidate()) &&
          repository.Contains(work.commit(), landing.work().commit())) {
        work.set_base(landing.work().commit());
      }
    }
    ASSIGN_OR_RETURN(const auto changes, repository.Diff(work.base(), work.commit()));
    return changes.empty() ? v1::Work() : work;
  });
}

// False if there is nothing to land.
absl::StatusOr<bool> Submit(Services& services, const Graph& graph,
                            const v1::PlatoLandRequest& request) {
  const ProjectView view = services.project.View(graph.record.target());
  v1::StartRunRequest asked;
  *asked.mutable_environment() = request.environment();
  ASSIGN_OR_RETURN(v1::Run run, Preflight(services.project, view, asked, NeedsAgent::kNo));
  ASSIGN_OR_RETURN(const v1::Work work, UnlandedWork(services, graph, *view.tip));
  if (work.commit().empty()) return false;
  // Unlike a landing that fails, this is the caller's to correct.
  if (const absl::Status verified =
          RequireVerification(services.project.layout().root, request.no_verify(), run);
      !verified.ok()) {
    return absl::InvalidArgumentError(verified.message());
  }

  const std::string id = LandingIdOf(graph.record.id());
  ItemWork item = {id};
  v1::TaskSpec& spec = item.tasks.emplace_back();
  spec.set_id(id);
  spec.set_item_id(id);
  spec.set_origin(v1::ORIGIN_GRAPH_LANDING);
  spec.set_title(
      absl::StrCat(OneLine(graph.parent.task_id(), 40), ": ", OneLine(graph.parent.prompt(), 60)));
  // Each child was held to its own scope.
  *spec.mutable_surfaces() = run.settings().guarded_paths();
  spec.add_surfaces(".");
  RETURN_IF_ERROR(services.archive.Keep(id, work.commit()));
  ASSIGN_OR_RETURN(const std::string run_id, services.engine.Apply([&](Rules& rules) {
    return rules.graphs.Land(run, item, work);
  }));
  RETURN_IF_ERROR(StartLocalWorker(services, run_id, EnvironmentFrom(request.environment())));
  return true;
}

absl::Status WhyNotLanded(const Graph& graph, const v1::Task& task) {
  const std::string again = "`platy land " + graph.parent.task_id() + "`";
  if (task.state() == v1::TASK_STATE_BLOCKED) {
    std::string reason = task.reason();
    if (!task.approval_ids().empty()) reason += "; once it is approved, " + again + " lands it";
    return Refusal("LANDING_BLOCKED", reason);
  }
  if (!task.has_failure())
    return Refusal("LANDING_STOPPED", "it was stopped; " + again + " goes on");
  return Refusal(
      ErrorCodeOf(task.failure().kind()),
      absl::StrCat(graph.parent.branch(), " did not land: ", task.failure().summary(),
                   ". Repair it on that branch, for example by merging ", graph.record.target(),
                   " into it, and run ", again, "\n", Tail(task.failure().detail(), 2000)));
}

}  // namespace

absl::StatusOr<std::vector<v1::ItemStatus>> UnlandedGraphs(Services& services) {
  ASSIGN_OR_RETURN(const std::vector<Graph> graphs,
                   ListGraphs(services, /*only_unfinished=*/false, kMostUnlandedShown));
  std::vector<v1::ItemStatus> items;
  for (const Graph& graph : graphs) {
    if (graph.parent.state() != v1::PLATO_STATE_COMPLETED) continue;
    const absl::StatusOr<std::string> tip = services.project.WithRepository(
        [&](const git::Repository& repository) { return repository.Tip(graph.record.target()); });
    // Its branch or its target may have been deleted.
    if (!tip.ok() || UnlandedWork(services, graph, *tip).value_or(v1::Work()).commit().empty())
      continue;
    items.emplace_back(AsItem(graph)).set_state(v1::ITEM_STATE_BLOCKED);
  }
  return items;
}

absl::StatusOr<v1::PlatoLanded> Land(Services& services, const v1::PlatoLandRequest& request,
                                     rpc::Call& call) {
  ASSIGN_OR_RETURN(const Graph graph, FindGraph(services, request.lookup().task_id()));
  const v1::PlatoTask& parent = graph.parent;
  if (graph.named && !graph.is_lone()) {
    return Refusal("TASK_STATE_INVALID",
                   "a child lands with its graph; name its parent, " + parent.task_id());
  }
  if (parent.state() != v1::PLATO_STATE_COMPLETED && !request.partial()) {
    return Refusal("TASK_STATE_INVALID",
                   absl::StrCat(parent.task_id(), " is ", Spell(parent.state()), " (",
                                parent.reason(), "); with --partial, what has completed lands"));
  }
  v1::PlatoLanded landed;
  landed.set_task_id(parent.task_id());
  landed.set_branch(parent.branch());
  landed.set_target(graph.record.target());
  const auto conclude = [&](const char* state, const std::string& summary) {
    landed.set_state(state);
    landed.set_summary(absl::StrCat(parent.branch(), summary, "."));
    return landed;
  };
  ASSIGN_OR_RETURN(const bool submitted, Submit(services, graph, request));
  if (!submitted) return conclude("unchanged", " has nothing that " + landed.target() + " lacks");

  const std::string id = LandingIdOf(graph.record.id());
  const auto has_no_run = [&](const State& state) {
    const TaskEntry* task = state.tasks.Find(id);
    return task == nullptr || task->owner() == nullptr;
  };
  const absl::Duration patience =
      request.wait_to_end() ? absl::InfiniteDuration() : absl::Seconds(request.timeout_seconds());
  ASSIGN_OR_RETURN(
      const bool is_over,
      services.engine.Await([&] { return services.engine.Read(has_no_run); }, {patience, &call}));
  if (!is_over) return conclude("landing", " is in the merge queue");
  ASSIGN_OR_RETURN(const auto tasks, HistoryOf<v1::Task>(services.store, RowKind::kTask, id));
  const v1::Task& task = tasks.back();
  if (task.state() != v1::TASK_STATE_LANDED) return WhyNotLanded(graph, task);
  landed.set_commit(task.landed_commit());
  return conclude("landed", absl::StrCat(" landed on ", landed.target(), " as ",
                                         git::Abbreviate(landed.commit())));
}

}  // namespace platy::graphs
