#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

using QueueToolsTest = PlatypusTest;

TEST_F(QueueToolsTest, ASessionLeadsFromAnEmptyFolderToWork) {
  EXPECT_EQ(Do("inspect_session")["recommended_tool"], "init_project");
  EXPECT_THAT(Failed("doctor_snapshot"), HasSubstr("platy.yaml is missing"));
  EXPECT_EQ(Expect("skipped", "inspect_work_queue")["data"]["queue_state"], "empty_backlog");
  EXPECT_THAT(Failed("record_evidence", {{"kind", "note"}, {"summary", "x"}}),
              HasSubstr("init_project"));
  EXPECT_FALSE(Exists(project_.root() + "/.platy"));

  Do("init_project");
  Do("create_backlog_item", {{"title", "One"}});
  const Json session = Do("inspect_session", {{"require_task_plan", true}});
  EXPECT_EQ(session["recommended_tool"], "inspect_work_queue");
  EXPECT_EQ(session["minimal_direct_loop"]["item_id"], "PROJ-001");
  EXPECT_EQ(session["schemas_likely_needed_next"][0]["tool_name"], "complete_backlog_item");
  EXPECT_THAT(session["queue"]["policy_warnings"][0], HasSubstr("ignored"));
  EXPECT_EQ(session["doctor"], nullptr);
  EXPECT_EQ(Do("doctor_snapshot")["ok"], true);
  EXPECT_EQ(Do("inspect_status")["runnable_backlog_items"], 1);
  EXPECT_EQ(Expect("completed", "project_status")["action"], "inspect_status");
  EXPECT_EQ(Do("inspect_workflow_config")["execution"]["worker_planning_gate"], "task_plan");
}

TEST_F(QueueToolsTest, ABlockedItemHidesNoReadyOneAndCountsAreWhole) {
  project_.AddItem("T-001", "execution_path: worker_handoff");
  project_.AddItem("T-002", kHandoff);
  project_.AddItem("T-003");
  project_.AddItem("T-004", "depends_on: T-003");
  project_.Configure();
  Json queue = Do("inspect_work_queue", {{"limit", 1}});
  EXPECT_THAT(Each(queue["items"], "queue_state"), ElementsAre("planning_blocked"));
  EXPECT_EQ(queue["queue_state"], "ready");
  EXPECT_EQ(queue["ready_count"], 2);
  EXPECT_EQ(queue["next_offset"], 1);
  EXPECT_EQ(queue["params"]["item_id"], "T-002");

  project_.Write("stray.txt", "");
  queue = Do("inspect_work_queue", {{"offset", 1}});
  EXPECT_THAT(Each(queue["items"], "queue_state"),
              ElementsAre("workspace_blocked", "direct_ready"));
  EXPECT_THAT(Each(queue["items"], "position"), ElementsAre(2, 3));
  const Json status = Do("inspect_queue_status");
  EXPECT_THAT(Each(status["top_ready_items"], "item_id"), ElementsAre("T-003"));
  EXPECT_THAT(Each(status["top_blocked_items"], "item_id"), ElementsAre("T-001", "T-002", "T-004"));
  EXPECT_EQ(status["counts"]["dependency_blocked_count"], 1);
}

TEST_F(QueueToolsTest, InventoryAndGraphFollowClosure) {
  project_.AddItems(1);
  project_.AddItem("T-002", "depends_on: T-001");
  project_.AddItem("T-003", "depends_on: T-002");
  project_.AddItem("T-004");
  Do("complete_backlog_item", {{"item_id", "T-001"}, {"summary", "Done"}});
  const Json inventory = Do("inspect_backlog_inventory");
  EXPECT_THAT(Each(inventory["items"], "item_id"), ElementsAre("T-002", "T-004", "T-003", "T-001"));
  EXPECT_EQ(inventory["items"][3]["has_evidence"], true);
  EXPECT_EQ(inventory["blocked"], 1);
  EXPECT_EQ(Do("inspect_dependency_graph")["topological_order"],
            Json({"T-001", "T-004", "T-002", "T-003"}));
  const Json focused =
      Do("inspect_dependency_graph", {{"focus_item_id", "T-003"}, {"include_closed", false}});
  EXPECT_EQ(focused["edges"], Json({{{"dependency", "T-002"}, {"dependent", "T-003"}}}));
  EXPECT_EQ(focused["total"], 2);
}

TEST_F(QueueToolsTest, AnApprovalHoldsForThePlanThatWasAskedAbout) {
  project_.AddItem("T-001", "planning_gate: approved_task_plan");
  const auto write = [&](const char* summary) {
    Do("write_task_plan",
       {{"item_id", "T-001"}, {"plan", PlanFor("T-001", summary)}, {"overwrite", true}});
  };
  const auto ask = [&] {
    return Json{
        {"approval_id", Do("request_planning_approval", {{"item_ids", "T-001"}})["approval"]["id"]},
        {"decision", "approved"}};
  };
  write("One");
  EXPECT_EQ(StateOf("T-001"), "approval_blocked");
  Json answer = ask();
  write("Two");
  EXPECT_THAT(Skipped("approval_respond", answer), HasSubstr("has changed"));
  answer = ask();
  EXPECT_EQ(Do("approval_respond", answer)["approval"]["metadata"]["approval_kind"], "task_plan");
  EXPECT_THAT(Skipped("approval_respond", answer), HasSubstr("approved already"));
  project_.Platy({"stop"});
  EXPECT_EQ(StateOf("T-001"), "direct_ready");
  write("Three");
  EXPECT_EQ(StateOf("T-001"), "approval_blocked");
  EXPECT_EQ(project_.Platy({"approve", "T-001"}).exit_status, 0);
  EXPECT_EQ(StateOf("T-001"), "direct_ready");
  ask();
  EXPECT_EQ(StateOf("T-001"), "approval_blocked");
  EXPECT_THAT(Each(Do("approval_list")["approvals"], "status"),
              ElementsAre("lapsed", "approved", "approved", "pending"));
  Skipped("approval_list", {{"status", "denied"}});
}

TEST_F(QueueToolsTest, ALeaseKeepsEverybodyElseAway) {
  project_.AddItem("T-001", kHandoff);
  project_.Configure();
  const Json wish = {{"scope", "task"}, {"target_id", "t-001"}, {"owner", "ann"}};
  const Json mine = {{"lease_id", Do("acquire_lease", wish)["lease"]["id"]}, {"owner", "ann"}};
  EXPECT_THAT(Skipped("acquire_lease", wish), HasSubstr("leased to ann"));
  EXPECT_EQ(Do("inspect_item", {{"item_id", "T-001"}})["active_lease_owner"], "ann");
  Skipped("prepare_work");
  EXPECT_THAT(FirstReason(project_.Ask({"run"}, 1)["blocked"]), HasSubstr("leased to ann"));
  Skipped("renew_lease", {{"lease_id", mine["lease_id"]}, {"owner", "bob"}});
  EXPECT_NE(Do("renew_lease", mine)["lease"]["renewed_at"], nullptr);
  Do("release_lease", mine);
  Skipped("release_lease", mine);

  Do("acquire_lease", {{"scope", "project"}, {"target_id", "root"}, {"owner", "bob"}});
  EXPECT_EQ(Expect("skipped", "dispatch_ready_work")["data"]["stopped_reason"], "project_leased");
  Do("renew_lease", {{"lease_id", "LSE-002"}, {"owner", "bob"}, {"ttl_seconds", 0}});
  WaitUntil("it has expired", [&] {
    return project_.Tool("list_leases", {{"status", "expired"}})["status"] == "completed";
  });
  EXPECT_THAT(Each(Do("list_leases")["leases"], "status"), ElementsAre("released"));
  Do("dispatch_ready_work");
}

TEST_F(QueueToolsTest, FindingsAndEvidenceAreListedAndPaged) {
  project_.AddItems(1);
  for (const char* task : {"T-001-T001", "T-001-T002"})
    Do("record_finding",
       {{"title", "Leak"}, {"summary", "x"}, {"source_task_id", task}, {"owner", "ann"}});
  EXPECT_EQ(Do("record_finding",
               {{"title", "Nit"}, {"summary", "x"}, {"required", false}})["finding"]["id"],
            "FIND-F001");
  EXPECT_THAT(Failed("record_finding", {{"title", "x"}, {"summary", "x"}, {"id", "FIND-F001"}}),
              HasSubstr("already"));
  EXPECT_THAT(Failed("validate_findings", {{"source_item_id", "T-001"}}),
              HasSubstr("T-001-F001, T-001-F002"));
  EXPECT_EQ(Do("update_finding_disposition",
               {{"finding_id", "T-001-F001"}, {"status", "resolved"}})["finding"]["owner"],
            "ann");
  Do("validate_findings", {{"source_task_id", "T-001-T001"}});
  EXPECT_THAT(Each(Do("list_findings", {{"limit", 1}})["findings"], "id"),
              ElementsAre("T-001-F001"));

  Do("record_evidence", {{"kind", "note"}, {"summary", "a"}, {"metadata", R"({"n": [1]})"}});
  EXPECT_EQ(Do("record_verification_evidence",
               {{"summary", "b"}, {"source_task_id", "T-001-T009"}})["evidence"]["id"],
            "EVD-002");
  const Json page = Do("list_evidence", {{"limit", 1}});
  EXPECT_EQ(page["evidence"][0]["metadata"], Json({{"n", {1}}}));
  EXPECT_EQ(page["total"], 2);
  EXPECT_THAT(Each(Expect("failed", "reconcile_project")["data"]["gaps"], "kind"),
              UnorderedElementsAre("unresolved_required_finding", "orphaned_task_evidence"));
}

TEST_F(QueueToolsTest, EventsOfARunCanBeFollowedByCursor) {
  project_.AddItems(1);
  project_.Configure();
  project_.Ask({"run"});
  const Json first = Do("events_replay", {{"limit", 2}});
  const Json rest = Do("events_replay", {{"cursor", first["next_cursor"]}});
  EXPECT_EQ(rest["events"][0]["cursor"], "event:3");
  EXPECT_EQ(rest["has_more"], false);
  EXPECT_THAT(Each(Do("events_replay", {{"scope", "project"}})["events"], "event_type"),
              AllOf(Contains("run_started"), Not(Contains("task_landed"))));
  EXPECT_THAT(Each(Do("inspect_task_events", {{"task_id", "T-001-T001"}})["events"], "event_type"),
              Contains("task_landed"));
  EXPECT_EQ(Do("inspect_task", {{"task_id", "T-001-T001"}})["task"]["integrated_commit"],
            project_.Sh("git rev-parse main"));
}

TEST_F(QueueToolsTest, TheStoreProbeRunsEveryCheck) {
  EXPECT_THAT(Each(Do("storage_capability_probe")["checks"], "status"),
              AllOf(SizeIs(5), ::testing::Each("passed")));
}

}  // namespace
}  // namespace platy
