#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

TEST(PddlValidator, NamesTheFailingStepAndCondition) {
  const Pddl ring = Ring("(:goal (at c)) (:metric minimize (+ (total-cost) (* 100 (total-time))))");
  EXPECT_EQ(Check(ring, Steps("(go a d)\n(go d c)")).metric, 211);
  EXPECT_EQ(Verdict(ring, "(go a b)\n(go a d)"),
            "step 2 (go a d): not applicable: the precondition (at a) does not hold");
  EXPECT_EQ(Verdict(ring, ""), "goal not reached: (at c) does not hold");
  EXPECT_THAT(Verdict(ring, "(goo a b)"), HasSubstr("unknown action `goo`; did you mean `go`?"));
  EXPECT_THAT(Verdict(ring, "(go a)"), HasSubstr("wrong arity"));
  EXPECT_THAT(Verdict(ring, "(go a moon)"), HasSubstr("unknown object `moon`"));
  EXPECT_THAT(Verdict(Ring("(:init (door a island)) (:goal (at island))"), "(go a island)"),
              HasSubstr("undefined value"));
  EXPECT_EQ(Verdict(Ring("(:goal (at a))"), ""), "valid");
}

TEST(PddlValidator, EffectsReadTheOldStateAndAddsWin) {
  const Pddl pddl =
      Define(R"((:predicates (p) (q)) (:functions (x) (y))
      (:action swap :precondition (< (x) 2)
        :effect (and (assign (x) (y)) (assign (y) (x)) (p) (not (p)) (when (p) (q)))))",
             "(:init (= (x) 1) (= (y) 2)) (:goal (and (p) (not (q)) (= (x) 2) (= (y) 1)))");
  EXPECT_EQ(Verdict(pddl, "(swap)"), "valid");
  EXPECT_THAT(Verdict(pddl, "(swap)\n(swap)"), HasSubstr("(< (x) 2) does not hold; (x) is 2"));
}

TEST(PddlValidator, OverAllIsAnOpenInterval) {
  const char kPlan[] = "0: (window) [4.001]\n0: (run x) [2]\n2.001: (run y) [2]";
  EXPECT_EQ(Check(Window(4.001), Steps(kPlan)).makespan, 4.001);
  EXPECT_THAT(
      Verdict(Window(4.001), "0: (window) [4.001]\n0: (run x) [2]\n2.002: (run y) [2]"),
      HasSubstr(
          "step 3 (run y): after the happening at time 4.001, the `over all` condition (open)"));
  EXPECT_THAT(Verdict(Window(4.001, "(at 1 (not (open))) (at 1.5 (open))"), kPlan),
              HasSubstr("`over all`"));
}

TEST(PddlValidator, DependentHappeningsMayNotCoincide) {
  EXPECT_THAT(Verdict(Window(9), "0: (window) [9]\n0: (run x) [2]\n2: (run y) [2]"),
              HasSubstr("(idle) does not hold"));
  EXPECT_THAT(Verdict(Window(9), "0: (window) [9]\n1: (run x) [2]\n1: (run y) [2]"),
              HasSubstr("interfere on (idle)"));
  EXPECT_THAT(
      Verdict(Window(9, "(at 1 (idle))"), "0: (window) [9]\n1: (run x) [2]\n4: (run y) [2]"),
      HasSubstr("the timed literal"));
}

TEST(PddlValidator, ChecksDurations) {
  EXPECT_THAT(Verdict(Window(9), "0: (window) [8]"),
              HasSubstr("duration 8 is outside its bounds; it must be = 9"));
  EXPECT_THAT(Verdict(Window(9), "0: (window)"), HasSubstr("needs a duration"));
  EXPECT_THAT(Verdict(Window(9), "(window) [9]"), HasSubstr("start time"));
  EXPECT_THAT(Verdict(Window(0.33333), "0: (window) [0.333]"), HasSubstr("goal not reached"));
}

TEST(PddlValidator, FollowsEachTrajectoryOperator) {
  // The states, at times 0 to 4, are a, b, c, b, a.
  const char kPlan[] = "(go a b)\n(go b c)\n(go c b)\n(go b a)";
  const std::pair<const char*, const char*> kept_and_broken[] = {
      {"at end (at a)", "at end (at b)"},
      {"always (not (at d))", "always (not (at c))"},
      {"sometime (at c)", "sometime (at d)"},
      {"within 2 (at c)", "within 1 (at c)"},
      {"at-most-once (at c)", "at-most-once (at b)"},
      {"sometime-after (at c) (at a)", "sometime-after (at b) (at c)"},
      {"sometime-before (at c) (at b)", "sometime-before (at b) (at b)"},
      {"always-within 3 (at b) (at a)", "always-within 2 (at b) (at a)"},
      {"hold-during 1 4 (not (at a))", "hold-during 0.5 4 (not (at a))"},
      {"hold-during 9 10 (at a)", "hold-during 9 10 (at b)"},
      {"hold-after 3 (not (at c))", "hold-after 2 (not (at c))"},
  };
  for (const auto& [kept, broken] : kept_and_broken) {
    EXPECT_EQ(Verdict(Ring(absl::StrCat("(:constraints (", kept, "))")), kPlan), "valid") << kept;
    EXPECT_THAT(Verdict(Ring(absl::StrCat("(:constraints (", broken, "))")), kPlan),
                HasSubstr(absl::StrCat("the trajectory constraint (", broken, ") is broken")));
  }
}

TEST(PddlValidator, CountsEachBrokenInstanceOfAPreference) {
  const Validation validation = Check(Ring(R"((:goal (preference home (at a)))
      (:constraints (and (forall (?r - room) (preference visit (sometime (at ?r))))
                         (preference all (forall (?r - room) (sometime (at ?r))))))
      (:metric maximize (- 100 (* 10 (is-violated visit)) (is-violated all) (is-violated home))))"),
                                      Steps("(go a b)"));
  EXPECT_THAT(validation.violations,
              ElementsAre(std::pair("all", 1), std::pair("home", 1), std::pair("visit", 3)));
  EXPECT_EQ(validation.metric, 68);
}

}  // namespace
}  // namespace platy::planner
