// The planner's tools and commands, through the real binary.
#include <csignal>

#include "tests/coordinator/planner/fixtures.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

using planner::Pddl;

std::string Example() { return kSourceDir + "/examples/pddl"; }

Json Arguments(const Pddl& pddl, const Json& more = Json::object()) {
  Json arguments = {{"domain", pddl.domain}, {"problem", pddl.problem}};
  arguments.update(more);
  return arguments;
}

void WriteFiles(const TestProject& project, const Pddl& pddl) {
  project.Write("d.pddl", pddl.domain);
  project.Write("p.pddl", pddl.problem);
}

TEST(PddlTools, SolveGivesAPlanThatValidateReads) {
  TestProject project;
  const Pddl ring = planner::Ring("(:goal (at c)) (:metric minimize (total-cost))");
  const Json solution = project.Tool(
      "solve", Arguments(ring, {{"options", {{"search", "best-first"}, {"other", 1}}}}));
  EXPECT_EQ(solution["solved"], true);
  EXPECT_EQ(solution["mode"], "ff");
  EXPECT_EQ(solution["plan"],
            Json::parse(R"({"steps": [{"index": 0, "action": "GO", "args": ["A", "B"]},
      {"index": 1, "action": "GO", "args": ["B", "C"]}], "length": 2, "metric": 2})"));

  const auto validate = [&](const std::string& plan) {
    return project.Platy({"tool", "validate", Arguments(ring, {{"plan", plan}}).dump()});
  };
  for (const Json& plan : {solution, solution["plan"], solution["plan"]["steps"]}) {
    EXPECT_EQ(validate(plan.dump()).out, "Plan valid\nMetric: 2\n");
  }
  EXPECT_THAT(validate("").out, StartsWith("Plan invalid: goal not reached"));
  EXPECT_EQ(validate("").exit_status, 0);
  EXPECT_EQ(validate("{}").exit_status, 1);
}

TEST(PddlTools, BadInputIsAnErrorExceptToParse) {
  TestProject project;
  const Pddl bad = planner::Ring("(:goal (at z))");
  EXPECT_THAT(project.Platy({"tool", "solve", Arguments(bad).dump()}).out,
              StartsWith("problem parse error: line 5: "));
  EXPECT_THAT(project
                  .Platy({"tool", "solve",
                          Arguments(bad, {{"options", {{"time_limit_seconds", 0}}}}).dump()})
                  .out,
              StartsWith("invalid options: time_limit_seconds"));
  const Json report = project.Tool("parse", {{"pddl", bad.problem}, {"domain", bad.domain}});
  EXPECT_EQ(report["ok"], false);
  EXPECT_EQ(report["kind"], "problem");
  EXPECT_FALSE(report.contains("problem"));
}

TEST(PddlCommands, PrintPlanFilesAndExitByTheAnswer) {
  TestProject project;
  WriteFiles(project, planner::Window(5));
  for (const char* command : {"solve", "decompose"}) {
    project.Write("plan.txt", project.Platy({"pddl", command, "d.pddl", "p.pddl"}).out);
    EXPECT_EQ(project.Platy({"pddl", "validate", "d.pddl", "p.pddl", "plan.txt"}).out,
              "Plan valid\nMakespan: 5\n");
  }
  EXPECT_EQ(project.Platy({"pddl", "parse", "d.pddl"}).out, "domain d: 4 predicates, 2 actions\n");
  WriteFiles(project, planner::Window(3));
  EXPECT_EQ(project.Ask({"pddl", "solve", "d.pddl", "p.pddl"}, 1)["verdict"], "gave-up");
  EXPECT_EQ(project.Ask({"pddl", "validate", "d.pddl", "p.pddl", "plan.txt"}, 1)["valid"], false);
  EXPECT_EQ(project.Platy({"pddl", "solve", "d.pddl", "missing.pddl"}).exit_status, 2);
}

TEST(PddlTools, ASearchRunsApartAndEndsWithItsCaller) {
  TestProject project;
  project.Configure();
  // No sum of twos is odd, and the states never run out.
  const Pddl endless = planner::Define("(:functions (x)) (:action up :effect (increase (x) 2))",
                                       "(:init (= (x) 0)) (:goal (= (x) 7))");

  const Json options = {
      {"time_limit_seconds", 600}, {"max_evaluated", 1'000'000'000}, {"threads", 1}};
  const Running caller =
      project.Start({"tool", "solve", Arguments(endless, {{"options", options}}).dump()});
  WaitUntil("it searches", [&] { return project.Processes("pddl-process").size() == 1; });
  EXPECT_EQ(project.Tool("solve", Arguments(planner::Ring("(:goal (at b))")))["verdict"], "solved");
  kill(caller.pid(), SIGKILL);
  caller.Wait();
  WaitUntil("it has gone", [&] { return project.Processes("pddl-process").empty(); });

  const Json capped = {
      {"max_memory_mb", 64}, {"max_evaluated", 1'000'000'000}, {"search", "best-first"}};
  EXPECT_EQ(project.Tool("solve", Arguments(endless, {{"options", capped}}))["verdict"],
            "memory-limit");
}

TEST(PddlGraph, ABadTemplateOrAPreviewWritesNothing) {
  TestProject project;
  project.Sh("cp -R '" + Example() +
             "/project/.' . && sed 's/{?service}/{?app}/' templates.json > bad.json");
  const auto graph = [&](const char* templates, const char* flag) {
    return project.Platy({"pddl", "graph", "domain.pddl", "problem.pddl", "--title", "Change",
                          "--templates", templates, flag});
  };
  EXPECT_THAT(graph("bad.json", "--first").err,
              HasSubstr("the template for write-both: {?app} is not one of"));
  EXPECT_THAT(graph("templates.json", "--preview").out,
              StartsWith("Would create COL-001: 9 tasks, at most 6 in a row."));
  EXPECT_EQ(project.Sh("find . -name 'COL-*'"), "");
}

TEST(PddlGraph, TheExampleLandsEveryStep) {
  TestProject project;
  project.env()["TMPDIR"] = project.scratch();
  const Output output = project.Try({Example() + "/run.sh", kBinary});
  ASSERT_EQ(output.exit_status, 0) << output.out << output.err;
  EXPECT_EQ(project.Sh("cd $SCRATCH/platy-pddl-* && cat services/* migrations/4.sql"),
            "reads full_name\nwrites full_name\nreads full_name\nwrites full_name\nALTER TABLE "
            "users DROP COLUMN name;");
  EXPECT_EQ(project.Sh("cd $SCRATCH/platy-pddl-* && git log | grep -c 'Platypus-Closes: COL-001'"),
            "1");
}

}  // namespace
}  // namespace platy
