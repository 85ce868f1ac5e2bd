// Small domains and shorthands that the planner's tests share.
#ifndef PLATY_TESTS_COORDINATOR_PLANNER_FIXTURES_H_
#define PLATY_TESTS_COORDINATOR_PLANNER_FIXTURES_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "coordinator/planner/planner.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace platy::planner {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Pddl {
  std::string domain, problem;
};

// Wraps the sections of a domain and a problem.
inline Pddl Define(absl::string_view domain, absl::string_view problem) {
  return {absl::StrCat("(define (domain d) ", domain, ")"),
          absl::StrCat("(define (problem p) (:domain d) ", problem, ")")};
}

// A courier on a ring of four rooms, where the way from a to d is direct but dear.
inline Pddl Ring(absl::string_view goal_and_more) {
  return Define(R"(
      (:types room)
      (:predicates (at ?r - room) (door ?from ?to - room))
      (:functions (toll ?from ?to - room) (total-cost))
      (:action go :parameters (?from ?to - room)
        :precondition (and (at ?from) (or (door ?from ?to) (door ?to ?from)))
        :effect (and (not (at ?from)) (at ?to) (increase (total-cost) (toll ?from ?to)))))",
                absl::StrCat(R"(
      (:objects a b c d island - room)
      (:init (at a) (door a b) (door b c) (door c d) (door d a)
        (= (toll a b) 1) (= (toll b a) 1) (= (toll b c) 1) (= (toll c b) 1)
        (= (toll c d) 1) (= (toll d c) 1) (= (toll a d) 10) (= (toll d a) 10)))",
                             goal_and_more));
}

// Jobs that can run only while the one maintenance window is open.
inline Pddl Window(double length, absl::string_view init = "") {
  return Define(absl::StrCat(R"(
      (:types job)
      (:predicates (unused) (open) (idle) (done ?j - job))
      (:durative-action window :duration (= ?duration )",
                             length, R"()
        :condition (at start (unused))
        :effect (and (at start (not (unused))) (at start (open)) (at end (not (open)))))
      (:durative-action run :parameters (?j - job) :duration (= ?duration 2)
        :condition (and (at start (idle)) (over all (open)))
        :effect (and (at start (not (idle))) (at end (idle)) (at end (done ?j)))))"),
                absl::StrCat("(:objects x y - job) (:init (unused) (idle) ", init,
                             ") (:goal (and (done x) (done y)))"));
}

// The validator is a last resort, so a plan that it had to refuse fails the test.
inline Solution MustSolve(const Pddl& pddl, const Options& options = {.threads = 1}) {
  const absl::StatusOr<Solution> solution = Solve(pddl.domain, pddl.problem, options);
  EXPECT_TRUE(solution.ok()) << solution.status();
  if (!solution.ok()) return {};
  EXPECT_THAT(solution->notes, Not(Contains(HasSubstr("refused")))) << pddl.domain << pddl.problem;
  return *solution;
}

// The plan file, or else the outcome.
inline std::string PlanFor(const Pddl& pddl, const Options& options = {.threads = 1}) {
  const Solution solution = MustSolve(pddl, options);
  return solution.plan ? WritePlan(solution.plan->steps) : Name(solution.outcome);
}

inline std::vector<Step> Steps(absl::string_view text) {
  const absl::StatusOr<std::vector<Step>> steps = ReadPlan(text);
  EXPECT_TRUE(steps.ok()) << steps.status();
  return steps.value_or(std::vector<Step>());
}

inline Validation Check(const Pddl& pddl, const std::vector<Step>& steps) {
  const absl::StatusOr<Validation> validation = Validate(pddl.domain, pddl.problem, steps);
  EXPECT_TRUE(validation.ok()) << validation.status();
  return validation.value_or(Validation());
}

// "valid", or the reason why not.
inline std::string Verdict(const Pddl& pddl, absl::string_view plan) {
  const Validation validation = Check(pddl, Steps(plan));
  return validation.valid ? "valid" : validation.reason;
}

}  // namespace platy::planner

#endif  // PLATY_TESTS_COORDINATOR_PLANNER_FIXTURES_H_
