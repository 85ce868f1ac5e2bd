// Seeded random problems, each checked against an exhaustive search that shares no code with the
// planner's.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "coordinator/planner/check/validator.h"
#include "coordinator/planner/language/reader.h"
#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  // Of the facts (p0) to (p3).
  std::string Literal() {
    const int fact = Below(4);
    return Below(3) == 0 ? absl::StrCat("(not (p", fact, "))") : absl::StrCat("(p", fact, ")");
  }

  // Replaces each of the letters L (a literal), C (a condition), E (an effect) and N (a digit).
  std::string Fill(absl::string_view pattern) {
    std::string text;
    for (const char c : pattern) {
      if (c == 'L') {
        text += Literal();
      } else if (c == 'C') {
        text += Pick({"L", "L", "L", "(and)", "(or L L)", "(imply L (derived))", "(not (derived))",
                      "(>= (x) N)", "(< (x) N)"});
      } else if (c == 'E') {
        text += Pick(
            {"L", "L", "(and L L)", "(when C L)", "(and L (increase (x) 1))", "(decrease (x) 1)"});
      } else {
        text += c == 'N' ? static_cast<char>('1' + Below(3)) : c;
      }
    }
    return text;
  }

  std::string Pick(const std::vector<const char*>& patterns) {
    return Fill(patterns[Below(static_cast<int>(patterns.size()))]);
  }

 private:
  std::mt19937 random_;
};

constexpr char kDeclarations[] =
    R"((:predicates (p0) (p1) (p2) (p3) (derived) (used0) (used1) (used2) (used3) (used4))
    (:functions (x) (total-cost)) (:derived (derived) (or (and L L) (and (derived) L))))";
constexpr char kInitialState[] = "(:init (= (x) N) L L)";

struct GroundAction {
  int needs = 0, forbids = 0, adds = 0, deletes = 0, cost = 0;
};

std::string Literals(int positive, int negative) {
  std::string text = "(and";
  for (int fact = 0; fact < 8; ++fact) {
    if (positive >> fact & 1) absl::StrAppend(&text, " (f", fact, ")");
    if (negative >> fact & 1) absl::StrAppend(&text, " (not (f", fact, "))");
  }
  return text + ")";
}

std::optional<double> CheapestByBellmanFord(const std::vector<GroundAction>& operators, int initial,
                                            int goal) {
  std::vector<double> costs(256, INFINITY);
  costs[initial] = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (int state = 0; state < 256; ++state) {
      for (const GroundAction& op : operators) {
        double& next = costs[(state & ~op.deletes) | op.adds];
        if ((op.needs & ~state) != 0 || (op.forbids & state) != 0 || costs[state] + op.cost >= next)
          continue;
        next = costs[state] + op.cost;
        changed = true;
      }
    }
  }
  std::optional<double> best;
  for (int state = 0; state < 256; ++state) {
    if ((goal & ~state) == 0 && costs[state] < best.value_or(INFINITY)) best = costs[state];
  }
  return best;
}

TEST(PddlRandom, StripsCostsAndProofsMatchExhaustiveSearch) {
  int solved = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const auto few = [&](int count) {
      int facts = 0;
      while (count-- > 0) facts |= 1 << dice.Below(8);
      return facts;
    };
    std::vector<GroundAction> operators;
    std::string domain = "(:predicates (f0) (f1) (f2) (f3) (f4) (f5) (f6) (f7))";
    for (int i = 0; i < 16; ++i) {
      const GroundAction& op = operators.emplace_back(
          GroundAction{few(1 + i % 2), few(i % 3 / 2), few(2), few(2), dice.Below(6)});
      absl::StrAppendFormat(
          &domain, "(:action a%d :precondition %s :effect (and %s (increase (total-cost) %d)))", i,
          Literals(op.needs, op.forbids), Literals(op.adds, op.deletes), op.cost);
    }
    const int initial = few(3);
    const int goal = few(5);
    const Solution solution =
        MustSolve(Define(domain + "(:functions (total-cost))",
                         absl::StrCat("(:init", Literals(initial, 0).substr(4), "(:goal ",
                                      Literals(goal, 0), ") (:metric minimize (total-cost))")));
    const std::optional<double> cheapest = CheapestByBellmanFord(operators, initial, goal);
    ASSERT_EQ(solution.plan.value_or(Plan()).metric, cheapest) << "seed " << seed;
    ASSERT_TRUE(cheapest ? solution.optimal : solution.outcome == Outcome::kUnsolvable)
        << "seed " << seed;
    solved += cheapest.has_value();
  }
  EXPECT_GT(solved, 60);
  EXPECT_LT(solved, 270);
}

// Each action can be used once, so trying every order of every subset is exhaustive.
Pddl RandomSequential(Dice& dice, bool with_constraints) {
  std::string domain = dice.Fill(kDeclarations);
  for (int i = 0; i < 5; ++i) {
    domain += absl::Substitute(
        dice.Fill("(:action a$0 :precondition (and (not (used$0)) C (preference calm C))"
                  ":effect (and (used$0) E E (increase (total-cost) N)))"),
        i);
  }
  const auto constraint = [&] {
    return !with_constraints
               ? "(and)"
               : dice.Pick({"(always C)", "(sometime C)", "(at-most-once C)", "(within N C)",
                            "(sometime-after C C)", "(at end C)", "(sometime-before C C)",
                            "(always-within N C C)", "(hold-during N 4 C)", "(hold-after N C)"});
  };
  std::string problem =
      dice.Fill(kInitialState) + dice.Fill("(:goal (and C L (preference nice C)))");
  absl::StrAppend(&problem, "(:constraints (and ", constraint());
  absl::StrAppend(&problem, "(preference tidy ", constraint(), ")))");
  return Define(domain, problem +
                            "(:metric minimize (+ (total-cost) (is-violated calm) (* 4 "
                            "(is-violated nice)) (* 7 (is-violated tidy))))");
}

void TryEveryPlan(const Model& model, std::vector<Step>& steps, std::optional<double>& best) {
  const Validation validation = CheckPlan(model, steps);
  if (validation.valid && (!best || validation.metric < best)) best = validation.metric;
  if (validation.reason.starts_with("step") || steps.size() == model.actions.size()) return;
  for (const std::string& action : model.action_names.all()) {
    steps.push_back({action});
    TryEveryPlan(model, steps, best);
    steps.pop_back();
  }
}

TEST(PddlRandom, AdlNumbersAndPreferencesMatchTryingEveryPlan) {
  int solved = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Pddl pddl = RandomSequential(dice, true);
    std::vector<Step> steps;
    std::optional<double> best;
    TryEveryPlan(ReadModel(pddl.domain, pddl.problem).value(), steps, best);
    const Solution solution = MustSolve(pddl);
    ASSERT_EQ(solution.plan.value_or(Plan()).metric, best) << pddl.domain << "\n" << pddl.problem;
    ASSERT_TRUE(best ? solution.optimal : solution.outcome == Outcome::kUnsolvable)
        << "seed " << seed;
    solved += best.has_value();
  }
  EXPECT_GT(solved, 40);
}

TEST(PddlRandom, EveryOrderThatADeorderedPlanAllowsIsValid) {
  int reordered = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    Pddl pddl = RandomSequential(dice, false);
    pddl.problem.insert(pddl.problem.find("(:goal (and") + 11, " (used0) (used1) (used2) (used3)");
    const Solution solution = MustSolve(pddl, {.threads = 1, .optimize = false});
    if (!solution.plan) continue;
    const Model model = ReadModel(pddl.domain, pddl.problem).value();
    const PartialOrder order = Deorder(pddl.domain, pddl.problem, solution.plan->steps).value();
    std::vector<int> places(order.steps.size());
    std::iota(places.begin(), places.end(), 0);
    while (std::next_permutation(places.begin(), places.end())) {
      std::vector<Step> steps(places.size());
      bool allowed = true;
      for (size_t step = 0; step < places.size(); ++step) {
        steps[places[step]] = order.steps[step];
        for (const int earlier : order.after[step]) allowed &= places[earlier] < places[step];
      }
      if (!allowed) continue;
      ++reordered;
      ASSERT_EQ(CheckPlan(model, steps).reason, "")
          << pddl.domain << pddl.problem << WritePlan(steps);
    }
  }
  EXPECT_GT(reordered, 100);
}

// Tries each subset of the three actions at each combination of start times on a grid.
bool HasPlanOnGrid(const Model& model) {
  constexpr double kStarts[] = {-1, 0, 0.5, 1, 2.25, 3.75, 7};
  constexpr int kChoices = std::size(kStarts);
  for (int code = 0; code < kChoices * kChoices * kChoices; ++code) {
    std::vector<Step> steps;
    for (int action = 0, rest = code; action < 3; ++action, rest /= kChoices) {
      const double duration = model.actions[action].duration[0].value.number;
      if (rest % kChoices != 0)
        steps.push_back({model.action_names[action], {}, kStarts[rest % kChoices], duration});
    }
    if (CheckPlan(model, steps).valid) return true;
  }
  return false;
}

TEST(PddlRandom, TemporalPlansAreValidAndProofsAreSound) {
  int solved = 0, proved = 0, missed = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    std::string domain = dice.Fill(kDeclarations);
    for (int i = 0; i < 3; ++i) {
      const std::string condition = dice.Pick(
          {"(at start C)", "(over all C)", "(at end C)", "(and (over all C) (at start C))"});
      domain +=
          absl::Substitute(dice.Fill("(:durative-action a$0 :duration (= ?duration N) :condition "
                                     "(and (at start (not (used$0))) $1)"
                                     ":effect (and (at start (used$0)) (at start E) (at end E)))"),
                           i, condition);
    }
    const std::string init = dice.Fill(kInitialState) + dice.Pick({"", "", "(:init (at N L))"});
    const Pddl pddl = Define(domain, init + dice.Fill("(:goal (and (used0) (used1) L))"));
    const Solution solution = MustSolve(pddl);
    solved += solution.plan.has_value();
    proved += solution.outcome == Outcome::kUnsolvable;
    if (solution.plan || !HasPlanOnGrid(ReadModel(pddl.domain, pddl.problem).value())) continue;
    ASSERT_NE(solution.outcome, Outcome::kUnsolvable) << pddl.domain << "\n" << pddl.problem;
    ++missed;
  }
  EXPECT_GT(solved, 50);
  EXPECT_GT(proved, 50);
  // Those are plans in which two happenings have to coincide.
  EXPECT_LT(missed, 8);
}

}  // namespace
}  // namespace platy::planner
