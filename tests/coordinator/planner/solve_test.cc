#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

// Switches that can only be flipped in pairs, so an odd number is never on. No relaxation sees it.
Pddl Parity(int switches) {
  std::string names;
  for (int i = 1; i < switches; ++i) absl::StrAppend(&names, " s", i);
  return Define(R"((:predicates (on ?s))
      (:action flip :parameters (?a ?b) :precondition (not (= ?a ?b))
        :effect (and (when (on ?a) (not (on ?a))) (when (not (on ?a)) (on ?a))
                     (when (on ?b) (not (on ?b))) (when (not (on ?b)) (on ?b)))))",
                absl::StrCat("(:objects s0", names, ") (:goal (forall (?s) (on ?s)))"));
}

// Parcels to carry between the cities of a line, one at a time.
Pddl Deliveries(int parcels) {
  std::string objects, init, goal;
  for (int i = 0; i < parcels; ++i) {
    absl::StrAppend(&objects, " p", i, " - parcel c", i, " - city");
    absl::StrAppend(&init, "(at p", i, " c", i * 3 % parcels, ") (road c", i, " c",
                    (i + 1) % parcels, ")");
    absl::StrAppend(&goal, "(at p", i, " c", (i * 7 + 2) % parcels, ")");
  }
  return Define(R"((:types parcel van city)
      (:predicates (at ?x - (either parcel van) ?c - city) (in ?p - parcel ?v - van) (road ?a ?b - city))
      (:functions (room ?v - van))
      (:action drive :parameters (?v - van ?a ?b - city) :precondition (and (at ?v ?a) (or (road ?a ?b) (road ?b ?a)))
        :effect (and (not (at ?v ?a)) (at ?v ?b)))
      (:action load :parameters (?p - parcel ?v - van ?c - city) :precondition (and (at ?v ?c) (at ?p ?c) (> (room ?v) 0))
        :effect (and (not (at ?p ?c)) (in ?p ?v) (decrease (room ?v) 1)))
      (:action drop :parameters (?p - parcel ?v - van ?c - city) :precondition (and (at ?v ?c) (in ?p ?v))
        :effect (and (at ?p ?c) (not (in ?p ?v)) (increase (room ?v) 1))))",
                absl::StrCat("(:objects v w - van", objects,
                             ") (:init (at v c0) (at w c0) (= (room v) 2) (= (room w) 1)", init,
                             ") (:goal (and ", goal, "))"));
}

TEST(PddlSolve, MinimizesTheMetricOrElseTheLength) {
  EXPECT_EQ(PlanFor(Ring("(:goal (at d))")), "(go a d)\n");
  EXPECT_EQ(PlanFor(Ring("(:goal (at a))")), "");
  const Solution cheapest = MustSolve(Ring("(:goal (at d)) (:metric minimize (total-cost))"));
  ASSERT_TRUE(cheapest.plan);
  EXPECT_EQ(cheapest.plan->metric, 3);
  EXPECT_TRUE(cheapest.optimal);
  EXPECT_EQ(cheapest.mode, Mode::kFf);
  EXPECT_EQ(PlanFor(Ring("(:goal (at d)) (:metric minimize (+ (total-cost) (* 4 (total-time))))")),
            "(go a d)\n");
  EXPECT_EQ(PlanFor(Ring("(:goal (at d)) (:metric minimize (total-cost))"), {.optimize = false}),
            "(go a d)\n");
}

TEST(PddlSolve, SaysWhyThereIsNoPlan) {
  EXPECT_THAT(MustSolve(Ring("(:goal (at island))")).notes,
              ElementsAre(HasSubstr("can make (at island) true")));
  EXPECT_EQ(PlanFor(Parity(5)), "unsolvable");
  EXPECT_EQ(PlanFor(Parity(41), {.time_limit_seconds = 0.05}), "time-limit");
  const Solution capped = MustSolve(Parity(41), {.max_evaluated = 100});
  EXPECT_EQ(capped.outcome, Outcome::kEvaluationLimit);
  EXPECT_EQ(capped.statistics.evaluated_states, 100);

  Pddl huge = Parity(41);
  huge.domain =
      Define("(:predicates (on ?s)) (:action a :parameters (?a ?b ?c ?d ?e ?f) :effect (on ?a))",
             "")
          .domain;
  EXPECT_EQ(PlanFor(huge, {.max_memory_bytes = 64 << 20}), "memory-limit");
}

TEST(PddlSolve, EverySearchAndModeFindsAPlan) {
  for (const Search search : {Search::kAuto, Search::kHillClimbing, Search::kBestFirst}) {
    for (const Mode mode : {Mode::kFf, Mode::kPartition, Mode::kPortfolio}) {
      const Solution solution = MustSolve(Deliveries(5), {.mode = mode,
                                                          .search = search,
                                                          .optimize = false,
                                                          .helpful_actions = mode != Mode::kFf});
      EXPECT_TRUE(solution.plan);
      EXPECT_EQ(solution.mode, mode);
      EXPECT_GT(solution.statistics.evaluated_states, 0);
    }
  }
}

TEST(PddlSolve, ThreadsDoNotChangeThePlan) {
  std::vector<size_t> lengths;
  Options options = {.threads = 1, .max_evaluated = 30'000};
  const std::string alone = PlanFor(Deliveries(11), options);
  options.threads = 4;
  options.on_progress = [&](const Solution& solution) {
    lengths.push_back(solution.plan->steps.size());
  };
  EXPECT_EQ(PlanFor(Deliveries(11), options), alone);
  ASSERT_GT(lengths.size(), 1);
  EXPECT_LT(lengths.back(), lengths.front());
}

TEST(PddlSolve, DerivesFactsAnewInEachState) {
  const Pddl pddl = Define(
      R"((:constants source) (:predicates (link ?a ?b) (spare ?a ?b) (fed ?a) (dark ?a))
      (:derived (fed ?a) (or (= ?a source) (exists (?b) (and (link ?b ?a) (fed ?b)))))
      (:derived (dark ?a) (not (fed ?a)))
      (:action cut :parameters (?a ?b) :precondition (and (link ?a ?b) (= ?a source)) :effect (not (link ?a ?b)))
      (:action join :parameters (?a ?b) :precondition (and (spare ?a ?b) (dark ?b)) :effect (link ?a ?b)))",
      R"((:objects x y z) (:init (link source x) (link x y) (link y x) (link y z) (spare source z))
      (:goal (and (dark x) (fed z))))");
  EXPECT_EQ(PlanFor(pddl), "(cut source x)\n(join source z)\n");
}

TEST(PddlSolve, CountsItsWayToANumericGoal) {
  const Pddl pddl = Define(R"((:functions (x) (y))
      (:action start :effect (assign (x) 1))
      (:action double :precondition (< (x) 100) :effect (scale-up (x) 2))
      (:action bank :effect (and (increase (y) (x)) (assign (x) 1))))",
                           "(:init (= (y) 0)) (:goal (= (y) 72))");
  const Solution solution = MustSolve(pddl, {.threads = 1, .max_evaluated = 100'000});
  ASSERT_TRUE(solution.plan);
  EXPECT_EQ(solution.plan->steps.size(), 12);
}

TEST(PddlSolve, GrantsThePreferencesThatAreWorthTheirCost) {
  const auto plan_at = [](int weight) {
    return PlanFor(Ring(absl::StrCat(
        "(:goal (at a)) (:constraints (preference visit (sometime (at c))))",
        "(:metric maximize (- 0 (total-cost) (* ", weight, " (is-violated visit))))")));
  };
  EXPECT_EQ(plan_at(3), "");
  EXPECT_EQ(plan_at(5), "(go a b)\n(go b c)\n(go c b)\n(go b a)\n");
  EXPECT_EQ(MustSolve(Ring("(:goal (preference (at c)))")).mode, Mode::kPddl3);
}

TEST(PddlSolve, KeepsToHardConstraints) {
  const auto plan_under = [](const char* constraint) {
    return PlanFor(Ring(absl::StrCat("(:goal (at c)) (:constraints ", constraint,
                                     ") (:metric minimize (total-cost))")));
  };
  EXPECT_EQ(plan_under("(always (not (at b)))"), "(go a d)\n(go d c)\n");
  EXPECT_EQ(plan_under("(within 2 (at d))"), "(go a d)\n(go d c)\n");
  EXPECT_EQ(plan_under("(hold-during 0 3 (not (at c)))"),
            "(go a b)\n(go b a)\n(go a b)\n(go b c)\n");
  EXPECT_EQ(plan_under("(within 1 (at c))"), "unsolvable");
}

TEST(PddlSolve, CollectsRewards) {
  const Pddl pddl = Define(R"((:predicates (ripe ?t)) (:functions (crop))
      (:action pick :parameters (?t) :precondition (ripe ?t) :effect (and (not (ripe ?t)) (increase (crop) 2))))",
                           "(:objects a b c) (:init (ripe a) (ripe b) (ripe c) (= (crop) 0)) "
                           "(:goal (not (ripe a))) (:metric maximize (crop))");
  EXPECT_EQ(MustSolve(pddl).plan.value_or(Plan()).metric, 6);
}

TEST(PddlDecompose, StitchesContractsThatEachKeepTheEarlierGoals) {
  const Pddl pddl = Deliveries(5);
  const Decomposition parts =
      Decompose(pddl.domain, pddl.problem, {.max_evaluated = 20'000}).value();
  ASSERT_TRUE(parts.whole.plan);
  EXPECT_FALSE(parts.monolithic);
  EXPECT_TRUE(Check(pddl, parts.whole.plan->steps).valid);
  ASSERT_GT(parts.contracts.size(), 2);
  EXPECT_THAT(parts.contracts[0].goal, testing::StartsWith("(AT P0 C2)"));
  EXPECT_DOUBLE_EQ(parts.contracts[1].offset, parts.contracts[0].makespan + kEpsilon);
}

TEST(PddlDecompose, FallsBackToOnePiece) {
  // The window that the first job uses up is lost to the second.
  const Decomposition parts = Decompose(Window(5).domain, Window(5).problem, {}).value();
  EXPECT_TRUE(parts.monolithic);
  ASSERT_EQ(parts.contracts.size(), 1);
  EXPECT_EQ(parts.contracts[0].goal, "(DONE X), (DONE Y)");
  EXPECT_EQ(parts.contracts[0].makespan, 5);

  const Decomposition none = Decompose(Parity(3).domain, Parity(3).problem, {}).value();
  EXPECT_EQ(none.whole.outcome, Outcome::kUnsolvable);
  EXPECT_TRUE(none.contracts.empty());
}

}  // namespace
}  // namespace platy::planner
