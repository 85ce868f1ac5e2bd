#include "coordinator/landing/candidate.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

TEST(ReadOnlyTaskTest, NoChangeLandsWithoutAToolThatWritesEvenIfScopeIsOnlyAWarning) {
  const TestProject project;
  const std::string commit_and_tell = "git commit -qam Work --allow-empty; git rev-parse HEAD";
  BuildCandidate order;
  order.task.add_allowed_tools("run_tests");
  v1::Work& work = *order.landing.mutable_work();
  work.set_base(project.Sh("git rev-parse HEAD"));
  const auto repository = Must(git::Repository::Open(project.root()));

  work.set_commit(project.Sh(commit_and_tell));
  EXPECT_EQ(Must(BuildCandidateCommit(*repository, order, /*closes_item=*/true)).kind,
            BuildResult::kUnchanged);
  work.set_commit(project.Sh("echo two > README.md; " + commit_and_tell));
  EXPECT_EQ(Must(BuildCandidateCommit(*repository, order, /*closes_item=*/true)).failure.summary(),
            "its allowed tools do not write, but it changed: README.md");
}

}  // namespace
}  // namespace platy
