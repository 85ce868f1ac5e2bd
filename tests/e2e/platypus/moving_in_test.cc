#include <sqlite3.h>

#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

// The columns that are read, of version 10.
constexpr char kOldDatabase[] = R"sql(
  PRAGMA journal_mode = WAL; PRAGMA user_version = 10;
  CREATE TABLE events (id INTEGER PRIMARY KEY, event_type, scope, task_id, summary, payload_json, created_at);
  INSERT INTO events VALUES (1, 'backlog_item_completed', 'backlog', NULL, 'Done', '{"item_id":"T-001"}', '2026-01-02 03:04:05');
  CREATE TABLE tasks (id, source_item_id, title, status, worker, workspace_path, workspace_branch, created_at);
  INSERT INTO tasks VALUES ('T-002-T001', 'T-002', 'Try', 'failed', 'ann', NULL, NULL, '2026-01-03 00:00:00'),
                           ('T-002-T002', 'T-002', 'Try', 'running', 'ann', 'somewhere', 'platy/task/T-002-T002', '2026-01-04 00:00:00'),
                           ('../../evil', 'T-002', 'Try', 'running', 'ann', NULL, NULL, NULL);
  CREATE TABLE worker_assignments (id, task_id, status, bundle_json, changed_files_json);
  INSERT INTO worker_assignments VALUES ('T-002-T002-A001', 'T-002-T002', 'running', '{"goal":"Go","verification_command":["true"]}', NULL);
  CREATE TABLE findings (id, source_item_id, title, status, severity, required INTEGER, summary, evidence_json);
  INSERT INTO findings VALUES ('T-003-F001', 'T-003', 'Leak', 'open', NULL, 1, 'x', '["EVD-001"]');
  CREATE TABLE evidence (id, source_item_id, kind, summary, refs_json, metadata_json, created_at);
  INSERT INTO evidence VALUES ('EVD-001', 'T-001', 'note', 'Seen', '["file:a"]', '{"n":1}', '2026-01-02 03:04:05');
  CREATE TABLE approvals (id, scope, status, title, metadata_json);
  INSERT INTO approvals VALUES ('APR-001', 'planning', 'approved', 'Plan', '{"item_ids":["T-003"]}');
  CREATE TABLE leases (id, scope, target_id, owner, status, expires_at);
  INSERT INTO leases VALUES ('LSE-001', 'task', 'T-003', 'ann', 'active', '2026-01-01 00:00:00');
)sql";

using MovingInTest = PlatypusTest;

TEST_F(MovingInTest, TheOldDatabaseIsImportedOnceAndLeftAsItIs) {
  project_.AddItems(1);
  project_.AddItem("T-002", kHandoff);
  project_.AddItem("T-003", "planning_gate: approved_task_plan");
  Do("write_task_plan", {{"item_id", "T-003"}, {"plan", PlanFor("T-003")}});
  project_.Configure();
  project_.Platy({"stop"});
  project_.Sh(
      "git worktree add -q -b platy/task/T-002-T002 .platy/worktrees/T-002-T002; touch "
      ".platy/worktrees/T-002-T002/old-work");
  sqlite3* database = nullptr;
  sqlite3_open((project_.root() + "/.platy/platypus.sqlite3").c_str(), &database);
  ASSERT_EQ(sqlite3_exec(database, kOldDatabase, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(database);
  const std::string before = project_.Sh("cksum .platy/platypus.*");

  EXPECT_EQ(StateOf("T-001"), "closed");
  EXPECT_EQ(StateOf("T-003"), "direct_ready");
  EXPECT_EQ(Do("list_findings")["findings"][0]["evidence_refs"], Json({"EVD-001"}));
  EXPECT_EQ(Do("record_evidence", {{"kind", "note"}, {"summary", "New"}})["evidence"]["id"],
            "EVD-002");
  EXPECT_THAT(Each(Do("list_tasks")["tasks"], "status"), ElementsAre("failed", "running"));
  const Json turn = {{"assignment_id", "T-002-T002-A001"},
                     {"summary", "Done"},
                     {"findings_reviewed", true},
                     {"integrate_if_ready", true}};
  Do("run_task_verification", turn);
  Do("finish_work", turn);
  EXPECT_THAT(project_.Closed(), ElementsAre("T-002"));

  project_.Platy({"stop"});
  const Json events = Do("events_replay", {{"scope", "backlog"}})["events"];
  EXPECT_THAT(Each(events, "created_at"), ElementsAre("2026-01-02 03:04:05"));
  EXPECT_EQ(project_.Sh("cksum .platy/platypus.*"), before);
}

TEST_F(MovingInTest, ADamagedOneIsNotPassedOver) {
  project_.AddItems(1);
  project_.Write(".platy/platypus.sqlite3", std::string(200, 'x'));
  EXPECT_THAT(Failed("inspect_work_queue"),
              AllOf(HasSubstr("platypus.sqlite3"), HasSubstr("move it aside")));
}

}  // namespace
}  // namespace platy
