// Workers' folders lie outside the checkout, and follow their project.
#include "common/base/worker_home.h"

#include "absl/strings/str_cat.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class WorkerHomeTest : public testing::Test, protected TestProject {
 protected:
  std::string Home(const std::string& folder = "project") {
    return FindWorkerHome({absl::StrCat(DirName(root()), "/", folder)});
  }
  std::string In(const std::string& folder, const std::string& command) {
    return Sh(absl::StrCat("cd ../", folder, "; ", kBinary, " ", command));
  }

  // Its agent has written a draft, and has a commit of its own.
  Running StartDraft() {
    AddItems(1);
    Configure(
        "if [ -e $SCRATCH/draft.here ]; then ls > found; exit; fi; echo precious > draft;"
        "git commit -q --allow-empty -m Mine; " +
        PauseAt("draft"));
    Running run = Start({"run"});
    AwaitPause("draft");
    return run;
  }
  void LeaveDraftInItsSlot() {
    const Running run = StartDraft();
    KillEverything();
    run.Wait();
  }
  void CleanDuringARun() {
    const Running run = StartDraft();
    Sh("git clean -xfdq || git clean -xfdq");
    run.Wait();
    WaitUntil("the worker has gone", [&] { return Processes("worker").empty(); });
  }
};

TEST_F(WorkerHomeTest, NoCopyLiesInTheCheckoutAndACopyOfItGetsItsOwnHome) {
  env()["XDG_STATE_HOME"] = scratch() + "/../state";
  AddItems(2);
  Configure();
  Sh("cp -r . ../twin");
  Ask({"run", "T-001"});
  EXPECT_EQ(Sh("find . -name README.md"), "./README.md");
  EXPECT_THAT(Home(), StartsWith(DirName(root()) + "/state/platy/projects/"));
  Sh("cp -r .git/platy-workers ../twin/.git");
  In("twin", "run");
  EXPECT_THAT(Home("twin"), AllOf(Not(IsEmpty()), Not(Home())));
}

TEST_F(WorkerHomeTest, AMovedProjectKeepsItsWorkAndANewCloneInItsPlaceGetsNone) {
  LeaveDraftInItsSlot();
  Sh("cd ..; mv project moved; git clone -q moved project");
  Ask({"run"});
  EXPECT_THAT(Read("found"), Not(HasSubstr("draft")));
  Ask({"gc", "--older-than", "0s"});
  In("moved", "run");
  EXPECT_EQ(Read("../moved/draft"), "precious\n");
}

TEST_F(WorkerHomeTest, TheHomeOfAProjectThatIsGoneGoesApartFromItsWork) {
  AddItems(1);
  Configure();
  std::vector<std::string> homes;
  for (const char* name : {"empty", "unsaved"}) {
    Sh(absl::StrCat("git clone -q . ../", name));
    In(name, "run");
    In(name, "stop");
    homes.push_back(Home(name));
  }
  Must(WriteFile(homes[1] + "/1/kept/T-001-1/draft", "precious"));
  Ask({"gc"});
  EXPECT_TRUE(Exists(homes[0] + "/1/mirror.git"));

  Sh("rm -rf ../empty ../unsaved");
  EXPECT_THAT(Platy({"doctor"}).out, HasSubstr("empty, which is gone"));
  Platy({"doctor", "--repair"});
  EXPECT_FALSE(Exists(homes[0]));
  Ask({"gc", "--drop-unlanded"});
  EXPECT_THAT(FoldersIn(homes[1] + "/1"), ElementsAre(homes[1] + "/1/kept"));
  EXPECT_TRUE(Exists(homes[1] + "/1/kept/T-001-1/draft"));
  Ask({"gc", "--drop-unlanded", "--older-than", "0s"});
  EXPECT_FALSE(Exists(homes[1]));
}

TEST_F(WorkerHomeTest, FoldersInTheCheckoutAreMovedOutWithTheirWork) {
  LeaveDraftInItsSlot();
  Sh(R"(home=$(cat .git/platy-workers/home); mkdir .platy/workers; mv $home/1 .platy/workers
    rm -r $home .git/platy-workers; cd .platy/workers/1; rm -f */checkout */screening
    echo $PWD/mirror.git/objects > agent-1/work/.git/objects/info/alternates
    mkdir -p kept/T-009-1; echo old > kept/T-009-1/draft)");
  Ask({"run"});
  EXPECT_EQ(Read("draft"), "precious\n");
  EXPECT_THAT(Sh("git log --glob=refs/platy/work --format=%s"), HasSubstr("Mine"));
  EXPECT_TRUE(Exists(Home() + "/1/kept/T-009-1/draft"));
  EXPECT_FALSE(Exists(root() + "/.platy/workers"));
}

TEST_F(WorkerHomeTest, AfterGitCleanTheNextRunGoesOnFromTheSavedWork) {
  CleanDuringARun();
  Ask({"run"});
  EXPECT_EQ(Read("draft"), "precious\n");
}

TEST_F(WorkerHomeTest, AfterGitCleanAnotherItemOfTheSameIdStartsAfresh) {
  CleanDuringARun();
  Sh("sed -i 's/The goal/Another goal/' backlog/items/T-001.md; git commit -qam Other");
  Ask({"run"});
  EXPECT_THAT(Read("found"), AllOf(HasSubstr("README"), Not(HasSubstr("draft"))));
}

}  // namespace
}  // namespace platy
