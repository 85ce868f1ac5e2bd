#include "absl/strings/str_join.h"
#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

// Each step's direct predecessors, as in "|0|0,1", or the error.
std::string Predecessors(const Pddl& pddl, absl::string_view plan) {
  const absl::StatusOr<PartialOrder> order = Deorder(pddl.domain, pddl.problem, Steps(plan));
  if (!order.ok()) return std::string(order.status().message());
  return absl::StrJoin(order->after, "|", [](std::string* text, const std::vector<int>& after) {
    *text += absl::StrJoin(after, ",");
  });
}

TEST(PddlDeorder, KeepsSuppliersAndThreatsButNotWhatTheyImply) {
  const Pddl pddl =
      Define(R"((:predicates (old) (new) (moved ?s) (touched))
      (:action add :effect (and (new) (touched) (increase (total-cost) 1)))
      (:action move :parameters (?s) :precondition (and (old) (new)) :effect (and (moved ?s) (touched) (increase (total-cost) 1)))
      (:action remove :precondition (new) :effect (not (old))))",
             "(:objects x y) (:init (old)) (:goal (and (moved x) (moved y) (not (old))))");
  EXPECT_EQ(Predecessors(pddl, "(add)\n(move x)\n(move y)\n(remove)"), "|0|0|1,2");
  EXPECT_THAT(Predecessors(pddl, "(move x)"), HasSubstr("the plan is invalid: step 1"));
}

TEST(PddlDeorder, RunsAsManyAtOnceAsAResourceAllows) {
  const Pddl pddl =
      Define(R"((:predicates (done ?j)) (:functions (slots))
      (:durative-action run :parameters (?j) :duration (= ?duration 5) :condition (at start (>= (slots) 1))
        :effect (and (at start (decrease (slots) 1)) (at end (increase (slots) 1)) (at end (done ?j)))))",
             "(:objects a b c d) (:init (= (slots) 2)) (:goal (forall (?j) (done ?j)))");
  EXPECT_EQ(Predecessors(pddl, PlanFor(pddl, {.max_evaluated = 5000})), "||0|1");
}

TEST(PddlDeorder, RefusesStepsThatMustOverlap) {
  EXPECT_THAT(Predecessors(Window(5), PlanFor(Window(5))), HasSubstr("must overlap in time"));
}

}  // namespace
}  // namespace platy::planner
