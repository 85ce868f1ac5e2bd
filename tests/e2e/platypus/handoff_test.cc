#include <csignal>

#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

const Json kTask = {{"task_id", "T-001-T001"}};

Json With(Json base, const Json& more) {
  base.update(more);
  return base;
}

class HandoffTest : public PlatypusTest {
 protected:
  void SetUpItem(const Json& run = Json::object(), const std::string& extra = "",
                 const std::string& agent = kWriteOwnFile) {
    project_.AddItem("T-001", kHandoff + extra);
    project_.Configure(agent, run);
  }

  // Returns the arguments that name the assignment.
  Json Prepare(const Json& arguments = Json::object()) {
    const Json action = Do("prepare_work", arguments)["host_actions"][0];
    worktree_ = action["worktree_path"];
    return {{"assignment_id", action["assignment_id"]}};
  }

  void Work(const std::string& script) { project_.Sh("cd '" + worktree_ + "'; " + script); }

  static Json Landing(const Json& turn) {
    return With(turn, {{"summary", "Done"},
                       {"verification_status", "passed"},
                       {"findings_reviewed", true},
                       {"integrate_if_ready", true}});
  }

  std::string worktree_;
};

TEST_F(HandoffTest, GoesStepByStepFromTheQueueToTheBranch) {
  SetUpItem({{"verify", "test -e new.txt && touch $SCRATCH/verified-$(git rev-parse HEAD)"}});
  Skipped("claim_next_task");
  EXPECT_EQ(Do("dispatch_next_work")["task"]["status"], "queued");
  EXPECT_EQ(Do("inspect_work_queue")["recommended_tool"], "prepare_worker_handoff");
  EXPECT_EQ(Do("claim_next_task", {{"worker", "ann"}})["task"]["claimed_by"], "runner");
  Skipped("generate_task_bundle", kTask);
  EXPECT_THAT(Failed("worktree_create", With(kTask, {{"base_ref", "--all"}})),
              HasSubstr("base_ref"));
  worktree_ = Do("worktree_create", kTask)["path"];
  EXPECT_EQ(Expect("skipped", "worktree_create", kTask)["data"]["branch"], "platy/task/T-001-T001");
  EXPECT_EQ(Do("worktree_status", kTask)["base_ref"], project_.Sh("git rev-parse main"));
  EXPECT_THAT(Do("generate_task_bundle", kTask)["bundle"]["brief"],
              HasSubstr("## Verification\n\n- test -e new.txt"));
  EXPECT_EQ(Do("prepare_worker_assignment", kTask)["assignment"]["id"], "T-001-T001-A001");
  Skipped("prepare_worker_handoff", kTask);
  EXPECT_EQ(Do("start_worker_execution", kTask)["assignment"]["status"], "running");
  Failed("start_worker_task", kTask);

  EXPECT_EQ(Do("send_worker_guidance", With(kTask, {{"message", "Keep it small"}}))["delivered"],
            false);
  const Json progress =
      With(kTask, {{"event_type", "step:1"}, {"summary", "Half"}, {"payload", {{"n", 1}}}});
  EXPECT_EQ(Do("record_worker_event", progress)["guidance"], Json({"Keep it small"}));
  EXPECT_EQ(Do("record_worker_progress", progress)["guidance"], Json::array());
  Work(
      "echo a > committed.txt; git add -A; git commit -qm 'x' -m 'Platypus-Closes: T-777'; echo "
      "new > new.txt");
  const Json changes = Do("worktree_diff", kTask);
  EXPECT_THAT(Each(changes["files"], "status"), ElementsAre("A", "??"));
  EXPECT_THAT(changes["diff"], HasSubstr("+new"));
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("not completed"));
  EXPECT_EQ(Do("complete_worker_execution",
               With(kTask,
                    {{"status", "completed"}, {"summary", "Done"}}))["assignment"]["changed_files"],
            Json({"committed.txt", "new.txt"}));
  EXPECT_EQ(StateOf("T-001"), "completed_pending_integration");
  EXPECT_THAT(Each(Expect("failed", "reconcile_project")["data"]["gaps"], "kind"),
              Contains("missing_integration_evidence"));
  EXPECT_EQ(Do("inspect_integration_gates", kTask)["ok"], true);

  const std::string commit = Do("integrate_worker_result", kTask)["commit"];
  EXPECT_EQ(commit, project_.Sh("git rev-parse main"));
  EXPECT_TRUE(Exists(project_.scratch() + "/verified-" + commit));
  EXPECT_THAT(project_.Closed(), ElementsAre("T-001"));
  Do("reconcile_project");
  Do("worktree_cleanup", kTask);
  EXPECT_EQ(project_.Sh("git branch --format '%(refname:short)'; git worktree list | wc -l; git "
                        "status --porcelain"),
            "main\n1");
  EXPECT_EQ(Do("inspect_worker_assignment",
               {{"assignment_id", "T-001-T001-A001"}})["assignment"]["worker"],
            "ann");
  EXPECT_THAT(Each(Do("list_tasks")["tasks"], "integrated_commit"), ElementsAre(commit));
}

TEST_F(HandoffTest, EachStrategyLandsWithItsTrailers) {
  for (const char* id : {"T-001", "T-002", "T-003", "T-004"}) project_.AddItem(id, kHandoff);
  project_.Configure();
  EXPECT_EQ(Do("dispatch_ready_work", {{"dry_run", true}})["selected"], 4);
  const Json items = Do("dispatch_ready_work", {{"auto_start", true}})["items"];
  const char* strategies[] = {"merge_commit", "fast_forward", "squash", "apply_changed_files"};
  for (int i = 0; i < 4; ++i) {
    worktree_ = items[i]["assignment"]["worktree_path"];
    Work(absl::StrCat("touch ", strategies[i]));
    const Json data = Do("finish_work", Landing({{"assignment_id", items[i]["assignment"]["id"]},
                                                 {"integration_strategy", strategies[i]},
                                                 {"cleanup_after", true}}));
    EXPECT_EQ(data["host_action"]["kind"], "done");
    EXPECT_EQ(data["integration"]["cleaned_up"], true);
    EXPECT_EQ(project_.Sh("git log -1 --format=%P | wc -w"), i == 0 ? "2" : "1");
  }
  // A merge has the trailers, and so has the commit that it merges.
  EXPECT_THAT(project_.Closed(), ElementsAre("T-001", "T-001", "T-002", "T-003", "T-004"));
  EXPECT_THAT(project_.Sh("git log -1; ls"),
              AllOf(HasSubstr("Platypus-Integration-Strategy"), HasSubstr("merge_commit\n")));
}

TEST_F(HandoffTest, WorkOnAnItemThatWasRewrittenLandsOnlyOnceItsHostWasTold) {
  SetUpItem({{"verify", "[ ! -e $SCRATCH/slow ] || { " + PauseAt("verifier") + "; }"}});
  const auto rewrite = [&](const std::string& text) {
    project_.Sh("echo '" + text + "' >> backlog/items/T-001.md; git commit -qam Rewrite");
  };
  const Json turn = Prepare();
  Work("touch made");
  Do("finish_work", With(Landing(turn), {{"integrate_if_ready", false}}));
  rewrite("Also make it blue.");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("T-001 was rewritten"));

  project_.Sh("touch $SCRATCH/slow");
  const Running landing = project_.Start({"tool", "integrate_worker_result", kTask.dump()});
  project_.AwaitPause("verifier");
  rewrite("No, red.");
  project_.Resume("verifier");
  EXPECT_THAT(landing.Wait().out, HasSubstr("its item has changed"));
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("T-001 was rewritten"));
  EXPECT_THAT(project_.Closed(), IsEmpty());
  Do("integrate_worker_result", kTask);
  EXPECT_THAT(project_.Closed(), ElementsAre("T-001"));
}

TEST_F(HandoffTest, ClaimsAreCheckedAgainstGitAndRunVerify) {
  SetUpItem({{"verify", "! grep bad src/a"}}, "owned_surfaces: [src]");
  const Json turn = Prepare();
  Work("mkdir src; echo bad > src/a; touch elsewhere");
  EXPECT_THAT(Failed("finish_work", With(Landing(turn), {{"changed_files", "src/a"}})),
              HasSubstr("elsewhere"));
  Work("rm elsewhere");
  EXPECT_THAT(Failed("finish_work", Landing(turn)),
              AllOf(HasSubstr("did not land"), HasSubstr("bad")));
  EXPECT_THAT(project_.Closed(), IsEmpty());
  Work("echo good > src/a");
  Do("finish_work", Landing(turn));
  EXPECT_EQ(project_.Read("src/a"), "good\n");
}

TEST_F(HandoffTest, AConflictGoesBackToTheWorktree) {
  SetUpItem();
  const Json turn = Prepare();
  Work("echo theirs > same.txt");
  project_.Sh("echo ours > same.txt; echo more > more.txt; git add -A; git commit -qm ours");
  EXPECT_THAT(
      Failed("finish_work", With(Landing(turn), {{"integration_strategy", "apply_changed_files"}})),
      HasSubstr("same.txt"));
  Work("git merge main || true");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("unresolved conflicts"));
  Work("echo both > same.txt; git add same.txt");
  EXPECT_EQ(Do("finish_work", Landing(turn))["assignment"]["changed_files"], Json({"same.txt"}));
  EXPECT_EQ(project_.Read("same.txt"), "both\n");
}

TEST_F(HandoffTest, AFailedVerificationMeetsNoGateWhateverIsClaimed) {
  SetUpItem();
  const Json turn = Prepare({{"verification_command", {"grep 'very good' a; touch shell"}}});
  Work("echo bad > a");
  EXPECT_EQ(Do("run_task_verification", turn)["status"], "failed");
  EXPECT_FALSE(Exists(worktree_ + "/shell"));
  EXPECT_EQ(Do("finish_work", Landing(turn))["host_action"]["kind"], "verify_or_record_risk");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("verification failed"));
  Do("integrate_worker_result", With(kTask, {{"allow_unverified", true}}));
  EXPECT_THAT(project_.Platy({"events"}).out, HasSubstr("gate verification was overridden"));
}

TEST_F(HandoffTest, AVerificationHoldsOnlyForTheFilesThatItSaw) {
  SetUpItem();
  project_.Sh(
      "sed -i '1s/{/{\"workflow\": {\"integration\": {\"require_verification_evidence\": true}},/' "
      "platy.yaml; git commit -qam strict");
  const Json turn = Prepare({{"verification_command", {"test", "-e", "a"}}});
  Work("touch a");
  EXPECT_EQ(Do("run_task_verification", turn)["exit_code"], 0);
  const Json finish =
      With(turn, {{"summary", "Done"}, {"findings", {{{"title", "Leak"}, {"summary", "x"}}}}});
  EXPECT_EQ(Do("finish_work", finish)["host_action"]["kind"], "resolve_findings");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("T-001-F001"));
  Do("update_finding_disposition", {{"finding_id", "T-001-F001"}, {"status", "deferred"}});
  EXPECT_EQ(Do("finish_work", finish)["host_action"]["kind"], "integrate_result");
  Work("touch b");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("as they are now"));
  Do("record_verification_evidence", {{"summary", "Ran it"}, {"source_task_id", "T-001-T001"}});
  project_.Write("mine.txt", "");
  EXPECT_THAT(Skipped("integrate_worker_result", kTask), HasSubstr("mine.txt"));
  project_.Sh("rm mine.txt");
  Do("integrate_worker_result", kTask);
}

TEST_F(HandoffTest, AVerificationThatHangsIsEndedWithAllItStarted) {
  SetUpItem();
  const Json turn = Prepare({{"verification_command", {"sh -c 'setsid sleep 600 & sleep 600'"}}});
  EXPECT_EQ(Do("run_task_verification", With(turn, {{"timeout_seconds", 1}}))["status"],
            "timed_out");
  EXPECT_THAT(project_.Processes("600"), IsEmpty());
}

TEST_F(HandoffTest, APlanIsHandedOutInOrderAndOnlyItsLastTaskCloses) {
  project_.AddItem("T-001", "execution_path: worker_handoff");
  project_.AddItem("T-002", kHandoff + "owned_surfaces: [src/one]");
  project_.Configure();
  EXPECT_EQ(
      Expect("failed", "dispatch_ready_work", {{"item_id", "T-001"}})["data"]["stopped_reason"],
      "policy_blocked");
  Do("write_task_plan", {{"item_id", "T-001"}, {"plan", PlanFor("T-001")}});
  Json turn = Prepare({{"auto_commit_artifacts", true}});
  EXPECT_EQ(project_.Sh("git status --porcelain"), "");
  EXPECT_THAT(Skipped("prepare_work", {{"item_id", "T-002"}}), HasSubstr("overlap"));
  Work("mkdir src; touch src/one");
  EXPECT_EQ(Do("run_task_verification", turn)["status"], "passed");
  Do("finish_work", Landing(turn));
  EXPECT_THAT(project_.Closed(), IsEmpty());
  turn = Prepare();
  EXPECT_EQ(turn["assignment_id"], "T-001-T002-A001");
  Work("cp src/one src/two");
  Do("finish_work", Landing(turn));
  EXPECT_THAT(project_.Closed(), ElementsAre("T-001"));
}

TEST_F(HandoffTest, AnAssignmentIsItsOwnFence) {
  SetUpItem();
  const Json first = Prepare();
  Work("touch draft");
  project_.Platy({"stop"});
  EXPECT_THAT(FirstReason(project_.Ask({"run"}, 1)["blocked"]), HasSubstr("handed out"));
  Skipped("complete_backlog_item", {{"item_id", "T-001"}, {"summary", "Done"}});
  EXPECT_EQ(project_.Platy({"cancel", "T-001"}).exit_status, 0);
  EXPECT_THAT(Skipped("finish_work", Landing(first)), HasSubstr("cancelled"));

  const Json second = Prepare();
  EXPECT_THAT(Skipped("finish_work", Landing(first)), HasSubstr("not the current assignment"));
  EXPECT_THAT(Failed("finish_work", Landing(kTask)), HasSubstr("assigned again"));
  EXPECT_EQ(Do("finish_work",
               With(second, {{"summary", "Stuck"}, {"status", "failed"}}))["host_action"]["kind"],
            "inspect_or_recover");
  project_.Ask({"run"});
  EXPECT_EQ(project_.Sh("ls draft T-001.txt"), "T-001.txt\ndraft");
}

TEST_F(HandoffTest, NoChangeIsNoDeadEnd) {
  SetUpItem();
  Skipped("finish_work", {{"summary", "Done"}, {"item_id", "T-001"}});
  EXPECT_EQ(Do("finish_work", Landing(Prepare()))["integration"], nullptr);
  EXPECT_EQ(StateOf("T-001"), "ready");
}

TEST_F(HandoffTest, CleaningUpKeepsEditsUntrackedFilesAndDetachedCommits) {
  SetUpItem();
  Prepare();
  Work(
      "git checkout -q --detach; echo 1 > detached; git add -A; git commit -qm kept; echo 2 >> "
      "detached; echo 3 > untracked");
  Skipped("worktree_cleanup", kTask);
  const std::string ref = Do("worktree_cleanup", With(kTask, {{"force", true}}))["saved_ref"];
  EXPECT_FALSE(Exists(worktree_));
  EXPECT_EQ(project_.Sh(absl::StrCat("git show ", ref, ":detached ", ref,
                                     ":untracked; git log -1 --format=%s ", ref, "^")),
            "1\n2\n3\nkept");
  EXPECT_EQ(StateOf("T-001"), "ready");
}

TEST_F(HandoffTest, AWorkerAgentStartedByHandTakesTheAssignmentOver) {
  SetUpItem({{"verify", "test -e brief"}}, "", "cat > brief; echo working hard");
  const Json turn = Prepare();
  const Output output = project_.Try({"env", "-C", worktree_, kBinary, "worker-agent"});
  EXPECT_EQ(output.exit_status, 0) << output.err;
  const Json assignment = Do("inspect_worker_assignment", turn)["assignment"];
  EXPECT_EQ(assignment["status"], "completed");
  EXPECT_EQ(assignment["verification_status"], "passed");
  EXPECT_THAT(project_.Try({"env", "-C", worktree_, kBinary, "logs", "T-001"}).out,
              HasSubstr("working hard"));
  Do("integrate_worker_result", kTask);
  EXPECT_THAT(project_.Read("brief"), HasSubstr("## Goal"));
}

TEST_F(HandoffTest, TheDeathOfAnAttachedWorkerAgentEndsItsAgentAndFailsTheAssignment) {
  SetUpItem({{"lease", "1s"}}, "", "touch draft; " + PauseAt("agent"));
  const Json turn = Prepare();
  const Running agent = project_.Start({"--root", worktree_, "worker-agent"});
  project_.AwaitPause("agent");
  EXPECT_THAT(project_.Platy({"--root", worktree_, "worker-agent"}).err, HasSubstr("is running"));
  kill(agent.pid(), SIGKILL);
  WaitUntil("its agent has ended", [&] { return project_.Processes("agent.go").empty(); });
  WaitUntil("the lease has expired", [&] { return StateOf("T-001") == "ready"; });
  EXPECT_EQ(Do("inspect_worker_assignment", turn)["assignment"]["status"], "failed");
  Prepare();
  EXPECT_TRUE(Exists(worktree_ + "/draft"));
}

}  // namespace
}  // namespace platy
