// Items, plans and platy.yaml, each read by itself.
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/item_edit.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/backlog/sections.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

const std::string kItem = ItemText("A-001", "depends_on: [A-002]");

Strings ItemProblems(const std::string& text) {
  return ParseItem("items/A-001.md", text).problems();
}

TEST(ItemFileTest, ReadsFilesAsPeopleSaveThem) {
  const auto essence = [](const std::string& text) {
    v1::Item item = ParseItem("items/A-001.md", text);
    item.clear_epic_line();
    item.clear_depends_on_line();
    return item.DebugString();
  };
  std::string utf16 = "\xFF\xFE";
  for (const char c : kItem) utf16.append({c, '\0'});
  ASSERT_THAT(ItemProblems(kItem), IsEmpty());
  for (const std::string& variant :
       {Edit(kItem, "\n", "\r\n"), Edit(kItem, "\n", "\r"), "\xEF\xBB\xBF" + kItem, "\n \n" + kItem,
        utf16, kItem.substr(0, kItem.size() - 1), Edit(kItem, "P1", "p1 # urgent"),
        Edit(kItem, "[A-002]", "a-002"), Edit(kItem, "title:", "Title:"),
        Edit(kItem, "area:", "assignee: Zoë\nparent: A-009\nurgent: true\narea:"),
        Edit(kItem, "---", "--- ")}) {
    EXPECT_EQ(essence(variant), essence(kItem)) << variant;
  }
}

TEST(ItemFileTest, NoItemTakesTheIdOfATaskGraph) {
  EXPECT_EQ(IdFromPath("items/g1-login.md"), "G1-LOGIN");
  EXPECT_THAT(IdFromPath("items/g1.md"), testing::MatchesRegex("G1-[0-9A-F]{6}"));
  EXPECT_THAT(IdFromPath("items/g1-land.md"), testing::MatchesRegex("G1-LAND-[0-9A-F]{6}"));
}

TEST(SectionsTest, OnlyAClosedFenceOfEitherKindHidesAHeading) {
  const auto titles = [](const std::string& markdown) {
    std::vector<std::string> found;
    for (const Section& section : FindSections(markdown)) found.push_back(section.title);
    return found;
  };
  EXPECT_THAT(titles("## A\n~~~\n## B\n```\n~~~\n##C:\r\n### D\nE\n---"), ElementsAre("A", "C"));
  EXPECT_THAT(titles("````md\n```\n## A\n```\n````\n## B"), ElementsAre("B"));
  EXPECT_THAT(titles("## A\n```sh\n## B\n~~~\n## C"), ElementsAre("A", "B", "C"));
  EXPECT_EQ(FirstHeading("~~~\n# a comment\n~~~\nTitle\n=====\n"), "Title");
  EXPECT_EQ(AsSectionBody("## A\n~~~~\n## B"), "### A\n~~~~\n## B\n~~~~");
}

TEST(ItemFileTest, ANumberAfterAHashIsPartOfATitle) {
  const auto title = [](const char* written) {
    return ParseItem("items/A-001.md", Edit(kItem, "Do A-001", written)).title();
  };
  EXPECT_EQ(title("Fix #12 and #13 "), "Fix #12 and #13");
  EXPECT_EQ(title("Fix it # soon"), "Fix it");
  ItemEditor editor = Must(ItemEditor::Open(Edit(kItem, "Do A-001", "Fix #12")));
  editor.SetKey("title", "title: New\n");
  EXPECT_EQ(ParseItem("items/A-001.md", editor.bytes()).title(), "New");
}

TEST(ItemFileTest, NamesEachProblemWithItsLine) {
  const std::pair<std::string, const char*> cases[] = {
      {Edit(kItem, "P1", "P9"), "items/A-001.md:4: priority \"P9\" is not one of P0, P1, P2"},
      {Edit(kItem, "[A-002]", "[A-002"),
       "items/A-001.md:8: not valid YAML: a bracket is not closed"},
      {Edit(kItem, "Do A-001", "Fix: this"),
       ":3: not valid YAML: illegal map value; check the indentation, and quote"},
      {Edit(kItem, "depends_on", "depends-on"),
       ":8: depends-on is not a known key; did you mean \"depends_on\"?"},
      {Edit(kItem, "id: A-001", "id: A-002"),
       ":2: id is A-002, so the file must be named A-002.md"},
      {Edit(kItem, "area: core", "area: a\narea: b"), ":7: area is given twice"},
      {Edit(kItem, "area: core", "area: c\xF6re"), ":6: the byte 0xF6 is not UTF-8"},
      {Edit(kItem, "title: Do A-001\n", ""), ":1: title is missing"},
      {ItemText("A-001", "owned_surfaces: [../x]"),
       ":8: owned_surfaces \"../x\" must be a relative path"},
      {ItemText("A-001", "x: " + std::string(5000, '[')), "nested too deeply"},
      {Edit(kItem, "[A-002]", "\"A-002"), ":8: not valid YAML: a quote is not closed"},
      {Edit(kItem, "Do A-001", "!urgent Fix"), ":3: title starts with !, which YAML drops"},
      {Edit(kItem, "depends_on", "blocked_by"), ":8: blocked_by is not read"},
      {Edit(kItem, "[A-002]", "[]\ndependsOn: A-002"), ":9: dependsOn is not a known key"},
      {Edit(kItem, "depends_on", "\x04\ndepends_on"), ":8: remove the control character 0x04"},
      {Edit(kItem, "depends_on", "\u00A0\u00A0depends_on"), "has a no-break or invisible space"},
      {Edit(kItem, ": [A-002]", ":A-002"), ":8: not valid YAML: the colon needs a plain space"},
      {Edit(kItem, ": P1", ":\u00A0P1"), ":4: not valid YAML: the colon needs a plain space"},
      {ItemText("A-001", "owned_surfaces: src, docs"), ":8: owned_surfaces \"src, docs\" would be"},
      {ItemText("A-001", R"(owned_surfaces: ["src\new"])"), "has a line end or a tab"},
      {"id: A-001\n---\n# Title\n", ":1: `id:` belongs in front matter"},
      {"---\nid: A-001\n", ":1: the front matter has no closing"},
  };
  for (const auto& [text, problem] : cases)
    EXPECT_THAT(ItemProblems(text), ElementsAre(HasSubstr(problem)));
}

TEST(ItemFileTest, AnyTitleSurvivesBeingWritten) {
  v1::Item item = ParseItem("items/A-001.md", kItem);
  for (const char* title : {"a: b # c", "[x]", "null", "~", "true", "- 'it' \"is\" \\", "---",
                            "&a *b", "日本語", "010"}) {
    item.set_title(title);
    const v1::Item read = ParseItem("items/A-001.md", FormatItem(item));
    EXPECT_THAT(read.problems(), IsEmpty());
    EXPECT_EQ(read.title(), title);
  }
}

constexpr char kPlan[] = R"(item_id: A-001
mode: Standard
requirements: [{id: R1, text: Works}]
design: {summary: In two steps, owned_surfaces: [src]}
tasks:
- {id: A-001-T002, title: Second, goal: Two, depends_on: [A-001-T001], owned_surfaces: [docs]}
- {id: A-001-T001, title: First, goal: One, requirement_refs: [R1]}
)";

TEST(PlanFileTest, OrdersTasksAndFillsTheirSurfaces) {
  const v1::Plan plan = ParsePlan("plans/A-001.yaml", kPlan);
  ASSERT_THAT(plan.problems(), IsEmpty());
  EXPECT_EQ(plan.tasks(0).id(), "A-001-T001");
  EXPECT_THAT(plan.tasks(0).owned_surfaces(), ElementsAre("src"));
  EXPECT_THAT(plan.tasks(0).requirements(), ElementsAre("R1: Works"));
  EXPECT_THAT(plan.tasks(1).owned_surfaces(), ElementsAre("docs"));
}

TEST(PlanFileTest, NamesEachProblemWithItsLine) {
  const std::pair<std::string, const char*> cases[] = {
      {Edit(kPlan, "goal: One", "goal: One, depends_on: A-001-T002"),
       "plans/A-001.yaml:6: tasks.depends_on forms a cycle: A-001-T002 -> A-001-T001 -> "
       "A-001-T002"},
      {Edit(kPlan, "[R1]", "[R2]"), ":7: tasks.requirement_refs names the unknown requirement R2"},
      {Edit(kPlan, "[A-001-T001]", "[A-001-T009]"), ":6: tasks.depends_on names the unknown task"},
      {Edit(kPlan, "id: A-001-T002", "id: ../T002"),
       ":6: tasks.id \"../T002\" must be like A-001-T001"},
      {Edit(kPlan, "goal: Two", "goal: Two, verify: x"), ":6: tasks.verify is not a known key"},
  };
  for (const auto& [text, problem] : cases) {
    EXPECT_THAT(ParsePlan("plans/A-001.yaml", text).problems(), ElementsAre(HasSubstr(problem)));
  }
}

TEST(ConfigTest, HasTheDocumentedDefaults) {
  const Config config = ParseConfig("");
  EXPECT_THAT(config.problems, IsEmpty());
  EXPECT_EQ(config.run.workers(), 4);
  EXPECT_EQ(config.run.max_attempts(), 3);
  EXPECT_EQ(config.run.timeout_ms(), 3'600'000);
  EXPECT_EQ(config.run.lease_ms(), 30'000);
  EXPECT_TRUE(config.run.enforce_scope() && config.run.serialize_overlap() &&
              config.run.reuse_worktrees());
  EXPECT_EQ(config.workflow.execution().worker_planning_gate(), v1::PLANNING_GATE_TASK_PLAN);
}

TEST(ConfigTest, NamesEachProblemUnderRunWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"run:\n  verfiy: [make]",
       "platy.yaml:2: run.verfiy is not a known key; did you mean \"verify\"?"},
      {"run:\n  workers: many",
       ":2: run.workers must be a whole number from 0 to 1024, not \"many\""},
      {"run:\n\n  timeout: 60", ":3: run.timeout must be a time"},
      {"run:\n  scope: strict", ":2: run.scope must be enforce or warn"},
      {"run:\n  verify:\n  - echo a: b", ":3: run.verify must be a list of text; quote"},
      {"run:\n  budget_usd: lots", ":2: run.budget_usd must be a number of dollars above 0"},
      {"run:\n  agents:\n    mine: {model: x, command: y}",
       ":3: run.agents.mine.model needs a kind"},
      {"run:\n  workers: 2\nmax_attempts: 1", ":3: max_attempts has no effect here; indent it"},
      {"run:\n  verify:\n  - ! grep -r TODO src", ":3: run.verify starts with !"},
      {"run: {workers:2}", ":1: run.workers:2 needs a space after its colon"},
      {"run:\n  verify:\n    make lint\n    make test",
       ":2: run.verify has lines that YAML would join"},
      {"run:\n  copy:\n    -\u00A0.env", ":2: run.copy has a no-break space after a dash"},
      {"workflow:\n  land: review", ":2: workflow.land has no effect here; indent it under `run:`"},
      {"backlog:\n  run: {land: review}",
       ":2: backlog.run has no effect here; remove its indentation"},
      {"rnu:\n  workers: 2", ":1: rnu is not a known key; did you mean \"run\"?"},
  };
  for (const auto& [text, problem] : cases) {
    EXPECT_THAT(ParseConfig(text).run_problems, ElementsAre(HasSubstr(problem)));
  }
}

TEST(ConfigTest, AGateThatHasLostItsIndentationIsNotIgnored) {
  EXPECT_THAT(ParseConfig("worker_planning_gate: none").problems,
              ElementsAre(HasSubstr("indent it under `workflow.execution:`")));
  EXPECT_THAT(ParseConfig("workflow:\nexecution:\n  default_path: direct_edit").problems,
              ElementsAre(HasSubstr("indent it under `workflow:`")));
  const Config wrapped = ParseConfig("run:\n  verify: make\n    check");
  EXPECT_THAT(wrapped.run_problems, IsEmpty());
  EXPECT_THAT(wrapped.run.verify(), ElementsAre("make check"));
}

TEST(ConfigTest, ChoosesAnAgentOrSaysWhatToDo) {
  const Config config = ParseConfig("run:\n  agents:\n    strong: {kind: claude, model: opus}");
  const std::string nowhere = "/nonexistent";
  EXPECT_EQ(Must(ChooseAgent(config, "strong", "/", nullptr)).model(), "opus");
  EXPECT_THAT(ChooseAgent(config, "stong", "/", nullptr).status().ToString(),
              HasSubstr("did you mean \"strong\""));
  EXPECT_THAT(ChooseAgent(config, "", "/", &nowhere).status().ToString(),
              AllOf(HasSubstr("no coding agent is installed"), HasSubstr("npm install")));
}

}  // namespace
}  // namespace platy
