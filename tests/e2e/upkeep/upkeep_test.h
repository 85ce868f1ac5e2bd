// A project with some history, for the tests of `platy doctor` and `platy gc`.
#ifndef PLATY_TESTS_E2E_UPKEEP_UPKEEP_TEST_H_
#define PLATY_TESTS_E2E_UPKEEP_UPKEEP_TEST_H_

#include "tests/support/test_project.h"

namespace platy {

class UpkeepTest : public testing::Test, protected TestProject {
 protected:
  // T-001 lands. T-002 fails twice, adding a line to `draft` each time; once $SCRATCH/repaired is
  // there, it succeeds without adding more.
  void LandOneAndFailOne() {
    AddItems(2);
    Configure(
        "echo working; if [ $PLATY_ITEM_ID = T-001 ]; then " + kWriteOwnFile +
            "; elif [ ! -e $SCRATCH/repaired ]; then echo $PLATY_ATTEMPT >> draft; exit 1; fi",
        {{"max_attempts", 2}});
    Ask({"run"}, 1);
  }

  void ExpectTheDraftToLand() {
    Sh("touch $SCRATCH/repaired");
    EXPECT_EQ(Ask({"run", "T-002"})["landed"], Json({"T-002"}));
    EXPECT_EQ(Sh("git show main:draft"), "1\n2");
  }

  // Returns the worktree.
  std::string HandOut(const std::string& id) {
    AddItem(id, "execution_path: worker_handoff\nplanning_gate: none");
    return Tool("prepare_work", {{"item_id", id}})["data"]["host_actions"][0]["worktree_path"];
  }

  // "name: summary" of each check with this status.
  static std::vector<std::string> Checks(const Json& diagnosis, const std::string& status) {
    std::vector<std::string> found;
    for (const Json& check : diagnosis.at("checks")) {
      if (check["status"] != status) continue;
      found.push_back(check.value("name", "") + ": " + check.value("summary", ""));
    }
    return found;
  }

  std::vector<std::string> Failures() { return Checks(Ask({"doctor"}, 1), "fail"); }
  std::vector<std::string> Repair() { return Checks(Ask({"doctor", "--repair"}), "repaired"); }

  std::string WorkRefs() { return Sh("git for-each-ref --format='%(refname)' refs/platy/work"); }
};

}  // namespace platy

#endif  // PLATY_TESTS_E2E_UPKEEP_UPKEEP_TEST_H_
