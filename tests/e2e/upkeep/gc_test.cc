#include "coordinator/store/sqlite_store.h"
#include "tests/e2e/upkeep/upkeep_test.h"

namespace platy {
namespace {

class GcTest : public UpkeepTest {
 protected:
  Json Collect(std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"gc", "--older-than", "0"});
    return Ask(flags);
  }
  std::string SavedRef() { return Ask({"why", "T-002"})["tasks"][0]["saved_ref"]; }
};

TEST_F(GcTest, RemovesWhatIsOldAndSpentAndADryRunOnlySaysSo) {
  LandOneAndFailOne();
  const std::string refs = WorkRefs();
  EXPECT_THAT(Platy({"gc"}).out, AllOf(StartsWith("Removed 0 logs, 0 spent snapshots, 0 events"),
                                       HasSubstr(SavedRef())));
  const std::string events = Platy({"events"}).out;
  Json planned = Collect({"--dry-run"});
  EXPECT_EQ(WorkRefs(), refs);
  EXPECT_EQ(Platy({"events"}).out, events);
  EXPECT_THAT(Platy({"logs", "T-001"}).out, HasSubstr("working"));

  const Json done = Collect();
  planned["dry_run"] = false;
  EXPECT_EQ(done, planned);
  EXPECT_EQ(done["logs"], 3) << "one for each task, and the branch's";
  EXPECT_EQ(done["snapshots"], 2) << "one has landed, and another was gone on from";
  EXPECT_EQ(done["records"], 4) << "the task, attempt and landing of T-001, and one mark";
  EXPECT_EQ(done["worker_folders"], 1);
  EXPECT_EQ(WorkRefs(), SavedRef());
  EXPECT_THAT(ListDir(root() + "/.platy/logs"), IsEmpty());
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], IsEmpty());
  EXPECT_THAT(Ask({"why", "T-002"})["attempts"], SizeIs(2));

  const Json newest = Tool("list_events")["data"]["events"];
  ASSERT_THAT(newest, SizeIs(1));
  Platy({"stop"});
  Sh("git gc -q --prune=now");
  Ask({"doctor"});
  ExpectTheDraftToLand();
  EXPECT_EQ(Tool("list_events")["data"]["events"][1]["sequence"],
            newest[0]["sequence"].get<int>() + 1);
}

TEST_F(GcTest, WorkThatHasNotLandedGoesOnlyWhenItIsToldTo) {
  LandOneAndFailOne();
  const std::string given_up = SavedRef();
  Ask({"retry", "T-002", "--fresh"});
  Ask({"run"}, 1);
  Sh("git reset -q --hard HEAD^");
  const std::string kept = Sh("cat .git/platy-workers/home") + "/1/kept";
  Must(WriteFile(kept + "/T-003-T001-1/draft", "precious"));
  const Json done = Collect();
  EXPECT_EQ(done["snapshots"], 2);
  EXPECT_THAT(done["kept_unlanded"], SizeIs(4));
  EXPECT_THAT(WorkRefs(),
              AllOf(HasSubstr("T-001-T001"), HasSubstr(given_up), HasSubstr(SavedRef())));

  EXPECT_THAT(Ask({"gc", "--drop-unlanded"})["dropped_unlanded"], IsEmpty());
  EXPECT_THAT(Platy({"gc", "--older-than", "0", "--drop-unlanded", "-n"}).out,
              HasSubstr(Sh("git rev-parse " + given_up)));
  EXPECT_EQ(Collect({"--drop-unlanded"})["dropped_unlanded"], done["kept_unlanded"]);
  EXPECT_EQ(WorkRefs(), "");
  EXPECT_THAT(ListDir(kept), IsEmpty());
  EXPECT_EQ(Ask({"diff", "T-002"})["patch"], "");
  Ask({"doctor"});
}

TEST_F(GcTest, WhatAnAgentHasStashedStaysUntilItsTaskLands) {
  AddItems(1);
  Configure(R"sh([ $PLATY_ATTEMPT != 1 ] || { echo precious >> README.md; git stash -q; }
    echo $PLATY_ATTEMPT >> draft; test -e $SCRATCH/repaired)sh",
            {{"max_attempts", 2}});
  Ask({"run"}, 1);
  EXPECT_EQ(Collect()["snapshots"], 0);
  EXPECT_THAT(Sh("git log -m -p --glob=refs/platy/work"), HasSubstr("+precious"));
  Sh("touch $SCRATCH/repaired");
  Ask({"run"});
  EXPECT_EQ(Collect()["snapshots"], 3);
}

TEST_F(GcTest, WithoutTheStoreOnlyWhatGitShowsToHaveLandedGoes) {
  LandOneAndFailOne();
  Platy({"stop"});
  Sh("rm -r .platy; git commit -q --allow-empty -m 'By hand' -m 'Platypus-Closes: T-002'");
  const Json done = Collect();
  EXPECT_EQ(done["snapshots"], 1);
  EXPECT_THAT(done["kept_unlanded"], SizeIs(2));
  EXPECT_THAT(WorkRefs(), Not(HasSubstr("T-001-T001")));
}

TEST_F(GcTest, SizeLimitsTakeTheOldestWhateverTheirAge) {
  LandOneAndFailOne();
  Sh("cd .platy/logs; truncate -s 700K *; touch -d '1 hour ago' T-002* branch.log");
  Ask({"gc", "--max-log-mb", "1", "--max-events", "3"});
  EXPECT_THAT(ListDir(root() + "/.platy/logs"), ElementsAre("T-001-T001.log"));
  EXPECT_THAT(Tool("list_events")["data"]["events"], SizeIs(3));
  for (const char* age : {"soon", "7", "-1d", ""}) {
    EXPECT_EQ(Platy({"gc", absl::StrCat("--older-than=", age)}).exit_status, 2) << age;
  }
}

TEST_F(GcTest, ARunIsNotDisturbed) {
  AddItems(1);
  Configure("echo working; " + kWriteOwnFile,
            {{"verify", "[ -e T-001.txt ] || exit 0; " + PauseAt("verify")}});
  const Running run = Start({"run"});
  AwaitPause("verify");
  const Json done = Collect({"--drop-unlanded", "--max-log-mb", "0", "--max-events", "0"});
  EXPECT_THAT(ListDir(root() + "/.platy/logs"), Contains("T-001-T001.log"));
  for (const char* kind : {"snapshots", "events", "records", "worker_folders"}) {
    EXPECT_EQ(done[kind], 0) << kind;
  }
  EXPECT_THAT(WorkRefs(), HasSubstr("T-001-T001"));
  Resume("verify");
  EXPECT_EQ(run.Wait().exit_status, 0);
}

TEST_F(GcTest, AGraphCanStillBeReviewedAndLandedAndOthersRowsStay) {
  AddItems(1);
  Configure("touch made");
  Ask({"status"});
  Platy({"stop"});
  const std::string path = root() + "/.platy/platy.db";
  const Row others = {RowKind::kDrain, "a worker", "", /*live=*/false, "draining"};
  Must(Must(OpenSqliteStore(path))->Commit({{others}}));
  Sh("git update-ref refs/platy/remote/origin/main HEAD");
  const Json task = {{"taskId", "lone"}};
  Tool("plato_start_task", {{"taskId", "lone"}, {"workspacePath", root()}, {"prompt", "Make it"}});
  EXPECT_EQ(Tool("wait_run")["data"]["done"], true);
  const Json results = Tool("plato_get_task_graph_results", task);

  EXPECT_EQ(Collect({"--drop-unlanded"})["snapshots"], 1);
  EXPECT_EQ(Tool("plato_get_task_graph_results", task), results);
  EXPECT_EQ(Platy({"tool", "plato_list_task_events", mcp::Dump(task)}).exit_status, 0);
  Write("made", "in the way");
  EXPECT_EQ(Platy({"land", "lone"}).exit_status, 1);
  Ask({"doctor"});
  Sh("rm made");
  EXPECT_EQ(Platy({"land", "lone"}).exit_status, 0);
  Sh("git cat-file -e main:made; git show-ref -q refs/platy/remote/origin/main");
  EXPECT_TRUE(Must(Must(OpenSqliteSnapshot(path))->Get(others.kind, others.key)));
}

}  // namespace
}  // namespace platy
