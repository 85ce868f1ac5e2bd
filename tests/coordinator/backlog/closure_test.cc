// What stays closed, and what opens again, when people rewrite history or use an id twice.
#include <random>

#include "absl/strings/str_replace.h"
#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/project.h"
#include "coordinator/backlog/work_plan.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class ClosureTest : public testing::Test, protected TestProject {
 protected:
  ClosureTest() {
    AddItems(3);
    Write("shared", "first line\nsecond line\nthird line\n");
    Sh("git add -A && git commit -qm Items && git tag start");
    Must(project_.layout().CreateStateDir());
  }

  // Commits the script's changes as the merge queue would.
  std::string Land(const std::string& id, const std::string& script = "") {
    const v1::TaskSpec task = WholeItem(*project_.View().backlog->Find(id));
    return Land(task, /*closes_item=*/true, script);
  }
  std::string Land(const v1::TaskSpec& task, bool closes_item, const std::string& script = "") {
    Sh(script.empty() ? absl::StrCat("echo work of ", task.id(), " > ", task.id()) : script);
    Write(".git/message", absl::StrCat(task.id(), "\n\n", LandingTrailers(task, closes_item)));
    v1::Landing landing;
    landing.set_candidate(
        Sh("git add -A . ':!backlog' && git commit -q --allow-empty -F "
           ".git/message && git rev-parse HEAD"));
    project_.NoteLanded(landing, task);
    return landing.candidate();
  }

  void Squash() { Sh("git reset -q --soft start && git commit -qm Everything"); }
  void Prune() { Sh("git reflog expire --expire=now --all && git gc -q --prune=now"); }
  void Rewrite(const std::string& id, const std::string& title, const std::string& extra = "") {
    Write("backlog/items/" + id + ".md",
          absl::StrCat("---\nid: ", id, "\ntitle: ", title,
                       "\npriority: P1\ntype: feature\narea: core\nepic: general\n", extra,
                       "---\n\n## Goal\n\n", title,
                       "\n\n## Implementation Contract\n\nAny.\n\n## Acceptance\n\n- Yes.\n"));
  }

  // A letter for each item: closed, open, or in doubt. A new process must say the same.
  std::string States(const std::string& branch = "main") {
    const auto states = [&](Project& project) {
      std::string letters;
      const ProjectView view = project.View(branch);
      for (const BacklogItem& item : view.backlog->items()) {
        letters += item.closed() ? 'C' : item.doubt.empty() ? 'o' : '?';
        EXPECT_EQ(Must(project.HasLanded(branch, item.id())), item.closed()) << item.id();
      }
      return letters;
    };
    Project restarted{Layout{root()}};
    std::string letters = states(project_);
    EXPECT_EQ(states(restarted), letters) << "after a restart";
    return letters;
  }

  Project project_{Layout{root()}};
};

TEST_F(ClosureTest, AnAmendedMessageReopensNothingEvenWithoutTheStateFolderAndAfterGc) {
  Land("T-001");
  Sh("git commit -q --amend -m Reworded && rm -r .platy");
  Prune();
  EXPECT_EQ(States(), "Coo");
  Sh("git revert --no-edit HEAD");
  EXPECT_EQ(States(), "ooo");
}

TEST_F(ClosureTest, AResetOpensWhatItTookOffAndTheIdStaysUsed) {
  Land("T-001");
  Land("T-002", "echo added by two >> shared");
  Land("T-003", "sed -i /second/d shared");
  Sh("git reset -q --hard HEAD~2 && echo unrelated words >> shared && git commit -qam Mine");
  Prune();
  EXPECT_EQ(States(), "Coo");
  EXPECT_TRUE(project_.View().backlog->WasUsed("t-003"));
  EXPECT_FALSE(project_.View().backlog->WasUsed("T-004"));
  Land("T-002", "echo two again >> shared");
  EXPECT_EQ(States(), "CCo");
}

TEST_F(ClosureTest, RemovingWhatADroppedItemAddedIsNotOnTheBranch) {
  Land("T-001", "echo extra line >> shared");
  Land("T-002", "sed -i /extra/d shared");
  Sh("git reset -q --hard start");
  EXPECT_EQ(States().substr(1), "oo");
  EXPECT_NE(States()[0], 'C');
}

TEST_F(ClosureTest, ASquashKeepsItemsThatLaterWorkOverwrote) {
  Land("T-001", "sed -i 's/second line/alpha/' shared");
  Land("T-002", "sed -i 's/alpha/beta/' shared");
  Land("T-003");
  Squash();
  Sh("echo wholly new > shared && git mv T-003-T001 renamed && git commit -qam Later");
  Prune();
  EXPECT_EQ(States(), "CCC");
}

TEST_F(ClosureTest, ASquashOntoOtherPeoplesChangesKeepsItsItemsUntilItIsReverted) {
  Land("T-001", "echo last line >> shared");
  Land("T-002");
  Sh("git checkout -qb upstream start && sed -i '1i theirs' shared && git commit -qam Theirs");
  EXPECT_EQ(States("upstream"), "ooo");
  Sh("git merge -q --squash main && git commit -qm Squashed");
  EXPECT_EQ(States("upstream"), "CCo");
  Sh("sed -i '1i more' shared && git commit -qam More && git revert --no-edit HEAD~");
  EXPECT_EQ(States("upstream"), "ooo");
  EXPECT_EQ(States("main"), "CCo");
}

TEST_F(ClosureTest, DroppingOneItemFromASquashOpensOnlyThatOne) {
  Land("T-001", "echo same words > one");
  Land("T-002", "echo same words > two");
  Sh("git rm -q one");
  Squash();
  EXPECT_EQ(States(), "oCo");
}

// Each item's edit is a script, so a rewrite is made by running the scripts of those that it keeps.
TEST_F(ClosureTest, RandomRewritesCloseWhatTheyKeepAndOpenWhatTheyDrop) {
  constexpr int kItems = 6;
  AddItems(kItems);
  Sh("seq -f 'line_%g' 12 > shared && git add -A && git commit -qm More && git tag -f start");
  for (unsigned seed = 1; seed <= 6; ++seed) {
    std::mt19937 random(seed);
    Sh("git reset -q --hard start");
    std::vector<std::string> scripts;
    for (int i = 1; i <= kItems; ++i) {
      const std::string word = absl::StrCat("word", seed, "x", i);
      const std::string edits[] = {absl::StrCat("echo ", word, " > file", i),
                                   absl::StrCat("echo ", word, " >> shared"),
                                   absl::StrCat("sed -i 's/^line_", i, "$/", word, "/' shared"),
                                   absl::StrCat("echo ", word, " | tee -a shared > file", i)};
      scripts.push_back(edits[random() % std::size(edits)]);
      Land(absl::StrCat("T-00", i), scripts.back());
    }
    std::string rewrite = "git reset -q --hard start; sed -i '$a upstream' shared", expected;
    constexpr char kCommit[] = "; git add -A; git commit -q --allow-empty -m Rewritten";
    for (const std::string& script : scripts) {
      expected += random() % 3 == 0 ? 'o' : 'C';
      if (random() % 2 == 0) rewrite += kCommit;
      if (expected.back() == 'C') rewrite += "; " + script;
    }
    Sh(rewrite + kCommit);
    EXPECT_EQ(States(), expected) << "seed " << seed << ": " << rewrite;
  }
}

TEST_F(ClosureTest, WorkThatWasEditedIntoASquashWaitsForAPerson) {
  const std::string commit = Land("T-001", "printf 'limit = 10\\nname = x\\n' >> shared");
  Land("T-002", "echo 'timeout = 5' > settings");
  AddItem("T-003", "depends_on: [T-001]");
  Sh("sed -i 's/= 10/= 20/' shared && echo 'timeout = 6' > settings && git add shared settings");
  Squash();
  EXPECT_EQ(States(), "??o");
  const ProjectView view = project_.View();
  const BacklogItem& item = *view.backlog->Find("T-001");
  EXPECT_FALSE(item.runnable());
  EXPECT_THAT(HoldReason(item, GateOf(item, view.config.workflow, {})),
              AllOf(HasSubstr("git show " + commit.substr(0, 7)),
                    HasSubstr("`platy close T-001 REASON`"), HasSubstr("`platy retry T-001`")));
  EXPECT_THAT(view.backlog->Find("T-003")->open_dependencies, SizeIs(1));
  project_.ForgetLanded("T-001");
  EXPECT_EQ(States(), "o?o");
}

TEST_F(ClosureTest, WorkThatWasMovedToAnotherFileInASquashWaitsForAPerson) {
  Land("T-001", "printf 'def parse(text):\\n  return text\\n' >> shared");
  Sh("git reset -q --soft start");
  EXPECT_EQ(States(), "ooo");
  Sh("tail -2 shared > dates && git checkout -q HEAD shared && git add dates && git commit -qm "
     "Dates");
  EXPECT_EQ(States(), "?oo");
}

TEST_F(ClosureTest, ARevertCountsWhateverItCallsItsCommit) {
  for (const char* id : {"T-001", "T-002", "T-003"}) Land(id);
  Sh("git -c revert.reference=true revert --no-edit HEAD~2");
  EXPECT_EQ(States(), "oCC");
  Sh("git revert --no-edit HEAD~2 && git revert --no-edit HEAD~2 && git revert --no-edit HEAD");
  EXPECT_EQ(States(), "ooC");
  Sh("git checkout -qb theirs start && git commit -q --allow-empty -m Theirs");
  Sh("git rebase -q theirs main");
  EXPECT_EQ(States(), "ooC");

  // Another clone has never seen the commits that the reverts name.
  Sh("git clone -q --no-local . $SCRATCH/clone");
  const ProjectView view = Project(Layout{scratch() + "/clone"}).View();
  EXPECT_THAT(view.backlog->closed(), ElementsAre(view.backlog->Find("T-003")));
}

TEST_F(ClosureTest, RevertingAMergeOpensTheItemsOnItsSide) {
  Land("T-001");
  Sh("git checkout -qb side");
  Land("T-002");
  Land("T-003");
  Sh("git checkout -q main && git merge -q --no-ff --no-edit side");
  EXPECT_EQ(States(), "CCC");
  Sh("git revert --no-edit -m 1 HEAD");
  EXPECT_EQ(States(), "Coo");
  Land("T-002");
  EXPECT_EQ(States(), "CCo");
}

TEST_F(ClosureTest, TheMessageOfASquashMergeClosesItemsInEveryClone) {
  Sh("git checkout -qb side");
  Land("T-001");
  Land("T-002");
  Sh("git revert --no-edit HEAD");
  Land("T-003");
  Sh("git checkout -q main && git merge -q --squash side && git commit -q --no-edit");
  Sh("git clone -q --no-local --single-branch . $SCRATCH/clone");
  const ProjectView view = Project(Layout{scratch() + "/clone"}).View();
  EXPECT_THAT(view.backlog->closed(),
              ElementsAre(view.backlog->Find("T-001"), view.backlog->Find("T-003")));
  Sh("git revert --no-edit side");
  EXPECT_EQ(States(), "Coo");
}

TEST_F(ClosureTest, ARevertThatTheRemoteLacksHoldsItsItemUntilItIsPushed) {
  Land("T-001");
  Land("T-002");
  Sh("git update-ref refs/platy/remote/main HEAD && git revert --no-edit HEAD~");
  EXPECT_EQ(States(), "?Co");
  EXPECT_THAT(project_.View().backlog->Find("T-001")->doubt, HasSubstr("git push"));
  Sh("git update-ref refs/platy/remote/main $(git commit-tree -m Theirs -p HEAD~ HEAD~^{tree})");
  EXPECT_EQ(States(), "?Co");
  Sh("git rebase -q refs/platy/remote/main && git update-ref refs/platy/remote/main HEAD");
  EXPECT_EQ(States(), "oCo");
}

TEST_F(ClosureTest, AnEditedItemStaysClosedAndAnotherUnderItsIdIsOpen) {
  Rewrite("T-001", "With a uid", "uid: aaaa\n");
  Sh("git commit -qam Uid");
  Land("T-001");
  Land("T-002");
  Sh("git commit -q --allow-empty -m Old -m 'Platypus-Closes: T-003'");
  Rewrite("T-001", "Edited", "uid: aaaa\n");
  Rewrite("T-002", "Edited");
  Rewrite("T-003", "Edited");
  EXPECT_EQ(States(), "CCC");
  Sh("git commit -qam Edit && git rm -qr backlog && git commit -qm Archive");
  Sh("git checkout -q HEAD~ -- backlog && git commit -qm Restore");
  EXPECT_EQ(States(), "CCC");

  Sh("git rm -qr backlog && git commit -qm Delete");
  Rewrite("T-001", "Edited", "uid: bbbb\n");
  Rewrite("T-002", "Another");
  Rewrite("T-003", "Another");
  EXPECT_EQ(States(), "ooo");
  Sh("git add backlog && git commit -qm New");
  EXPECT_EQ(States(), "ooo");
  EXPECT_FALSE(Must(project_.HasLanded("main", "T-002-T001")));
  Land("T-002", "echo > other");
  Rewrite("T-002", "Another, edited");
  EXPECT_EQ(States(), "oCo");
}

TEST_F(ClosureTest, TwoClonesThatAddOneIdEachKeepTheirOwnClosure) {
  for (const std::string uid : {"", "uid: "}) {
    Sh("git checkout -qB theirs start");
    Rewrite("T-004", "Theirs", uid.empty() ? "" : uid + "aaaa\n");
    Sh("git add backlog && git commit -qm Theirs");
    Land("T-004");
    Sh("git checkout -qB main start");
    Rewrite("T-004", "Ours", uid.empty() ? "" : uid + "bbbb\n");
    Sh("git add backlog && git commit -qm Ours && git merge -q -X ours --no-edit theirs");
    EXPECT_EQ(States(), "oooo") << uid;
  }
  // Theirs gets the next id, and is then copied to start a new item.
  Rewrite("T-005", "Theirs", "uid: aaaa\n");
  Rewrite("T-006", "Something new", "uid: aaaa\n");
  EXPECT_EQ(States(), "ooooCo");
}

TEST_F(ClosureTest, AnUncommittedItemWithANewTitleIsNeitherClosedNorWorked) {
  Rewrite("T-004", "First");
  Land("T-004");
  Rewrite("T-004", "Second");
  EXPECT_EQ(States(), "ooo?");
  project_.ForgetLanded("T-004");
  EXPECT_EQ(States(), "oooo");
}

TEST_F(ClosureTest, ADependencyThatWasArchivedCountsOnlyIfThatItemWasClosed) {
  AddItem("T-003", "depends_on: [T-001]");
  Land("T-001");
  Sh("git commit -q --amend -m Reworded && git rm -q backlog/items/T-001.md && git commit -qm Rm");
  EXPECT_TRUE(project_.View().backlog->Find("T-003")->runnable());
  Rewrite("T-001", "Another");
  Sh("git add backlog && git commit -qm New && git rm -q backlog/items/T-001.md");
  Sh("git commit -qm 'Give up'");
  EXPECT_THAT(project_.View().backlog->Find("T-003")->problems, ElementsAre(HasSubstr("no item")));
}

TEST_F(ClosureTest, APlansTasksFollowTheSameRules) {
  Json plan = {{"item_id", "T-001"},
               {"mode", "minimal"},
               {"design", {{"summary", "Two steps"}, {"owned_surfaces", {"."}}}}};
  for (const char* id : {"T-001-T001", "T-001-T002"})
    plan["tasks"].push_back({{"id", id}, {"title", "Do"}, {"goal", "Do"}});
  Write("backlog/plans/T-001.yaml", mcp::Dump(plan));
  const auto landed = [&] { return project_.View().backlog->Find("T-001")->landed_tasks.size(); };
  Land(WholeItem(*project_.View().backlog->Find("T-001")), /*closes_item=*/false);
  Squash();
  EXPECT_EQ(landed(), 1);
  EXPECT_EQ(States(), "ooo");
  Sh("git rm -q backlog/items/T-001.md && git commit -qm Delete");
  Rewrite("T-001", "Another");
  EXPECT_EQ(landed(), 0);
}

TEST_F(ClosureTest, ADirectCompletionBelongsToItsItemAndGoesWithItsChange) {
  const ProjectView before = project_.View();
  project_.NoteCompleted("T-001", "", before.backlog->Find("T-001")->file);
  const std::string commit =
      Sh("echo by hand > two && git add two && git commit -qm Two -m 'Platypus-Closes: T-002' && "
         "git rev-parse HEAD");
  project_.NoteCompleted("T-002", commit, before.backlog->Find("T-002")->file);
  Squash();
  EXPECT_THAT(project_.View().backlog->closed(), SizeIs(2));
  Sh("git reset -q --hard start && git rm -q backlog/items/T-001.md && git commit -qm Delete");
  Rewrite("T-001", "Another");
  EXPECT_THAT(project_.View().backlog->closed(), IsEmpty());
}

TEST_F(ClosureTest, LandingsThatOnlyHistoryOrAnOldStoreKnowsAreTakenIn) {
  const auto land_as_released = [&](const std::string& id) {
    v1::Landing landing;
    landing.set_branch("main");
    landing.set_task_id(id + "-T001");
    landing.set_candidate(Sh(absl::StrReplaceAll(
        "echo ID > ID && git add ID && git commit -qm ID -m 'Platypus-Task: ID-T001\n"
        "Platypus-Closes: ID' && git rev-parse HEAD",
        {{"ID", id}})));
    return landing;
  };
  const v1::Landing pruned = land_as_released("T-001");
  Sh("git commit -q --amend -m Reworded");
  Prune();
  const v1::Landing amended = land_as_released("T-002");
  Sh("git commit -q --amend -m Reworded");
  land_as_released("T-003");
  Must(project_.RecallLandings([&] { return std::vector{pruned, amended}; }));
  Squash();
  Prune();
  EXPECT_EQ(States(), "?CC");
  Must(Project(project_.layout()).RecallLandings([] { return absl::InternalError("read twice"); }));
}

TEST_F(ClosureTest, ALineThatACrashCutShortSpoilsNoOther) {
  Land("T-001");
  Sh("printf '\\nclosed\\t%s\\tT-003\\t\\t\\tT-003-T001\\tre' $(git rev-parse HEAD~) >> "
     ".git/platy-landed");
  Land("T-002");
  Squash();
  EXPECT_EQ(States(), "CCo");
  EXPECT_EQ(Sh("git for-each-ref refs/platy/landed | wc -l"), "1");
}

TEST(IdentityTest, TheDigestInUsersHistoriesNeverChangesAndAUidForgesNoTrailer) {
  v1::Item item;
  item.set_id("T-001");
  item.set_title("Title");
  item.set_body("- [x] Body\n");
  EXPECT_EQ(IdentityTrailer(item), "Platypus-Item: T-001 digest=8b54f9164a14b92c\n");
  item.set_uid("x\nPlatypus-Closes: T-002");
  EXPECT_THAT(ReadMarks("S\n\nPlatypus-Closes: T-001\n" + IdentityTrailer(item)).closes(),
              ElementsAre("T-001"));
}

}  // namespace
}  // namespace platy
