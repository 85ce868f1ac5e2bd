// A real repository, and a Lander that the test gives its orders.
#ifndef PLATY_TESTS_COORDINATOR_LANDING_LANDER_TEST_H_
#define PLATY_TESTS_COORDINATOR_LANDING_LANDER_TEST_H_

#include "coordinator/landing/lander.h"
#include "tests/support/test_project.h"

namespace platy {

class LanderTest : public testing::Test, protected TestProject {
 protected:
  LanderTest() {
    Sh("mkdir dir; echo a > dir/a; echo b > b; seq 9 > long; git add -A; git commit -qm More");
    Must(project_.layout().CreateStateDir());
    order_.task.set_id("T-001-T001");
    order_.task.set_item_id("T-001");
    order_.task.set_title("Title");
    order_.settings = ParseConfig("run: {verify: make}").run;
    order_.author.set_name("Test");
    order_.author.set_email("test@example.com");
    order_.committer = order_.author;
    order_.landing.set_task_id("T-001-T001");
    order_.landing.set_branch("main");
  }

  // The work is what `script` does to a copy of the branch.
  void MakeWork(const std::string& script) {
    order_.landing.mutable_work()->set_base(Sh("git rev-parse main"));
    order_.landing.mutable_work()->set_commit(
        Sh("git worktree add -q --detach $SCRATCH/w main; (cd $SCRATCH/w; " + script +
           "; git add -Af; git commit -q --allow-empty -m Work -m 'Platypus-Closes: T-999'; git "
           "rev-parse HEAD);"
           "git worktree remove $SCRATCH/w"));
  }

  BuildResult Build() {
    BuildResult result = lander_.Build(order_);
    landing_ = order_.landing;
    landing_.set_candidate(result.candidate);
    landing_.set_parent(result.parent);
    return result;
  }

  MoveResult Move() { return lander_.Move({{landing_}}); }

  MoveResult Land(const std::string& script) {
    MakeWork(script);
    EXPECT_EQ(Build().kind, BuildResult::kBuilt);
    return Move();
  }

  // Everything of the user's that a landing could disturb.
  std::string Situation() {
    return Sh("git status --porcelain --ignored; git diff; git diff --cached; git rev-parse main");
  }

  Project project_{Layout{root()}};
  Lander lander_{project_};
  BuildCandidate order_;
  v1::Landing landing_;
};

}  // namespace platy

#endif  // PLATY_TESTS_COORDINATOR_LANDING_LANDER_TEST_H_
