// `platy import`, on small files in each tool's format.
#include "coordinator/backlog/item_file.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class ImportTest : public testing::Test, protected TestProject {
 protected:
  void SetUp() override { Configure(); }

  Json Import(const std::string& path, const std::string& text) {
    Write(path, text);
    return Ask({"import", path});
  }

  v1::Item Item(const std::string& id) {
    return ParseItem(id + ".md", Read("backlog/items/" + id + ".md"));
  }

  // Each item as "title < the titles that it depends on".
  std::vector<std::string> Graph() {
    std::vector<std::string> lines;
    for (const std::string& name : ListDir(root() + "/backlog/items")) {
      const v1::Item item = Item(IdFromPath(name));
      EXPECT_THAT(item.problems(), IsEmpty());
      std::string& line = lines.emplace_back(item.title());
      for (const std::string& id : item.depends_on()) line += " < " + Item(id).title();
    }
    return lines;
  }
};

TEST_F(ImportTest, AChecklistGivesItsOpenLeaves) {
  const Json result =
      Import("TODO.md",
             "- [ ] Theme\r\n  for the app\r\n\t- [ ] colour\r\n\t- [x] font\r\n- [v] Old\r\n- [-] "
             "Never\r\n"
             "```\r\n- [ ] code\r\n```\r\n* [ ] Last\r\n- [ ]\r\n## Deferred\r\n- [ ] Some day");
  EXPECT_THAT(Graph(), ElementsAre("colour", "Last"));
  EXPECT_THAT(Item("T-001").body(),
              AllOf(HasSubstr("Part of: Theme"), HasSubstr("for the app"), HasSubstr("`TODO.md`")));
  EXPECT_THAT(result["skipped"], SizeIs(6));
  EXPECT_EQ(result["warnings"], Json({"TODO.md:11: it has no text"}));
  EXPECT_EQ(Ask({"import"})["found"][0]["format"], "checklist");
}

TEST_F(ImportTest, BeadsWaitForAParentsChildrenAndABrokenLineIsNamed) {
  const Json result = Import(".beads/issues.jsonl",
                             R"({"id":"b-1","title":"Epic","description":"The aim","status":"open"}
{"id":"b-2","title":"Two","priority":3,"issue_type":"bug","dependencies":[{"depends_on_id":"b-1","type":"parent-child"},{"depends_on_id":"b-1","type":"blocks"}]}
{"id":"b-3","title":"Three","dependencies":[{"depends_on_id":"b-1","type":"blocks"},{"depends_on_id":"b-4","type":"related"}]}
{"id":"b-4","title":"Gone","status":"tombstone"}
{"id":"b-5", oops
{"id":"b-6","title":"Six","blockedBy":["b-7"]}
{"id":"b-7","title":"Seven","blockedBy":["b-6"]})");
  EXPECT_THAT(Graph(), AllOf(SizeIs(4), Contains("Two"), Contains("Three < Two")));
  EXPECT_EQ(Item("T-001").priority(), v1::PRIORITY_P3);
  EXPECT_EQ(Item("T-001").type_word(), "bug");
  EXPECT_THAT(Item("T-001").body(), HasSubstr("The aim"));
  EXPECT_THAT(mcp::Dump(result["warnings"]),
              AllOf(HasSubstr("issues.jsonl:5: it is not JSON"), HasSubstr("dependency cycle")));
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(4));
}

TEST_F(ImportTest, TaskMastersSubtasksStayInTheirTask) {
  const Json result = Import(".taskmaster/tasks/tasks.json", R"({"master": {"tasks": [
    {"id": 1, "title": "One", "subtasks": [{"id": 1.1, "title": "Part", "details": "How"}]},
    {"id": "2", "title": "Two", "dependencies": ["1.1"], "testStrategy": "Try it"},
    {"id": 3}]},
   "other": {"tasks": [{"id": 2, "title": "Other", "dependencies": [1]}, {"id": 1, "title": "Old", "status": "done"}]}})");
  EXPECT_THAT(Graph(), ElementsAre("One", "Two < One", "Other"));
  EXPECT_THAT(Item("T-001").body(), AllOf(HasSubstr("Part"), HasSubstr("How")));
  EXPECT_EQ(result["warnings"], Json({".taskmaster/tasks/tasks.json:4: it has no title"}));
  Write("bad.json", "{\n\"tasks\": [\n}");
  EXPECT_THAT(Platy({"import", "bad.json"}).err, HasSubstr("bad.json:3: it is not JSON"));
}

TEST_F(ImportTest, RalphsStoriesFollowTheirPrioritiesAndTheNextFeatureIsNew) {
  Import("prd.json",
         R"({"branchName": "a", "userStories": [{"id": "US-1", "title": "Last", "priority": 10},
      {"id": "US-2", "title": "First", "priority": 1, "acceptanceCriteria": ["It builds"]},
      {"id": "US-3", "title": "Done", "priority": 2, "passes": true}]})");
  Import("prd.json", R"({"branchName": "b", "userStories": [{"id": "US-1", "title": "Next"}]})");
  EXPECT_THAT(Graph(), ElementsAre("Last < First", "First", "Next"));
  EXPECT_THAT(Item("T-002").body(), HasSubstr("## Acceptance\n\n- It builds"));
}

TEST_F(ImportTest, SpecKitsTasksFollowOneAnotherUnlessParallel) {
  Write("specs/001-a/spec.md", "");
  Import("specs/001-a/tasks.md",
         "## Phase 1\n- [ ] T001 A\n- [ ] T002 [P] B\n- [X] T003 [P] Old\n- [ ] T004 [P] C\n## "
         "Phase 2\n- [ ] T005 [P] D\n## Checklist\n- [ ] All have tests\n");
  EXPECT_THAT(Graph(), ElementsAre("A", "B < A", "C < A", "D < B < C"));
  EXPECT_THAT(Item("T-001").body(), HasSubstr("`specs/001-a/spec.md`"));
}

TEST_F(ImportTest, KirosTasksFollowTheirOrderOrTheirWaves) {
  const std::string tasks =
      "- [x] 1. Top\n- [-] 1.1 A\n  - Detail\n- [ ]* 1.2 Extra\n- [ ] 2. Group\n  - [ ] 2.1 B\n  - "
      "[ ] 2.2* More\n- [ ] 3. Checkpoint\n- [ ] 4. Over\n  - [x] 4.1 Old\n";
  Import(".kiro/specs/a/tasks.md", tasks);
  EXPECT_THAT(Graph(), ElementsAre("A", "B < A", "Checkpoint < B"));
  Import(".kiro/specs/a/tasks.md",
         tasks + "\n```json\n{\"waves\": [{\"wave\": 1, \"tasks\": [\"1.1\", \"2.1\"]}]}\n```\n");
  EXPECT_THAT(Graph(), ElementsAre("A", "B", "Checkpoint < A < B"));
}

TEST_F(ImportTest, BacklogMdsReferencesSurviveAChangeOfPrefix) {
  Write("backlog/tasks/back-10 - Ten.md",
        "---\nid: BACK-10\ntitle: Ten\nassignee: @me\ndependencies: [task-9, task-1]\n---\n<!-- "
        "AC:BEGIN -->\n- [ ] #1 Works\n");
  Write("backlog/tasks/more/back-9 - Nine.md", "# Nine\n");
  Write("backlog/tasks/back-8 - Eight.md", "# Eight\n\n**Status:** Done\n");
  Write("backlog/tasks/readme.md", "# About\n");
  Write("backlog/completed/back-1 - One.md", "---\nid: BACK-1\n---\n");
  EXPECT_FALSE(Ask({"import", "backlog"}).contains("warnings"));
  EXPECT_THAT(Graph(), ElementsAre("Nine", "Ten < Nine"));
}

TEST_F(ImportTest, AChecklistIsReadAsPeopleTypeIt) {
  Import("TODO.md",
         "Never touch the API.\n\n# Work\n- [  ] Wide\n- [ ]Tight\n- [✓] Old\n- [x](http://link)\n"
         "- Settings page\n  - [ ] color\n- Profile page\n  - [ ] color\n\nAll by Friday.\n\n"
         "Deferred (v2)\n---\n- [ ] Some day\n## Notes\nUse tabs.\n");
  EXPECT_THAT(Graph(), ElementsAre("Wide", "Tight", "color", "color"));
  EXPECT_THAT(Item("T-004").body(),
              AllOf(HasSubstr("Profile page"), Not(HasSubstr("Settings page")),
                    HasSubstr("Never touch"), HasSubstr("All by Friday"), HasSubstr("Use tabs")));
}

TEST_F(ImportTest, SpecKitsProseMayNameListsAndRanges) {
  Import("specs/a/tasks.md",
         "- [ ] T001 [P] A\n- [ ] T002 [P] B\n- [ ] T003 [P] C (depends on T001, T002)\n"
         "- [ ] T004 [P] D\n\n## Dependencies\n- T001-T002 block T004\n");
  EXPECT_THAT(Graph(), ElementsAre("A", "B", "C (depends on T001, T002) < A < B", "D < A < B"));
}

TEST_F(ImportTest, NoTextOfAStoryIsDropped) {
  Import("prd.json", R"({"userStories": [{"id": "US-1", "title": "One", "technicalNotes":
      "Use the old table", "acceptanceCriteria": [{"text": "It builds", "met": false}]}]})");
  EXPECT_THAT(Item("T-001").body(),
              AllOf(HasSubstr("Use the old table"), HasSubstr("- It builds")));
}

TEST_F(ImportTest, BacklogMdsOwnWordForDoneCounts) {
  Write("backlog/config.yml", "statuses: [Offen, Erledigt]\n");
  Write("backlog/tasks/task-1 - A.md", "---\nstatus: Erledigt\n---\n");
  Write("backlog/tasks/task-2 - B.md", "---\nstatus: Offen\ndescription: In German\n---\n");
  Ask({"import", "backlog"});
  EXPECT_THAT(Graph(), ElementsAre("B"));
  EXPECT_THAT(Item("T-001").body(), AllOf(HasSubstr("In German"), HasSubstr("task-2 - B.md")));
}

TEST_F(ImportTest, RenumberedTasksAreNeitherLostNorCopied) {
  const std::string path = ".kiro/specs/a/tasks.md";
  Import(path, "- [ ] 1. Table\n- [ ] 2. Endpoint\n");
  Ask({"run"});
  const std::string renumbered = "- [ ] 1. Table\n- [ ] 2. Encrypt\n- [ ] 3. Endpoint\n";
  EXPECT_EQ(Import(path, renumbered)["created"], Json({"T-003"}));
  EXPECT_EQ(Item("T-003").title(), "Encrypt");
  const Json again = Import(path, renumbered + "  - Also over TLS\n");
  EXPECT_THAT(again["created"], IsEmpty());
  EXPECT_THAT(mcp::Dump(again["warnings"]), HasSubstr("it has changed, but T-002 is closed"));
}

TEST_F(ImportTest, ANewDependencyOfAnEditedItemGetsAWarning) {
  Import("a.jsonl", R"({"id":"a","title":"A"})");
  Sh("echo Mine >> backlog/items/T-001.md");
  EXPECT_THAT(mcp::Dump(Import("a.jsonl", R"({"id":"a","title":"A","blockedBy":["b"]}
                                             {"id":"b","title":"B"})")["warnings"]),
              HasSubstr("but so has T-001"));
}

TEST_F(ImportTest, ATitleThatIsUsedAgainIsAnotherTask) {
  Import(".kiro/specs/a/tasks.md", "- [ ] 1. Checkpoint\n");
  Ask({"run"});
  EXPECT_EQ(
      Import(".kiro/specs/a/tasks.md", "- [x] 1. Checkpoint\n- [ ] 2. Checkpoint\n")["created"],
      Json({"T-002"}));
}

TEST_F(ImportTest, AFeatureThatIsNamedLikeAStatusIsWork) {
  Import("TODO.md", "## Draft - autosave\n- [ ] Save\n## Orders\n- Cancelled\n  - [ ] Refund\n");
  EXPECT_THAT(Graph(), ElementsAre("Save", "Refund"));
}

TEST_F(ImportTest, ImportingAgainMakesNoCopiesAndKeepsEdits) {
  Write("a.jsonl",
        "{\"id\":\"a\",\"title\":\"A\"}\n{\"id\":\"b\",\"title\":\"B\"}\n{\"id\":\"c\",\"title\":"
        "\"C\"}");
  EXPECT_THAT(Ask({"import", "a.jsonl", "--dry-run"})["created"], SizeIs(3));
  EXPECT_THAT(Graph(), IsEmpty());
  Ask({"import", "a.jsonl"});
  const Json again = Ask({"import", "a.jsonl"});
  EXPECT_THAT(again["created"], IsEmpty());
  EXPECT_THAT(again["updated"], IsEmpty());

  Sh("cd backlog/items; echo Mine >> T-001.md; sed -i '1a verify: [make]' T-002.md");
  const Json changed = Import(
      "a.jsonl",
      "{\"id\":\"a\",\"title\":\"A2\"}\n{\"id\":\"b\",\"title\":\"B2\",\"blockedBy\":\"a\"}");
  EXPECT_EQ(changed["updated"], Json({"T-002"}));
  EXPECT_THAT(Graph(), ElementsAre("A", "B2 < A", "C"));
  EXPECT_THAT(Item("T-002").verify(), ElementsAre("make"));
  EXPECT_THAT(mcp::Dump(changed["warnings"]),
              AllOf(HasSubstr("but so has T-001"), HasSubstr("T-003 is no longer open work")));
}

}  // namespace

}  // namespace platy
