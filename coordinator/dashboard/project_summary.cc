#include "coordinator/dashboard/project_summary.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/scheduling/scheduler.h"

namespace platy::dashboard {
namespace {

constexpr int kMostEndedRuns = 8;
constexpr int kMostWarnings = 20;

std::string ResultOf(const v1::Run& run) {
  const v1::RunReport& report = run.report();
  if (run.lands_only()) {
    const auto& problems = report.failed().empty() ? report.blocked() : report.failed();
    return problems.empty()
               ? absl::StrJoin(report.landed(), ", ") + " landed"
               : absl::StrCat(problems[0].item_id(), " did not land: ", problems[0].reason());
  }
  const int cancelled = CountCancelled(report);
  const std::pair<int, const char*> counts[] = {{report.landed_size(), " landed"},
                                                {report.failed_size() - cancelled, " failed"},
                                                {cancelled, " cancelled"},
                                                {report.blocked_size(), " left"}};
  std::vector<std::string> parts;
  for (const auto& [count, words] : counts) {
    if (count > 0) parts.push_back(absl::StrCat(count, words));
  }
  return Or(absl::StrJoin(parts, ", "), "Nothing landed");
}

v1::RunSummary SummaryOf(const State& state, const v1::Run& run) {
  v1::RunSummary summary;
  summary.set_id(run.id());
  summary.set_state(run.state());
  summary.set_agent(run.settings().agent().name());
  summary.set_model(run.settings().agent().model());
  summary.set_model_was_chosen(run.model_was_chosen());
  summary.set_lands_only(run.lands_only());
  summary.set_started_at(run.started_at());
  *summary.mutable_budget() = run.settings().budget();
  if (const RunEntry* active = state.runs.FindActive(run.id())) {
    *summary.mutable_progress() = ProgressOf(state, *active);
    *summary.mutable_usage() = summary.progress().usage();
    if (CountUnstartable(state, *active) > 0)
      summary.set_blocker(WhyNoneCanStart(state, *active, {}));
  } else {
    *summary.mutable_usage() = run.usage();
    summary.set_result(ResultOf(run));
    summary.set_elapsed_ms(run.report().elapsed_ms());
    const std::map<std::string, std::string> stopped(run.stopped_agents().begin(),
                                                     run.stopped_agents().end());
    if (!stopped.empty()) summary.set_blocker(stopped.begin()->second);
  }
  return summary;
}

}  // namespace

void AddRuns(const State& state, v1::ProjectSummary& summary) {
  for (const RunEntry& run : state.runs.active())
    *summary.add_runs() = SummaryOf(state, run.record);
  const v1::Run* newest = state.runs.Find("");
  int last = 0;
  if (newest == nullptr || !absl::SimpleAtoi(absl::StripPrefix(newest->id(), "run-"), &last))
    return;
  for (int number = std::max(last - kMostEndedRuns + 1, 1); number <= last; ++number) {
    const v1::Run* run = state.runs.Find(absl::StrCat("run-", number));
    if (run != nullptr && run->has_report()) *summary.add_runs() = SummaryOf(state, *run);
  }
  std::sort(summary.mutable_runs()->begin(), summary.mutable_runs()->end(),
            [](const auto& a, const auto& b) { return a.started_at() > b.started_at(); });
}

void AddWarnings(const ProjectView& view, v1::ProjectSummary& summary) {
  if (!view.tip.ok()) summary.add_warnings(MessageOf(view.tip.status()));
  summary.mutable_warnings()->MergeFrom(view.config.problems);
  summary.mutable_warnings()->MergeFrom(view.config.run_problems);
  for (const std::string& warning : view.backlog->warnings()) {
    if (summary.warnings_size() < kMostWarnings) summary.add_warnings(warning);
  }
}

void AddAgents(const Config& config, const std::string& root, const std::string* search_path,
               v1::ProjectSummary& summary) {
  for (const auto& [name, agent] : config.agents) {
    if (!ChooseAgent(config, name, root, search_path).ok()) continue;
    v1::AgentChoice& choice = *summary.add_agents();
    choice.set_name(name);
    choice.set_takes_model(agent.kind() != v1::AGENT_KIND_COMMAND);
  }
  if (const auto usual = ChooseAgent(config, "", root, search_path); usual.ok())
    summary.set_default_agent(usual->name());
  summary.set_default_workers(config.run.workers());
}

}  // namespace platy::dashboard
