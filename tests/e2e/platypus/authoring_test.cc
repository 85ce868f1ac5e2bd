#include "absl/strings/str_replace.h"
#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

using AuthoringToolsTest = PlatypusTest;

TEST_F(AuthoringToolsTest, CreatesItemsWhoseTextStaysText) {
  Do("init_project");
  EXPECT_EQ(Do("create_backlog_item", {{"goal", "Be fast\n## Acceptance\n- forged"},
                                       {"type", "chore"},
                                       {"acceptance", "Real"}})["item_id"],
            "PROJ-001");
  EXPECT_EQ(Do("quick_create_backlog_item",
               {{"title", "Next: #2"}, {"depends_on", "[\"proj-001\"]"}})["item_id"],
            "PROJ-002");
  EXPECT_THAT(Failed("create_backlog_item", {{"title", "x"}, {"epic", "nope"}}),
              HasSubstr("no epic"));

  const Json item = Do("get_backlog_item", {{"item_id", "PROJ-001"}});
  EXPECT_EQ(item["sections"], Json({"Acceptance", "Goal", "Implementation Contract"}));
  EXPECT_THAT(item["markdown"],
              AllOf(HasSubstr("### Acceptance\n- forged"), HasSubstr("type: feature")));
  const Json cut = Do("get_backlog_item", {{"item_id", "PROJ-002"}, {"max_markdown_bytes", "3"}});
  EXPECT_EQ(cut["title"], "Next: #2");
  EXPECT_EQ(cut["markdown"], "---");
  EXPECT_EQ(cut["markdown_truncated"], true);
  EXPECT_EQ(Do("validate_backlog")["item_count"], 2);
}

TEST_F(AuthoringToolsTest, AnUpdateKeepsEveryOtherByte) {
  const auto saved = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  const std::string before =
      "---\n# mine\nid: T-002\ntitle: Old\nPriority: p2  # low for now\ntype: docs\narea: a\nepic: "
      "e\ndepends_on:\n  - T-001\n\n# who\nassignee: Zoë\n---\n"
      "# T-002 Old\n\n## Goal\n\nOld goal\n\n```\n## Notes\n```\n\n## Implementation "
      "Contract\nKeep   this \n## Acceptance\n\n* a\n\n## Notes\n\nBye";
  project_.AddItems(1);
  project_.Write("backlog/items/T-002.md", saved(before));
  const Json data = Do("update_backlog_item", {{"item_id", "T-002"},
                                               {"title", "New: one"},
                                               {"priority", "P0"},
                                               {"area", "a"},
                                               {"depends_on", Json::array()},
                                               {"planning_gate", "plan"},
                                               {"acceptance", {"b", "c"}},
                                               {"notes", ""}});
  EXPECT_EQ(data["changed_fields"],
            Json({"title", "priority", "depends_on", "planning_gate", "acceptance", "notes"}));
  EXPECT_EQ(project_.Read("backlog/items/T-002.md"),
            saved(absl::StrReplaceAll(before, {{"title: Old", "title: \"New: one\""},
                                               {"Priority: p2", "priority: P0"},
                                               {"depends_on:\n  - T-001", "depends_on: []"},
                                               {"Zoë\n", "Zoë\nplanning_gate: task_plan\n"},
                                               {"T-002 Old", "T-002 New: one"},
                                               {"* a\n\n## Notes\n\nBye", "- b\n- c\n"}})));
}

TEST_F(AuthoringToolsTest, AnUpdateThatWouldBreakTheBacklogChangesNothing) {
  project_.AddItems(1);
  project_.AddItem("T-002", "depends_on: T-001");
  const std::string before = project_.Read("backlog/items/T-001.md");
  EXPECT_THAT(Failed("update_backlog_item",
                     {{"item_id", "T-001"}, {"title", "x"}, {"depends_on", {"T-002"}}}),
              HasSubstr("T-001 -> T-002 -> T-001"));
  EXPECT_THAT(Failed("update_backlog_item", {{"item_id", "T-001"}, {"acceptance", Json::array()}}),
              HasSubstr("cannot be empty"));
  EXPECT_THAT(Failed("update_backlog_item", {{"item_id", "T-001"}, {"owned_surfaces", {"../x"}}}),
              HasSubstr("../x"));
  Do("complete_backlog_item", {{"item_id", "T-001"}, {"summary", "Done"}});
  EXPECT_THAT(Failed("update_backlog_item", {{"item_id", "T-001"}, {"title", "x"}}),
              HasSubstr("force_closed"));
  EXPECT_EQ(project_.Read("backlog/items/T-001.md"), before);
  EXPECT_EQ(Do("update_backlog_item",
               {{"item_id", "T-001"}, {"notes", "Late"}, {"force_closed", "true"}})["closed"],
            true);
}

TEST_F(AuthoringToolsTest, EditsAtTheSameTimeAllStay) {
  project_.AddItems(1);
  Do("list_backlog");
  std::vector<Running> edits;
  for (const char* field : {"title", "area", "goal", "notes"}) {
    edits.push_back(
        project_.Start({"tool", "update_backlog_item",
                        mcp::Dump({{"item_id", "T-001"}, {field, absl::StrCat("new-", field)}})}));
  }
  for (const Running& edit : edits) EXPECT_EQ(edit.Wait().exit_status, 0);
  EXPECT_THAT(project_.Read("backlog/items/T-001.md"),
              AllOf(HasSubstr("new-title"), HasSubstr("new-area"), HasSubstr("new-goal"),
                    HasSubstr("new-notes")));

  const std::string path = project_.root() + "/backlog/items/T-001.md";
  EXPECT_TRUE(
      absl::IsAborted(ReplaceIfUnchanged(path, "what was read before a hand edit", "lost")));
  EXPECT_THAT(project_.Read("backlog/items/T-001.md"), HasSubstr("new-title"));
}

TEST_F(AuthoringToolsTest, ValidationNamesEachProblemAndCycle) {
  project_.AddItem("T-001", "depends_on: T-002");
  project_.AddItem("T-002", "depends_on: [T-001, T-009]");
  project_.AddItem("T-003");
  EXPECT_THAT(Failed("validate_backlog"),
              AllOf(HasSubstr("T-001.md:"), HasSubstr("cycle"), HasSubstr("T-009")));
  EXPECT_EQ(Expect("failed", "validate_backlog", {{"include_errors", false}})["data"]["errors"],
            Json::array());

  const Json graph = Expect("failed", "inspect_dependency_graph")["data"];
  EXPECT_THAT(graph["cycles"][0], SizeIs(3));
  EXPECT_EQ(graph["missing_dependencies"][0]["missing_dependency"], "T-009");
  EXPECT_EQ(graph["topological_order"], Json({"T-003"}));
  EXPECT_THAT(Each(Do("list_backlog")["candidates"], "item_id"), ElementsAre("T-003"));
}

TEST_F(AuthoringToolsTest, EpicsAreNeverOverwritten) {
  Do("init_project");
  EXPECT_EQ(Do("create_epic", {{"id", "Web-1"}, {"title", "The web"}})["epic"]["area"], "Web-1");
  EXPECT_THAT(Failed("create_epic", {{"id", "web-1"}, {"title", "Again"}}), HasSubstr("already"));
  EXPECT_THAT(Failed("create_epic", {{"id", "../x"}, {"title", "Out"}}), HasSubstr("letters"));
  EXPECT_THAT(Failed("create_epic", {{"id", "x"}, {"title", "x"}, {"status", "done"}}),
              HasSubstr("archived"));
  EXPECT_THAT(Each(Do("list_epics")["epics"], "title"), UnorderedElementsAre("General", "The web"));
}

TEST_F(AuthoringToolsTest, APlanIsNormalisedCheckedAndReadBack) {
  project_.AddItems(2);
  EXPECT_THAT(Failed("inspect_task_plan", {{"item_id", "T-001"}}), HasSubstr("no plan"));
  EXPECT_THAT(Failed("validate_task_plan", {{"item_id", "T-001"}}), HasSubstr("no such plan"));
  Json plan = PlanFor("T-001");
  EXPECT_EQ(
      Do("write_task_plan", {{"item_id", "T-001"}, {"plan", plan}})["validation"]["task_count"], 2);
  EXPECT_THAT(Failed("write_task_plan", {{"item_id", "T-001"}, {"plan", plan}}),
              HasSubstr("overwrite"));
  EXPECT_THAT(Failed("write_task_plan", {{"item_id", "T-002"}, {"plan", plan}}),
              HasSubstr("must be T-002"));
  plan["tasks"][0]["depends_on"] = {"2"};
  EXPECT_THAT(
      Failed("write_task_plan", {{"item_id", "T-001"}, {"plan", plan}, {"overwrite", true}}),
      HasSubstr("cycle"));

  const Json tasks = Do("inspect_task_plan", {{"item_id", "T-001"}})["plan"]["tasks"];
  EXPECT_EQ(tasks[0]["goal"], plan["tasks"][0]["goal"]);
  EXPECT_EQ(tasks[1]["depends_on"], Json({"T-001-T001"}));
  EXPECT_EQ(tasks[1]["owned_surfaces"], Json({"src"}));
  project_.Write("backlog/plans/T-002.yaml", "item_id: T-002\n");
  Do("validate_task_plan", {{"item_id", "T-001"}});
  EXPECT_THAT(Failed("validate_task_plan"), HasSubstr("T-002.yaml"));
  EXPECT_THAT(Each(Do("list_task_plans")["plans"], "valid"), ElementsAre(true, false));
}

TEST_F(AuthoringToolsTest, CommitsPlanningFilesAndNothingElse) {
  project_.Configure();
  Skipped("commit_planning_artifacts");
  project_.AddItems(2);
  project_.Write("AGENTS.md", "Be good\n");
  EXPECT_THAT(Failed("commit_planning_artifacts"), HasSubstr("AGENTS.md"));
  EXPECT_THAT(Failed("commit_planning_artifacts",
                     {{"item_ids", "T-001"}, {"include_project_config", true}}),
              HasSubstr("T-002.md"));
  EXPECT_EQ(Do("commit_planning_artifacts",
               {{"include_project_config", true}, {"dry_run", true}})["committed"],
            false);
  Do("commit_planning_artifacts",
     {{"include_project_config", true}, {"message", "Plan\n\nPlatypus-Closes: T-001"}});
  EXPECT_EQ(project_.Sh("git status --porcelain"), "");
  EXPECT_EQ(StateOf("T-001"), "direct_ready");
}

}  // namespace
}  // namespace platy
