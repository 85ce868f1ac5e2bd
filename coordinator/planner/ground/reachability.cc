#include "coordinator/planner/ground/reachability.h"

#include <algorithm>
#include <cmath>

namespace platy::planner {
namespace {

// A condition with more alternatives than this is relaxed further.
constexpr size_t kMostAlternatives = 32;
constexpr size_t kMostJoinedAtoms = 64;
constexpr int64_t kBytesPerAtom = 120;

// A conjunction: atoms to join, and literals on what never changes, to test afterwards.
struct Body {
  std::vector<Variable> variables;
  std::vector<Atom> atoms;
  std::vector<std::pair<const Formula*, bool>> tests;
};
using Alternatives = std::vector<Body>;

struct Clause {
  Body body;
  std::vector<std::pair<Atom, Reachable::Flag>> heads;
  std::vector<int> types;            // By slot.
  std::vector<Variable> enumerated;  // Those that no atom of the body binds.
};

template <typename T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Alternatives Conjoin(const Alternatives& left, const Alternatives& right) {
  if (left.size() * right.size() > kMostAlternatives) return left;
  Alternatives product;
  for (const Body& first : left) {
    for (const Body& second : right) {
      Body& both = product.emplace_back(first);
      if (first.atoms.size() + second.atoms.size() > kMostJoinedAtoms) continue;
      Append(both.variables, second.variables);
      Append(both.atoms, second.atoms);
      Append(both.tests, second.tests);
    }
  }
  return product;
}

class Explorer {
 public:
  Explorer(const Model& model, Meter& meter)
      : model_(model),
        meter_(meter),
        triggers_(model.symbols.size() + 2 * model.actions.size()),
        by_symbol_(triggers_.size()),
        binding_(model.NewBinding()),
        is_a_(model.types.size()) {}

  Reachable Run() {
    for (const Change& change : model_.init) {
      const int atom = Mark(change.target, Reachable::kInitial);
      result_.initial_values[atom] = change.value.number;
    }
    for (const TimedChange& timed : model_.timed) Mark(timed.change.target, FlagOf(timed.change));
    for (size_t action = 0; action < model_.actions.size(); ++action)
      AddAction(static_cast<int>(action));
    for (const Rule& rule : model_.rules) {
      AddClauses(Conjoin({{rule.parameters}}, Relax(rule.body, true, false)),
                 {{Over(rule.symbol, rule.parameters), Reachable::kAdded}});
    }
    for (const Clause& clause : clauses_) {
      if (clause.body.atoms.empty()) Conclude(clause);
    }
    for (size_t next = 0; next < queue_.size() && meter_.Tick(); ++next) Propagate(queue_[next]);
    return std::move(result_);
  }

 private:
  static Reachable::Flag FlagOf(const Change& change) {
    return change.kind == Change::kDelete ? Reachable::kDeleted : Reachable::kAdded;
  }

  static Atom Over(int symbol, const std::vector<Variable>& variables) {
    Atom atom = {symbol};
    for (const Variable& variable : variables) atom.terms.push_back(~variable.slot);
    return atom;
  }

  bool IsFixed(int symbol) const {
    return !model_.symbols[symbol].changes && !model_.symbols[symbol].is_derived;
  }

  bool IsFixed(const Expression& expression) const {
    if (expression.kind == Expression::kFluent) return IsFixed(expression.fluent.symbol);
    return expression.kind != Expression::kDuration &&
           std::all_of(expression.operands.begin(), expression.operands.end(),
                       [&](const Expression& operand) { return IsFixed(operand); });
  }

  // A weaker condition, in disjunctive normal form.
  Alternatives Relax(const Formula& formula, bool wanted, bool only_fixed) const {
    const Alternatives always(1);
    const Alternatives tested = {{.tests = {{&formula, wanted}}}};
    switch (formula.kind) {
      case Formula::kAtom:
        if (wanted && (!only_fixed || IsFixed(formula.atom.symbol)))
          return {{.atoms = {formula.atom}}};
        return IsFixed(formula.atom.symbol) ? tested : always;
      case Formula::kSame:
        return tested;
      case Formula::kCompare:
        return IsFixed(formula.sides[0]) && IsFixed(formula.sides[1]) ? tested : always;
      case Formula::kNot:
        return Relax(formula.parts[0], !wanted, only_fixed);
      case Formula::kExists:
      case Formula::kForall:
        if ((formula.kind == Formula::kForall) == wanted) return always;
        return Conjoin({{formula.variables}}, Relax(formula.parts[0], wanted, only_fixed));
      default:
        break;
    }
    const bool needs_all = (formula.kind == Formula::kAnd) == wanted;
    Alternatives result(needs_all ? 1 : 0);
    for (size_t i = 0; i < formula.parts.size(); ++i) {
      const bool flips = formula.kind == Formula::kImply && i == 0;
      const Alternatives part = Relax(formula.parts[i], wanted != flips, only_fixed);
      if (needs_all) {
        result = Conjoin(result, part);
        continue;
      }
      Append(result, part);
      const auto is_free = [](const Body& body) {
        return body.atoms.empty() && body.tests.empty();
      };
      if (result.size() > kMostAlternatives || std::any_of(part.begin(), part.end(), is_free))
        return always;
    }
    return result;
  }

  void AddClauses(const Alternatives& bodies,
                  const std::vector<std::pair<Atom, Reachable::Flag>>& heads) {
    for (const Body& body : bodies) {
      Clause clause = {body, heads, std::vector<int>(model_.slots)};
      std::vector<bool> joined(model_.slots);
      for (size_t i = 0; i < body.atoms.size(); ++i) {
        triggers_[body.atoms[i].symbol].emplace_back(clauses_.size(), i);
        for (const Term term : body.atoms[i].terms) {
          if (term < 0) joined[~term] = true;
        }
      }
      for (const Variable& variable : body.variables) {
        clause.types[variable.slot] = variable.type;
        if (!joined[variable.slot]) clause.enumerated.push_back(variable);
        std::vector<bool>& members = is_a_[variable.type];
        if (!members.empty()) continue;
        members.resize(model_.object_names.size());
        for (const int object : model_.types[variable.type].objects) members[object] = true;
      }
      clauses_.push_back(std::move(clause));
    }
  }

  void AddEffects(const Body& instance, const Endpoint& endpoint) {
    for (const Effect& effect : endpoint.effects) {
      Body body = instance;
      Append(body.variables, effect.variables);
      std::vector<std::pair<Atom, Reachable::Flag>> heads;
      for (const Change& change : effect.changes) heads.emplace_back(change.target, FlagOf(change));
      AddClauses(Conjoin(Conjoin({body}, Relax(effect.condition, true, false)),
                         Relax(effect.condition_at_start, true, false)),
                 heads);
    }
  }

  void AddAction(int number) {
    const Action& action = model_.actions[number];
    const int symbol = static_cast<int>(model_.symbols.size()) + 2 * number;
    const Body started = {action.parameters, {Over(symbol, action.parameters)}};
    const Body ended = {action.parameters, {Over(symbol + 1, action.parameters)}};
    // What an action needs later may be a consequence of its own start.
    const auto with_later_conditions = [&](const Alternatives& bodies, bool only_fixed) {
      return Conjoin(Conjoin(bodies, Relax(action.invariant.hard, true, only_fixed)),
                     Relax(action.end.condition.hard, true, only_fixed));
    };
    const Alternatives ready =
        Conjoin({{action.parameters}}, Relax(action.start.condition.hard, true, false));
    if (action.durative) {
      AddClauses(with_later_conditions(ready, true), {{started.atoms[0], Reachable::kAdded}});
      AddClauses(with_later_conditions({started}, false), {{ended.atoms[0], Reachable::kAdded}});
    } else {
      AddClauses(ready, {{ended.atoms[0], Reachable::kAdded}});
    }
    AddEffects(action.durative ? started : ended, action.start);
    AddEffects(ended, action.end);
  }

  int Mark(const Atom& atom, Reachable::Flag flag) {
    KeyOf(atom, binding_, key_);
    const int id = result_.atoms.Intern(key_);
    if (id == static_cast<int>(result_.flags.size())) {
      result_.flags.push_back(0);
      result_.initial_values.push_back(NAN);
      meter_.Allocate(kBytesPerAtom);
    }
    const bool was_reached = (result_.flags[id] & ~Reachable::kDeleted) != 0;
    if (!was_reached && flag != Reachable::kDeleted) queue_.push_back(id);
    result_.flags[id] |= flag;
    return id;
  }

  int FindAtom(const Atom& atom) {
    KeyOf(atom, binding_, key_);
    return result_.atoms.Find(key_);
  }

  double FixedValue(const Expression& expression) {
    if (expression.kind == Expression::kNumber) return expression.number;
    if (expression.kind == Expression::kFluent) {
      const int atom = FindAtom(expression.fluent);
      return atom == kNone ? NAN : result_.initial_values[atom];
    }
    double value = FixedValue(expression.operands[0]);
    for (size_t i = 1; i < expression.operands.size(); ++i) {
      value = Calculate(expression.op, value, FixedValue(expression.operands[i]));
    }
    return value;
  }

  bool Passes(const Formula& test, bool wanted) {
    if (test.kind == Formula::kAtom) return (FindAtom(test.atom) != kNone) == wanted;
    if (test.kind == Formula::kSame) {
      return (Resolve(test.atom.terms[0], binding_) == Resolve(test.atom.terms[1], binding_)) ==
             wanted;
    }
    return Compare(wanted ? test.comparator : Opposite(test.comparator),
                   FixedValue(test.sides[0]) - FixedValue(test.sides[1]));
  }

  void Conclude(const Clause& clause) {
    model_.ForEach(clause.enumerated, binding_, [&] {
      const auto& tests = clause.body.tests;
      if (std::all_of(tests.begin(), tests.end(),
                      [&](const auto& test) { return Passes(*test.first, test.second); })) {
        for (const auto& [head, flag] : clause.heads) Mark(head, flag);
      }
      return meter_.Tick();
    });
    for (const Variable& variable : clause.enumerated) binding_[variable.slot] = kNone;
  }

  // Binds the pattern to the ground atom and joins the atoms of the body that are not in `done`.
  void Match(const Clause& clause, size_t index, int atom, uint64_t done) {
    const Atom& pattern = clause.body.atoms[index];
    const std::span<const int> objects = result_.atoms[atom].subspan(1);
    const size_t mark = bound_slots_.size();
    bool matches = true;
    for (size_t i = 0; matches && i < objects.size(); ++i) {
      const Term term = pattern.terms[i];
      if (const int object = Resolve(term, binding_); object != kNone) {
        matches = object == objects[i];
      } else {
        matches = is_a_[clause.types[~term]][objects[i]];
        binding_[~term] = objects[i];
        bound_slots_.push_back(~term);
      }
    }
    if (matches) Join(clause, done | uint64_t{1} << index);
    for (; bound_slots_.size() > mark; bound_slots_.pop_back())
      binding_[bound_slots_.back()] = kNone;
  }

  // The shortest list that holds all the propagated atoms that could match.
  std::span<const int> Candidates(const Atom& pattern) {
    std::span<const int> best = by_symbol_[pattern.symbol];
    for (int i = 0; i < static_cast<int>(pattern.terms.size()); ++i) {
      const int key[] = {pattern.symbol, i, Resolve(pattern.terms[i], binding_)};
      if (key[2] == kNone) continue;
      const int list = argument_keys_.Find(key);
      if (list == kNone) return {};
      if (by_argument_[list].size() < best.size()) best = by_argument_[list];
    }
    return best;
  }

  void Join(const Clause& clause, uint64_t done) {
    std::span<const int> fewest;
    size_t chosen = 0;
    for (size_t i = 0; i < clause.body.atoms.size(); ++i) {
      if (done >> i & 1) continue;
      const Atom& pattern = clause.body.atoms[i];
      if (std::all_of(pattern.terms.begin(), pattern.terms.end(),
                      [&](Term term) { return Resolve(term, binding_) != kNone; })) {
        const int atom = FindAtom(pattern);
        if (atom == kNone || atom >= static_cast<int>(propagated_.size()) || !propagated_[atom])
          return;
        done |= uint64_t{1} << i;
        continue;
      }
      const std::span<const int> candidates = Candidates(pattern);
      if (candidates.empty()) return;
      if (fewest.empty() || candidates.size() < fewest.size()) {
        fewest = candidates;
        chosen = i;
      }
    }
    if (fewest.empty()) Conclude(clause);
    for (size_t i = 0; i < fewest.size() && meter_.Tick(); ++i)
      Match(clause, chosen, fewest[i], done);
  }

  void Propagate(int atom) {
    const std::span<const int> tuple = result_.atoms[atom];
    const int symbol = tuple[0];
    const int of_action = symbol - static_cast<int>(model_.symbols.size());
    if (of_action >= 0 && of_action % 2 == 1) {
      result_.actions.emplace_back(tuple.begin(), tuple.end())[0] = of_action / 2;
    }
    propagated_.resize(result_.flags.size());
    propagated_[atom] = true;
    by_symbol_[symbol].push_back(atom);
    for (int i = 1; i < static_cast<int>(tuple.size()); ++i) {
      const int key[] = {symbol, i - 1, tuple[i]};
      const int list = argument_keys_.Intern(key);
      by_argument_.resize(argument_keys_.size());
      by_argument_[list].push_back(atom);
    }
    for (const auto& [clause, index] : triggers_[symbol]) Match(clauses_[clause], index, atom, 0);
  }

  const Model& model_;
  Meter& meter_;
  Reachable result_;
  std::vector<Clause> clauses_;
  std::vector<std::vector<std::pair<size_t, size_t>>> triggers_;  // By symbol: clause and atom.
  std::vector<int> queue_;
  std::vector<bool> propagated_;
  std::vector<std::vector<int>> by_symbol_;
  TupleTable<int> argument_keys_;  // Symbol, position and object.
  std::vector<std::vector<int>> by_argument_;
  Binding binding_;
  std::vector<int> bound_slots_;
  std::vector<std::vector<bool>> is_a_;
  std::vector<int> key_;
};

}  // namespace

Reachable Explore(const Model& model, Meter& meter) { return Explorer(model, meter).Run(); }

}  // namespace platy::planner
