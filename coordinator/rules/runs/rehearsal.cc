#include "coordinator/rules/runs/rehearsal.h"

#include <algorithm>
#include <map>

#include "common/base/status.h"
#include "coordinator/rules/runs/run_commands.h"
#include "coordinator/rules/state.h"

namespace platy {

absl::Status Rehearse(const v1::Run& run, const std::vector<ItemWork>& work,
                      v1::StartRunResponse& response) {
  ASSIGN_OR_RETURN(const std::unique_ptr<State> state, State::Restore("", {}, {}));
  ASSIGN_OR_RETURN(const std::string run_id, RunCommands(*state).Start(run, work));
  RunEntry& entry = *state->runs.FindActive(run_id);
  // By task and by item.
  std::map<std::string, int> waves;
  while (TaskEntry* task = state->tasks.Next(entry)) {
    response.add_order(task->id());
    v1::StartRunResponse::Step& step = *response.add_steps();
    step.set_item_id(task->spec().item_id());
    step.set_task_id(task->id());
    step.set_title(task->spec().title());
    step.set_wave(1);
    for (const std::string& id : task->spec().depends_on())
      step.set_wave(std::max(step.wave(), waves[id] + 1));
    for (const std::string& id : {step.task_id(), step.item_id()})
      waves[id] = std::max(waves[id], step.wave());
    state->tasks.Land(*task, "");
  }
  std::stable_sort(response.mutable_steps()->pointer_begin(),
                   response.mutable_steps()->pointer_end(),
                   [](const auto* a, const auto* b) { return a->wave() < b->wave(); });
  state->Settle();
  *response.mutable_blocked() = state->runs.Find(run_id)->report().blocked();
  return absl::OkStatus();
}

}  // namespace platy
