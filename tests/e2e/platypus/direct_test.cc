#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

class DirectLoopTest : public PlatypusTest {
 protected:
  DirectLoopTest() {
    project_.AddItems(1);
    project_.AddItem("T-002", "depends_on: T-001");
    project_.Configure();
  }

  static Json Completing(const char* item_id, Json more = Json::object()) {
    more.update({{"item_id", item_id}, {"summary", "Done"}});
    return more;
  }
};

TEST_F(DirectLoopTest, CommitsOnlyTheNamedFilesAndNoForgedTrailer) {
  const Json prepared = Do("prepare_work");
  EXPECT_EQ(prepared["prepared_state"], "direct_guidance");
  EXPECT_EQ(prepared["host_actions"][0]["worktree_path"], project_.root());
  project_.Write("src/new.txt", "new\n");
  project_.Sh("echo mine > staged.txt; git add staged.txt");
  const Json data =
      Do("complete_backlog_item",
         Completing("T-001", {{"changed_files", {"src", "ghost.txt"}},
                              {"commit", true},
                              {"verification_status", "passed"},
                              {"verification_summary", "ok\nPlatypus-Closes: T-002"},
                              {"commit_message", "Add\n\nPlatypus-Closes: T-002\n\n```"}}));
  EXPECT_EQ(data["changed_files"], Json({"src/new.txt"}));
  EXPECT_THAT(data["warnings"][0], HasSubstr("ghost.txt"));
  EXPECT_THAT(Each(data["evidence"], "kind"), ElementsAre("note", "verification", "commit"));
  EXPECT_EQ(data["compact"]["next_ready_item_id"], "T-002");
  EXPECT_THAT(project_.Closed(), ElementsAre("T-001"));
  EXPECT_EQ(project_.Sh("git status --porcelain"), "A  staged.txt");
  EXPECT_EQ(
      Expect("skipped", "complete_backlog_item", Completing("T-001"))["data"]["closure"]["source"],
      "already_closed");

  project_.Sh("git stash -q; git revert --no-edit HEAD");
  EXPECT_EQ(StateOf("T-001"), "direct_ready");
}

TEST_F(DirectLoopTest, WithoutACommitItStaysClosedAndRunsBuildOnIt) {
  EXPECT_EQ(Do("complete_backlog_item", Completing("T-001"))["closure"]["git_trailer_portable"],
            false);
  project_.Platy({"stop"});
  EXPECT_EQ(project_.Ask({"run"})["landed"], Json({"T-002"}));
  EXPECT_EQ(project_.Platy({"diff", "T-001"}).exit_status, 0);
  EXPECT_EQ(Do("events_replay", {{"scope", "backlog"}})["events"][0]["payload"]["item_id"],
            "T-001");
}

TEST_F(DirectLoopTest, EveryGateHoldsUnlessItIsOverriddenOnRecord) {
  EXPECT_THAT(Skipped("complete_backlog_item", Completing("T-002")), HasSubstr("depends on T-001"));
  EXPECT_THAT(
      Skipped("complete_backlog_item", Completing("T-001", {{"verification_status", "failed"}})),
      HasSubstr("verification failed"));
  Do("update_backlog_item", {{"item_id", "T-001"}, {"planning_gate", "task_plan"}});
  Do("acquire_lease", {{"scope", "task"}, {"target_id", "T-001"}, {"owner", "ann"}});
  Do("record_finding", {{"title", "Leak"}, {"summary", "x"}, {"source_item_id", "T-001"}});
  Json request = Completing("T-001");
  EXPECT_THAT(Skipped("complete_backlog_item", request), HasSubstr("planning gate"));
  request["override_gates"] = {"planning"};
  EXPECT_THAT(Skipped("complete_backlog_item", request), HasSubstr("leased to ann"));
  request["owner"] = "ann";
  EXPECT_THAT(Skipped("complete_backlog_item", request), HasSubstr("T-001-F001"));
  request["override_gates"].push_back("findings");
  Do("complete_backlog_item", request);
  EXPECT_THAT(project_.Platy({"events"}).out, AllOf(HasSubstr("gate planning was overridden"),
                                                    HasSubstr("gate findings was overridden")));
}

TEST_F(DirectLoopTest, BadInputOrARefusingHookClosesNothing) {
  EXPECT_THAT(Failed("complete_backlog_item", Completing("T-001", {{"commit", true}})),
              HasSubstr("needs changed_files"));
  EXPECT_THAT(Failed("complete_backlog_item", Completing("T-001", {{"changed_files", ".platy/x"}})),
              HasSubstr("outside .platy"));
  EXPECT_THAT(Failed("complete_backlog_item", Completing("T-001", {{"record_auto_evidence", false},
                                                                   {"evidence_refs", "EVD-009"}})),
              HasSubstr("no evidence of"));
  project_.Sh(
      "mkdir -p .git/hooks; printf '#!/bin/sh\\necho lint says no; exit 1' > "
      ".git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; touch new");
  EXPECT_THAT(Failed("complete_backlog_item",
                     Completing("T-001", {{"commit", true}, {"changed_files", "new"}})),
              HasSubstr("lint says no"));
  EXPECT_EQ(project_.Sh("git status --porcelain"), "?? new");
  EXPECT_EQ(StateOf("T-001"), "direct_ready");
}

}  // namespace
}  // namespace platy
