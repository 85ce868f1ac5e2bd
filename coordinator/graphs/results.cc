#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/graphs/reports.h"

namespace platy::graphs {
namespace {

constexpr size_t kMostFilesListed = 200;

using Metadata = v1::PlatoResults::Metadata;

std::string Tally(const Graph& graph) {
  std::string text = absl::StrCat(Count(graph.members.size(), "task"), " ended:");
  for (int outcome = v1::PLATO_CLASS_COMPLETED; outcome <= v1::PLATO_CLASS_FAILED; ++outcome) {
    const auto has_it = [&](const Member& member) { return member.outcome == outcome; };
    absl::StrAppend(&text, " ", Spell(static_cast<v1::PlatoClass>(outcome)), "=",
                    absl::c_count_if(graph.members, has_it));
  }
  return text;
}

// Adds nothing if the commits are gone, as they may be once the branch is deleted.
void AddDiff(const git::Git& git, const std::string& from, const std::string& to, Metadata& about) {
  const auto names = git.List({"diff-tree", "-r", "-z", "--name-only", from, to});
  if (!names.ok()) return;
  for (size_t i = 0; i < std::min(names->size(), kMostFilesListed); ++i)
    about.add_changed_files(CleanUtf8((*names)[i]));
  about.set_diff_summary(
      Or(git.Run({"diff-tree", "-r", "--shortstat", from, to}).value_or(""), "no change"));
}

Metadata MetadataOf(const git::Git& git, const Member& member,
                    const std::vector<v1::Attempt>& attempts) {
  const v1::Task& task = member.task;
  Metadata about;
  about.set_branch(member.shown.branch());
  about.set_answer(task.answer());
  about.set_attempts(task.attempts());
  if (!task.landed_commit().empty()) {
    about.set_commit(task.landed_commit());
    AddDiff(git, task.landed_commit() + "^", task.landed_commit(), about);
  } else if (task.has_work()) {
    about.set_saved_ref(git::WorkRef(member.id(), task.work().commit()));
    AddDiff(git, task.work().base(), task.work().commit(), about);
  } else {
    about.set_diff_summary("no change");
  }
  for (const v1::Attempt& attempt : attempts) {
    if (attempt.task_id() != member.id()) continue;
    about.set_check_output(attempt.check_output());
    const v1::Usage& usage = attempt.usage();
    if (usage.ByteSizeLong() == 0) continue;
    about.set_tokens(about.tokens() + usage.input_tokens() + usage.output_tokens());
    about.set_cost_usd(about.cost_usd() + usage.cost_usd());
  }
  if (task.failure().kind() == v1::FAILURE_KIND_CHECK && !task.failure().detail().empty())
    about.set_check_output(task.failure().detail());
  return about;
}

std::string SummaryOf(const Member& member) {
  if (member.outcome != v1::PLATO_CLASS_COMPLETED) return member.shown.reason();
  return Or(member.task.answer(), member.task.unchanged()
                                      ? "Finished with no change."
                                      : "Its work is on " + member.shown.branch() + ".");
}

}  // namespace

v1::PlatoGraph Show(const Graph& graph) {
  v1::PlatoGraph shown;
  *shown.mutable_parent() = graph.parent;
  shown.set_state(graph.parent.state());
  if (graph.is_lone()) return shown;
  for (const Member& member : graph.members) *shown.add_children() = member.shown;
  return shown;
}

absl::StatusOr<v1::PlatoResults> ResultsOf(Services& services, const Graph& graph) {
  ASSIGN_OR_RETURN(const auto attempts,
                   HistoryOf<v1::Attempt>(services.store, RowKind::kAttempt, graph.record.id()));
  const git::Git git(services.project.layout().root);
  v1::PlatoResults results;
  results.set_parent_task_id(graph.parent.task_id());
  for (const Member& member : graph.members) {
    if (member.outcome == v1::PLATO_CLASS_UNSPECIFIED) continue;
    v1::PlatoResults::Result& result = *results.add_results();
    result.set_result_id(ResultId(member));
    result.set_task_id(member.shown.task_id());
    result.set_parent_task_id(graph.parent.task_id());
    result.set_classification(member.outcome);
    result.set_summary(SummaryOf(member));
    result.set_error_code(member.error_code);
    *result.mutable_metadata() = MetadataOf(git, member, attempts);
  }
  if (graph.Outcome() == v1::PLATO_CLASS_UNSPECIFIED) return results;

  v1::PlatoResults::Synthesis& synthesis = *results.mutable_synthesis();
  synthesis.set_synthesis_id(SynthesisId(graph));
  synthesis.set_parent_task_id(graph.parent.task_id());
  synthesis.set_classification(graph.Outcome());
  synthesis.set_summary(Tally(graph));
  synthesis.set_child_task_count(results.results_size());
  for (const Member& member : graph.members) synthesis.add_result_ids(ResultId(member));
  Metadata& about = *synthesis.mutable_metadata();
  about.set_branch(graph.parent.branch());
  const auto tip = services.project.WithRepository(
      [&](git::Repository& repository) { return repository.Tip(graph.parent.branch()); });
  if (!tip.ok()) return results;
  about.set_commit(*tip);
  AddDiff(git, graph.record.base(), *tip, about);
  return results;
}

v1::PlatoGraphReview ReviewOf(const Graph& graph) {
  v1::PlatoGraphReview review;
  review.set_kind("graph_review");
  review.set_parent_task_id(graph.parent.task_id());
  review.set_state(graph.parent.state());
  v1::PlatoGraphReview::Final& synthesis = *review.mutable_final_synthesis();
  for (const Member& member : graph.members) {
    const v1::PlatoTask& task = member.shown;
    v1::PlatoGraphReview::Status& status = *review.add_worker_statuses();
    status.set_task_id(task.task_id());
    status.set_state(task.state());
    status.set_runtime_id(task.execution().runtime_id());
    status.set_backend(task.execution().backend());
    *status.mutable_dependency_task_ids() = task.decomposition().dependency_task_ids();
    status.set_result_classification(member.outcome);
    synthesis.add_expected_result_task_ids(task.task_id());
    if (member.outcome == v1::PLATO_CLASS_UNSPECIFIED) {
      synthesis.add_missing_result_task_ids(task.task_id());
    } else {
      synthesis.add_collected_result_task_ids(task.task_id());
      status.set_result_id(ResultId(member));
    }
  }
  const bool ready = synthesis.missing_result_task_ids().empty();
  synthesis.set_readiness(ready ? "ready" : "not_ready");
  if (!ready) return review;
  synthesis.set_synthesis_id(SynthesisId(graph));
  synthesis.set_classification(graph.Outcome());
  synthesis.set_summary(Tally(graph));
  return review;
}

}  // namespace platy::graphs
