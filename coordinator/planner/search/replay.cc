#include "coordinator/planner/search/replay.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace platy::planner {
namespace {

// Trimming is quadratic, so a very long plan gets only this many rough nanoseconds of it.
constexpr int64_t kMostTrimWork = 500'000'000;

std::optional<std::vector<Schedule::Slot>> SlotsOf(const Candidate& plan, Ticks margin) {
  const Arena& arena = *plan.arena;
  Stepper stepper(arena.space);
  Schedule schedule(arena.task, arena.footprints, margin);
  State state = stepper.initial().value_or(State());
  State next = state;
  for (const Move move : plan.moves) {
    const std::optional<Transition> transition = stepper.Apply(state.data(), move, next.data());
    if (!transition || !schedule.Push(move, transition->duration)) return std::nullopt;
    std::swap(state, next);
  }
  return schedule.Slots();
}

Step NameOf(const Model& model, const GroundAction& action) {
  Step step = {absl::AsciiStrToUpper(model.action_names[action.schema])};
  for (const int object : action.objects)
    step.args.push_back(absl::AsciiStrToUpper(model.object_names[object]));
  return step;
}

}  // namespace

Replayer::Replayer(const Arena& arena)
    : arena_(arena),
      stepper_(arena.space),
      schedule_(arena.task, arena.footprints),
      next_(arena.space.width()) {}

bool Replayer::Try(Move move, std::vector<Made>& made) {
  const std::optional<Transition> transition = stepper_.Apply(state_.data(), move, next_.data());
  if (!transition) return false;
  made.push_back({move, *transition});
  std::swap(state_, next_);
  return true;
}

std::optional<double> Replayer::CostOf(const std::vector<Made>& made, Turn& turn) {
  std::optional<double> cost = stepper_.Finish(state_.data());
  if (!cost) return std::nullopt;
  schedule_.Clear();
  for (const Made& each : made) {
    *cost += each.transition.cost;
    if (!arena_.task.temporal) continue;
    turn.work_left -= 400;
    if (!schedule_.Push(each.move, each.transition.duration)) return std::nullopt;
  }
  return *cost + arena_.task.makespan_cost * ToTime(schedule_.makespan());
}

void Replayer::Trim(Candidate& plan, Turn& turn) {
  const int64_t stop_at = turn.work_left - kMostTrimWork;
  std::vector<Made> made;
  State kept_state = stepper_.initial().value_or(State());
  for (size_t kept = 0;
       kept < plan.moves.size() && turn.work_left > stop_at && !turn.budget.OutOfTime();) {
    state_ = kept_state;
    for (const Move move : std::span(plan.moves).subspan(kept + 1)) Try(move, made);
    turn.work_left -= stepper_.work_per_move() * static_cast<int64_t>(plan.moves.size() - kept);
    if (const std::optional<double> cost = CostOf(made, turn);
        cost && !IsCheaper(plan.cost, *cost)) {
      plan.cost = *cost;
      plan.moves.clear();
      for (const Made& each : made) plan.moves.push_back(each.move);
      made.resize(kept);
      continue;
    }
    made.resize(kept);
    state_ = kept_state;
    Try(plan.moves[kept++], made);
    kept_state = state_;
  }
}

State Replayer::FinalState(const Candidate& plan) {
  std::vector<Made> made;
  state_ = stepper_.initial().value_or(State());
  for (const Move move : plan.moves) Try(move, made);
  return state_;
}

std::vector<Step> StepsOf(const Model& model, const Candidate& plan) {
  const Task& task = plan.arena->task;
  std::vector<Step> steps;
  if (!task.temporal) {
    for (const Move move : plan.moves) steps.push_back(NameOf(model, task.actions[ActionOf(move)]));
    return steps;
  }
  // PDDL lets an `over all` condition begin and end at the very instant of a change. Where there is
  // room, an epsilon goes there too, which spares other tools the comparison of rounded times.
  std::optional<std::vector<Schedule::Slot>> slots = SlotsOf(plan, kEpsilonTicks);
  if (!slots) slots = SlotsOf(plan, 0).value_or(std::vector<Schedule::Slot>());
  std::stable_sort(slots->begin(), slots->end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
  for (const Schedule::Slot& slot : *slots) {
    Step& step = steps.emplace_back(NameOf(model, task.actions[slot.action]));
    step.time = ToTime(slot.start);
    if (task.actions[slot.action].durative) step.duration = ToTime(slot.end - slot.start);
  }
  return steps;
}

}  // namespace platy::planner
