// A project's folder is moved while its coordinator lives, and a clone takes its place.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class MovedProjectTest : public testing::Test, protected TestProject {
 protected:
  MovedProjectTest() : TestProject("outer/project") { AddItems(1); }

  // Moves a folder above the project, of which the kernel tells no watcher.
  void MoveAndClone() {
    Sh("cd ../..; mv outer $SCRATCH/moved; git clone -q $SCRATCH/moved/project outer/project");
  }
  std::string TrailersInMoved() {
    return Sh("git -C $SCRATCH/moved/project log --format=%B | grep -c Platypus-Closes || true");
  }
};

TEST_F(MovedProjectTest, CommandsActOnTheFolderThatTheyRunIn) {
  Configure();
  Ask({"status"});
  MoveAndClone();
  Ask({"status"});
  Sh("cd $SCRATCH/moved/project; " + kBinary + " run");
  EXPECT_EQ(TrailersInMoved(), "1");
  EXPECT_THAT(Closed(), IsEmpty());
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
  EXPECT_EQ(TrailersInMoved(), "1");
}

TEST_F(MovedProjectTest, ARunStopsRatherThanLandInTheOtherClone) {
  Configure(kWriteOwnFile + "; " + PauseAt("agent"));
  const Running run = Start({"run"});
  AwaitPause("agent");
  MoveAndClone();
  const Output ended = run.Wait();
  EXPECT_NE(ended.exit_status, 0);
  EXPECT_THAT(ended.err, HasSubstr("was moved or replaced"));
  Resume("agent");
  Sh("cd $SCRATCH/moved/project; " + kBinary + " run");
  EXPECT_EQ(TrailersInMoved(), "1");
  EXPECT_THAT(Closed(), IsEmpty());
}

}  // namespace
}  // namespace platy
