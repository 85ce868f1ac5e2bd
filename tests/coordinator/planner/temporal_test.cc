#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

constexpr char kTwoJobs[] = R"((:predicates (a) (b) (allowed))
    (:durative-action do-a :duration (= ?duration 2) :effect (at end (a)))
    (:durative-action do-b :duration (= ?duration 3) :condition (over all (allowed)) :effect (at end (b))))";

TEST(PddlTemporal, RunsIndependentActionsSideBySide) {
  const Solution solution = MustSolve(Define(kTwoJobs, "(:init (allowed)) (:goal (and (a) (b)))"));
  EXPECT_EQ(solution.mode, Mode::kTemporal);
  EXPECT_EQ(solution.plan.value_or(Plan()).makespan, 3);
  EXPECT_GT(solution.statistics.evaluated_states, 0);
}

TEST(PddlTemporal, FitsActionsInsideAnother) {
  EXPECT_EQ(MustSolve(Window(5)).plan.value_or(Plan()).makespan, 5);
  EXPECT_EQ(MustSolve(Window(4.001)).plan.value_or(Plan()).makespan, 4.001);
}

TEST(PddlTemporal, ClaimsUnsolvableOnlyWithAProof) {
  EXPECT_EQ(PlanFor(Window(3)), "gave-up");
  EXPECT_EQ(PlanFor(Define(kTwoJobs, "(:goal (b))")), "unsolvable");
  // This has a plan, in which the two start at the same instant.
  const Pddl mutual = Define(R"((:predicates (p) (q) (done))
      (:durative-action a :duration (= ?duration 1) :condition (over all (q)) :effect (and (at start (p)) (at end (done))))
      (:durative-action b :duration (= ?duration 1) :condition (over all (p)) :effect (at start (q))))",
                             "(:goal (done))");
  EXPECT_EQ(Verdict(mutual, "0: (a) [1]\n0: (b) [1]"), "valid");
  EXPECT_NE(PlanFor(mutual), "unsolvable");
}

TEST(PddlTemporal, WaitsForATimeWindowThatIsLongEnough) {
  EXPECT_EQ(PlanFor(Define(kTwoJobs,
                           "(:init (at 1 (allowed)) (at 3 (not (allowed))) (at 10 (allowed)) (at "
                           "20 (not (allowed)))) (:goal (b))")),
            "10.001: (do-b) [3.000]\n");
}

TEST(PddlTemporal, DelaysAStartSoThatItsEndFallsInsideAnotherAction) {
  const Pddl pddl = Define(R"((:predicates (fresh) (offered) (caught) (landed))
      (:durative-action throw :duration (= ?duration 10) :condition (and (at start (fresh)) (at end (caught)))
        :effect (and (at start (not (fresh))) (at start (offered)) (at end (landed))))
      (:durative-action catch :duration (= ?duration 4) :condition (at start (offered)) :effect (at end (caught))))",
                           "(:init (fresh)) (:goal (landed))");
  EXPECT_EQ(PlanFor(pddl), "0.000: (throw) [10.000]\n0.001: (catch) [4.000]\n");
}

TEST(PddlTemporal, StretchesADurationAndUsesItInEffects) {
  const Pddl hold = Define(R"((:predicates (held) (done))
      (:durative-action hold :duration (<= ?duration 50) :condition (over all (held))
        :effect (and (at start (held)) (at end (not (held)))))
      (:durative-action work :duration (= ?duration 7) :condition (over all (held)) :effect (at end (done))))",
                           "(:goal (done))");
  EXPECT_EQ(PlanFor(hold), "0.000: (hold) [7.002]\n0.001: (work) [7.000]\n");
  const Pddl charge = Define(R"((:functions (level))
      (:durative-action charge :duration (= ?duration (/ (- 10 (level)) 4))
        :effect (at end (increase (level) (* 4 ?duration)))))",
                             "(:init (= (level) 1)) (:goal (>= (level) 10))");
  EXPECT_EQ(PlanFor(charge), "0.000: (charge) [2.250]\n");
}

TEST(PddlTemporal, AnEffectAtTheEndRemembersAConditionAtTheStart) {
  const Pddl pddl = Define(R"((:predicates (primed) (painted))
      (:action prime :effect (primed))
      (:durative-action paint :duration (= ?duration 5)
        :effect (and (at start (not (primed))) (when (at start (primed)) (at end (painted))))))",
                           "(:goal (painted))");
  EXPECT_EQ(PlanFor(pddl), "0.000: (prime)\n0.001: (paint) [5.000]\n");
  EXPECT_THAT(Verdict(pddl, "0: (paint) [5]\n1: (prime)"), HasSubstr("goal not reached"));
}

TEST(PddlTemporal, KeepsToConstraintsOnTime) {
  const auto makespan_under = [](const char* constraint) {
    const Pddl pddl = Define(
        kTwoJobs,
        absl::StrCat("(:init (allowed)) (:goal (and (a) (b))) (:constraints ", constraint, ")"));
    return MustSolve(pddl, {.threads = 1, .max_evaluated = 5000}).plan.value_or(Plan()).makespan;
  };
  EXPECT_EQ(makespan_under("(sometime-before (a) (b))"), 3.001);
  EXPECT_EQ(makespan_under("(within 2 (a))"), 3);
  EXPECT_EQ(makespan_under("(hold-during 0 8 (not (a)))"), 8);
  EXPECT_EQ(makespan_under("(always-within 1 (a) (b))"), 3);
  EXPECT_EQ(makespan_under("(within 1 (a))"), std::nullopt);
}

}  // namespace
}  // namespace platy::planner
