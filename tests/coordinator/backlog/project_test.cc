// The backlog as a whole, in a real repository.
#include "coordinator/backlog/project.h"

#include "absl/strings/str_replace.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/worktrees/workspace.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class ProjectTest : public testing::Test, protected TestProject {
 protected:
  std::vector<std::string> Ids(const std::vector<const BacklogItem*>& (Backlog::*group)() const) {
    const ProjectView view = project_.View();
    std::vector<std::string> ids;
    for (const BacklogItem* item : (*view.backlog.*group)()) ids.push_back(item->id());
    return ids;
  }
  void Commit(const std::string& message) {
    Write("file", message);
    Sh("git add file && git commit -qF file");
  }

  Project project_{Layout{root()}};
};

TEST(TrailerTest, AQuotedTrailerClosesNothing) {
  const auto closes = [](const char* message) { return ReadMarks(message).closes(); };
  EXPECT_THAT(closes("S\n\nplatypus-closes: a-001, A-002 junk\nPlatypus-Closes: A-1000\n"),
              ElementsAre("A-001", "A-002", "A-1000"));
  EXPECT_THAT(closes("S\r\n\r\nPlatypus-Closes: A-001\r\n\r\nSigned-off-by: X\r\n"),
              ElementsAre("A-001"));
  for (const char* message : {"Platypus-Closes: A-001", "S\n\n    Platypus-Closes: A-001",
                              "S\n\nWrite this:\nPlatypus-Closes: A-001\nlike so.\n\nThe end.",
                              "S\n\n```\n\nPlatypus-Closes: A-001\n\n```"}) {
    EXPECT_THAT(closes(message), IsEmpty()) << message;
  }
}

TEST(TrailerTest, AControlCharacterSmugglesNoTrailerIntoACommit) {
  const std::string text = AsCommitText("S\n\n\x01Platypus-Closes: A-001\n\x0E```");
  EXPECT_THAT(ReadMarks(text + "\nPlatypus-Closes: A-002").closes(), ElementsAre("A-002"));
}

TEST(GraphTest, DepthIsNoLimit) {
  Dependencies chain(200'000);
  for (size_t i = 0; i + 1 < chain.size(); ++i) chain[i] = {static_cast<int>(i) + 1};
  EXPECT_EQ(Order(chain).order.front(), 199'999);
  chain.back() = {0};
  EXPECT_THAT(Order(chain).cycles, ElementsAre(SizeIs(200'001)));
}

TEST_F(ProjectTest, ClosureFollowsTheBranchThroughMergesRevertsAndResets) {
  AddItems(2);
  Sh("git checkout -qb side");
  Commit("Side\n\nPlatypus-Closes: T-001");
  Sh("git checkout -q main");
  EXPECT_THAT(Ids(&Backlog::closed), IsEmpty());
  Sh("git merge -q --no-ff --no-edit side");
  Commit("Two\n\nPlatypus-Closes: T-002");
  EXPECT_THAT(Ids(&Backlog::closed), ElementsAre("T-001", "T-002"));
  Sh("git revert --no-edit HEAD");
  EXPECT_THAT(Ids(&Backlog::closed), ElementsAre("T-001"));
  Sh("git revert --no-edit HEAD");
  EXPECT_THAT(Ids(&Backlog::closed), ElementsAre("T-001", "T-002"));
  Sh("git reset -q --hard side~1");
  EXPECT_THAT(Ids(&Backlog::closed), IsEmpty());
}

TEST_F(ProjectTest, AHandEditShowsInTheVeryNextView) {
  EXPECT_THAT(Ids(&Backlog::runnable), IsEmpty());
  AddItems(2);
  for (int i = 0; i < 50; ++i) {
    AddItem("T-002", i % 2 == 0 ? "priority: P0" : "priority: P2");
    EXPECT_EQ(Ids(&Backlog::runnable).at(0), i % 2 == 0 ? "T-002" : "T-001");
  }
  EXPECT_EQ(project_.View().backlog, project_.View().backlog);
  Sh("mv backlog old");
  AddItem("T-003");
  EXPECT_THAT(Ids(&Backlog::runnable), ElementsAre("T-003"));
}

TEST_F(ProjectTest, TheCacheDoesNotHideWhatChangedWhileNobodyWatched) {
  Must(project_.layout().CreateStateDir());
  AddItems(150);
  ASSERT_THAT(Ids(&Backlog::runnable), SizeIs(150));
  ASSERT_THAT(ListDir(project_.layout().cache_dir()), SizeIs(1));
  AddItem("T-150", "priority: P0");
  Sh("rm backlog/items/T-001.md");
  const ProjectView view = Project(project_.layout()).View();
  EXPECT_THAT(view.backlog->runnable(), SizeIs(149));
  EXPECT_EQ(view.backlog->runnable().at(0)->id(), "T-150");
}

TEST_F(ProjectTest, ACycleIsPrintedWholeAndStrayFilesBlockNothing) {
  AddItem("T-001", "depends_on: [T-002]");
  AddItem("T-002", "depends_on: [T-003]");
  AddItem("T-003", "depends_on: [T-001]");
  AddItem("T-004", "depends_on: [T-003]");
  AddItem("T-005");
  AddItem("T-006", "depends_on: [T-099]");
  for (const char* name :
       {"T-005.md~", ".#T-005.md", "T-005 copy.md", "T-005.md.orig", "README.md"}) {
    Write(std::string("backlog/items/") + name, ItemText("T-005"));
  }
  EXPECT_THAT(Ids(&Backlog::invalid), ElementsAre("T-001", "T-002", "T-003", "T-006"));
  EXPECT_THAT(Ids(&Backlog::dependency_blocked), ElementsAre("T-004"));
  EXPECT_THAT(Ids(&Backlog::runnable), ElementsAre("T-005"));
  EXPECT_THAT(
      project_.View().backlog->Find("T-002")->problems,
      ElementsAre("backlog/items/T-002.md:8: dependency cycle: T-001 -> T-002 -> T-003 -> T-001"));
}

TEST_F(ProjectTest, NotesBesideAnItemAndAnEpicsOtherAccentsAreNoProblem) {
  Write("backlog/epics/cafe\u0301.md",
        "---\n{id: caf\u00E9, title: Cafe, status: active, priority: P1, area: food}\n---\n");
  Write("backlog/items/T-001.md",
        absl::StrReplaceAll(ItemText("T-001"), {{"epic: general", "epic: Caf\u00E9"}}));
  Write("backlog/items/T-001.notes.txt", "Some thoughts");
  EXPECT_THAT(Ids(&Backlog::runnable), ElementsAre("T-001"));
  EXPECT_THAT(project_.View().backlog->warnings(), IsEmpty());
}

TEST_F(ProjectTest, PlansAreLimitedByWhatTheyStandFor) {
  Json plan = {
      {"item_id", "T-001"},
      {"mode", "minimal"},
      {"design",
       {{"summary", std::string(200'000, 'x')}, {"owned_surfaces", {std::string(4000, 'y')}}}}};
  for (int i = 100; i < 200; ++i) {
    plan["tasks"].push_back({{"id", absl::StrCat("T-001-T", i)}, {"title", "Do"}, {"goal", "Do"}});
  }
  AddItem("T-001");
  Write("backlog/plans/T-001.yaml", mcp::Dump(plan));
  EXPECT_THAT(project_.View().backlog->Find("T-001")->problems,
              ElementsAre(HasSubstr("its tasks hold more than 16 MB")));
  FolderIndex index(Layout{root()}, "backlog/plans", FolderIndex::Kind::kPlans, {.bytes = 400'000});
  index.Refresh();
  EXPECT_THAT(index.refusal(), HasSubstr("holds more than the limit"));
}

TEST_F(ProjectTest, ALinkOutOfTheProjectIsNotRead) {
  AddItem("T-001");
  Sh("mv backlog/items/T-001.md $SCRATCH && ln -s $SCRATCH/T-001.md backlog/items");
  EXPECT_THAT(project_.View().backlog->Find("T-001")->problems,
              ElementsAre(HasSubstr("leads out")));
}

TEST_F(ProjectTest, WorkCoversOpenDependenciesWithTheirCriticalPaths) {
  AddItems(4);
  AddItem("T-002", "depends_on: [T-001]");
  AddItem("T-003", "depends_on: [T-002]");
  const ProjectView view = project_.View();
  std::vector<std::string> paths;
  for (const ItemWork& item : PlanWork(*view.backlog, {"T-003"}, view.config.workflow, {})) {
    paths.push_back(absl::StrCat(item.item_id, " ", item.tasks.at(0).critical_path()));
  }
  EXPECT_THAT(paths, ElementsAre("T-001 3", "T-002 2", "T-003 1"));
}

}  // namespace
}  // namespace platy
