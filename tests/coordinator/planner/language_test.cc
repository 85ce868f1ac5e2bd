#include <random>

#include "tests/coordinator/planner/fixtures.h"

namespace platy::planner {
namespace {

std::string ErrorOf(const Pddl& pddl) {
  return std::string(Validate(pddl.domain, pddl.problem, {}).status().message());
}

std::string DomainError(absl::string_view sections) {
  return ErrorOf(
      Define(absl::StrCat("(:types room box) (:constants hall - room) (:functions (fuel))"
                          "(:predicates (at ?r - room) (lit) (dark))\n",
                          sections),
             "(:goal (lit))"));
}

TEST(PddlLanguage, PointsAtAMisspelledNameAndSuggestsTheRightOne) {
  EXPECT_EQ(
      DomainError("(:action a\n  :effect (drak))"),
      "domain parse error: line 3: column 12: undeclared predicate `drak`; did you mean `dark`?");
  EXPECT_THAT(DomainError("(:action a :parameters (?r - rooom))"),
              HasSubstr("type `rooom`; did you mean `room`?"));
  EXPECT_THAT(DomainError("(:action a :effect (at hal))"),
              HasSubstr("object `hal`; did you mean `hall`?"));
  EXPECT_THAT(DomainError("(:action a :effects (lit))"), HasSubstr("did you mean `:effect`?"));
  EXPECT_THAT(DomainError("(:requirements :typeing)"), HasSubstr("did you mean `:typing`?"));
  EXPECT_THAT(ErrorOf(Ring("(:goal (preference far (at c))) (:metric minimize (is-violated fra))")),
              HasSubstr("problem parse error: line 5"));
}

TEST(PddlLanguage, NamesEachKindOfMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"(:action a :effect (at))", "wrong arity: `at` takes 1 argument, not 0"},
      {"(:action a :parameters (?r - room) :effect (at ?x))", "unbound variable `?x`"},
      {"(:action a :precondition (and (exists (?r) (at ?r)) (at ?r)))", "unbound variable `?r`"},
      {"(:action a :parameters (?b - box) :effect (at ?b))",
       "has the type `room`, which `?b` has not"},
      {"(:action a :effect (fuel))", "`fuel` is a function, but a predicate belongs here"},
      {"(:action a :effect (or (lit) (dark)))", "`or` belongs only in a condition"},
      {"(:action a :effect (at end (lit)))", ":durative-action"},
      {"(:action a) (:action a)", "declared twice"},
      {"(:durative-action a :effect (at end (lit)))", "needs a :duration"},
      {"(:durative-action a :duration (= ?duration 1) :condition (lit))", "needs `at start`"},
      {"(:types a - b b - a)", "cyclic"},
      {"(:derived (lit) (dark)) (:action a :effect (lit))", "only its rules can set it"},
      {"(:derived (lit) (not (dark))) (:derived (dark) (lit))", "derived predicate error: line 2"},
      {"(:action a :effect (lit)", "never closed"},
      {"(:action a))", "closes nothing"},
      {"(:action caf\xC3\xA9)", "ASCII"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(DomainError(text), HasSubstr(message)) << text;
  EXPECT_THAT(DomainError(std::string(200, '(')), HasSubstr("nesting is deeper than 150"));
  EXPECT_THAT(ErrorOf({"(define (domain one))", "(define (problem p) (:domain two))"}),
              HasSubstr("is for the domain `two`, but the domain is `one`"));
  EXPECT_THAT(ErrorOf(Define("", "")), HasSubstr("no :goal"));
}

TEST(PddlLanguage, RefusesWhatItDoesNotCoverByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"(:process drift)", "`:process`"},
      {"(:event spill)", "`:event`"},
      {"(:requirements :probabilistic-effects)", "`:probabilistic-effects`"},
      {"(:functions (place) - room)", "object fluents"},
      {"(:action a :effect (oneof (lit) (dark)))", "`oneof`"},
      {"(:durative-action a :duration (= ?duration 1) :effect (increase (fuel) (* #t 2)))", "`#t`"},
      {"(:constraints (always (sometime (lit))))", "`sometime`"},
  };
  for (const auto& [text, name] : cases) {
    EXPECT_THAT(DomainError(text),
                testing::AllOf(testing::StartsWith("unsupported feature: "), HasSubstr(name)));
  }
}

TEST(PddlLanguage, SummarizesADomainAndAProblemApart) {
  const Pddl pddl = Ring("(:goal (at e)) (:metric minimize (total-cost))");
  const ParseReport domain = Parse(pddl.domain);
  ASSERT_TRUE(domain.domain) << domain.error;
  EXPECT_THAT(domain.domain->predicates, ElementsAre("at room", "door room room"));
  EXPECT_THAT(domain.domain->functions, ElementsAre("toll room room", "total-cost"));
  EXPECT_THAT(domain.domain->actions, ElementsAre("go"));

  const ParseReport problem = Parse(pddl.problem);
  ASSERT_TRUE(problem.problem) << problem.error;
  EXPECT_EQ(problem.problem->objects, 5);
  EXPECT_EQ(problem.problem->init_facts, 5);
  EXPECT_EQ(problem.problem->init_fluents, 8);
  EXPECT_TRUE(problem.problem->has_metric);
  EXPECT_THAT(Parse(pddl.problem, pddl.domain).error, HasSubstr("undeclared object `e`"));
  EXPECT_TRUE(Parse("; (domain\n(define ( PROBLEM p").is_problem);
}

TEST(PddlLanguage, ReadsThePlanFormatsInUse) {
  EXPECT_EQ(WritePlan(Steps("Found a plan\r\n(GO a B) ; first\r\n\r\n; cost = 1")), "(go a b)\n");
  EXPECT_EQ(WritePlan(Steps("step 0: go a b\n  1: (go b c)\n2.5:(bake p1)[0.33333]")),
            "0.000: (go a b)\n1.000: (go b c)\n2.500: (bake p1) [0.33333]\n");
  EXPECT_THAT(std::string(ReadPlan("(go a b)\n(go b c").status().message()), HasSubstr("line 2"));
  EXPECT_THAT(std::string(ReadPlan("no plan here").status().message()), HasSubstr("has no steps"));
}

TEST(PddlLanguage, SurvivesDamagedText) {
  std::mt19937 random(7);
  const Pddl sound[] = {Window(5, "(at 1 (idle))"),
                        Ring("(:goal (preference far (at c))) (:constraints (within 2 (at b)))"
                             "(:metric minimize (+ (total-cost) (* 3 (is-violated far))))")};
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    Pddl pddl = sound[round % 2];
    std::string& text = random() % 2 == 0 ? pddl.domain : pddl.problem;
    const std::string piece = text.substr(random() % text.size(), random() % 12);
    text.replace(random() % text.size(), random() % 12, piece);
    const absl::StatusOr<Solution> solution =
        Solve(pddl.domain, pddl.problem, {.threads = 1, .max_evaluated = 50});
    accepted += solution.ok();
    if (!solution.ok()) {
      ASSERT_THAT(std::string(solution.status().message()),
                  testing::ContainsRegex("line [0-9]+: column [0-9]+: "));
    }
  }
  EXPECT_GT(accepted, 30);
}

}  // namespace
}  // namespace platy::planner
