#include "coordinator/planner/check/trajectory.h"

namespace platy::planner {

Trajectory::Trajectory(const Model& model, World& world) : model_(model), world_(world) {
  Binding binding = model.NewBinding();
  AddClauses(model.constraints.hard, binding, kNone);
  for (const Preference& preference : model.constraints.soft) {
    model.ForEach(preference.variables, binding, [&] {
      AddClauses(preference.formula, binding, static_cast<int>(instance_names_.size()));
      instance_names_.push_back(preference.name);
      return true;
    });
  }
}

void Trajectory::AddClauses(const Formula& formula, Binding& binding, int instance) {
  model_.ForEachConjunct(formula, binding, [&](const Formula& clause) {
    if (clause.modality != Modality::kAlways || !world_.AlwaysHolds(clause.parts[0], binding)) {
      clauses_.push_back({&clause, binding, instance});
    }
    return true;
  });
}

void Trajectory::Advance(Clause& clause, double time) {
  const Formula& formula = *clause.formula;
  const bool first = world_.Holds(formula.parts[0], clause.binding);
  const bool second = formula.parts.size() > 1 && world_.Holds(formula.parts[1], clause.binding);
  const auto later = [](double a, double b) { return Compare(Comparator::kGreater, a - b); };
  switch (formula.modality) {
    case Modality::kAtEnd:
      break;
    case Modality::kAlways:
      clause.broken = !first;
      break;
    case Modality::kWithin:
      clause.broken = !clause.reached && later(time, formula.times[0]);
      [[fallthrough]];
    case Modality::kSometime:
      clause.reached |= first;
      break;
    case Modality::kAtMostOnce:
      clause.broken = first && clause.reached && !clause.held;
      clause.reached |= first;
      break;
    case Modality::kSometimeBefore:
      clause.broken = first && !clause.reached;
      clause.reached |= second;
      break;
    case Modality::kAlwaysWithin:
      clause.broken = clause.owed_since && later(time - *clause.owed_since, formula.times[0]);
      [[fallthrough]];
    case Modality::kSometimeAfter:
      if (first && !clause.owed_since) clause.owed_since = time;
      if (second) clause.owed_since.reset();
      break;
    case Modality::kHoldDuring:
    case Modality::kHoldAfter: {
      const double from = formula.times[0];
      const bool inside = formula.modality == Modality::kHoldAfter
                              ? later(time, from)
                              : !later(from, time) && later(formula.times[1], time);
      const bool last_state_spans_start = !later(last_time_, from) && later(time, from);
      clause.broken = (inside && !first) || (last_state_spans_start && !clause.held);
      break;
    }
  }
  clause.held = first;
}

std::string Trajectory::BrokenHardClause() const {
  for (const Clause& clause : clauses_) {
    if (clause.instance != kNone) break;
    if (clause.broken) return model_.Show(*clause.formula, clause.binding);
  }
  return "";
}

std::string Trajectory::Observe(double time) {
  for (Clause& clause : clauses_) {
    if (!clause.broken) Advance(clause, time);
  }
  last_time_ = time;
  return BrokenHardClause();
}

std::string Trajectory::Finish() {
  int counted = kNone;
  for (Clause& clause : clauses_) {
    const Modality modality = clause.formula->modality;
    if (modality == Modality::kSometime || modality == Modality::kWithin) {
      clause.broken |= !clause.reached;
    } else if (modality == Modality::kAtEnd || modality == Modality::kHoldAfter ||
               (modality == Modality::kHoldDuring && last_time_ <= clause.formula->times[0])) {
      clause.broken |= !clause.held;
    }
    clause.broken |= clause.owed_since.has_value();
    if (clause.broken && clause.instance != counted) {
      counted = clause.instance;
      ++world_.violations[instance_names_[counted]];
    }
  }
  return BrokenHardClause();
}

}  // namespace platy::planner
