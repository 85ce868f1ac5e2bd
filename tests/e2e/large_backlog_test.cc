// Backlogs of 10,000 items. `make check-depth` makes the chain 100,000 deep.
#include "absl/strings/numbers.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

std::string IdOf(int number) { return absl::StrFormat("T-%03d", number); }

class LargeBacklogTest : public testing::Test, protected TestProject {
 protected:
  LargeBacklogTest() {
    Write(".gitignore", "/backlog/\n");
    Configure("[ $PLATY_ITEM_ID = T-001 ] && " + kWriteOwnFile, {{"max_attempts", 1}});
  }

  // The envelope of a call with this status, which must fit into a model's context.
  Json Bounded(const char* status, const std::string& tool,
               const Json& arguments = Json::object()) {
    Json envelope = Tool(tool, arguments);
    EXPECT_EQ(envelope["status"], status) << tool << ": " << envelope["summary"];
    EXPECT_LT(mcp::Dump(envelope).size(), 400'000) << tool;
    return envelope["data"];
  }
};

TEST_F(LargeBacklogTest, TheQueueIsBoundedAndPagedWithTrueTotals) {
  constexpr int kItems = 10'000;
  for (int number = 1; number <= kItems; ++number) {
    AddItem(IdOf(number), number % 10 == 0 ? "depends_on: T-001" : "");
  }
  EXPECT_LT(mcp::Dump(Tool("inspect_work_queue")).size(), 30'000);
  EXPECT_LT(mcp::Dump(Tool("inspect_session")).size(), 20'000);
  Json queue = Bounded("completed", "inspect_work_queue", {{"limit", 1'000'000}});
  EXPECT_THAT(queue["items"], SizeIs(200));
  EXPECT_EQ(queue["ready_count"], 9000);
  EXPECT_EQ(queue["inventory"]["total_count"], kItems);
  EXPECT_EQ(queue["inventory"]["dependency_blocked_count"], 1000);
  EXPECT_EQ(Bounded("completed", "inspect_progress")["open_count"], kItems);

  std::vector<std::string> listed;
  for (Json offset = 8500; !offset.is_null();) {
    Json page = Bounded("completed", "inspect_work_queue", {{"limit", 200}, {"offset", offset}});
    EXPECT_EQ(page["total"], 9000);
    for (const Json& item : page["items"]) listed.push_back(item["candidate"]["item_id"]);
    offset = page["next_offset"];
  }
  EXPECT_THAT(std::set<std::string>(listed.begin(), listed.end()), SizeIs(500));
  EXPECT_THAT(listed, SizeIs(500));
  EXPECT_EQ(listed.back(), "T-9999");
}

TEST_F(LargeBacklogTest, ADeepChainGoesThroughEveryCommandAndToolThatWalksIt) {
  int depth = 0;
  if (!absl::SimpleAtoi(GetEnv("PLATY_CHAIN_DEPTH"), &depth)) depth = 10'000;
  const std::string last = IdOf(depth);
  AddItem("T-001");
  for (int number = 2; number <= depth; ++number) {
    AddItem(IdOf(number), "depends_on: " + IdOf(number - 1));
  }
  // The coordinator gets 8 MB of stack for each 100,000 levels, in each of its threads.
  // It is in the foreground, where it does not exit when idle.
  Sh(absl::StrCat("ulimit -s ", 8192 * depth / 100'000, "; '", kBinary,
                  "' coordinator > $SCRATCH/serving 2>&1 &"));
  WaitUntil("it serves", [&] { return Exists(root() + "/.platy/coordinator.sock"); });
  const std::optional<pid_t> coordinator = LockHolder(root() + "/.platy/coordinator.lock");

  EXPECT_EQ(Ask({"why", last})["reason"], "depends on " + IdOf(depth - 1));
  EXPECT_EQ(Ask({"run", last, "--dry-run"})["order"].back(), last + "-T001");
  for (const char* tool : {"inspect_session", "inspect_work_queue", "inspect_queue_status",
                           "inspect_progress", "inspect_status", "list_backlog", "validate_backlog",
                           "inspect_backlog_inventory", "reconcile_project", "doctor_snapshot"}) {
    Bounded("completed", tool);
  }
  Bounded("completed", "inspect_item", {{"item_id", last}});
  Bounded("completed", "prepare_work");
  EXPECT_EQ(Bounded("completed", "inspect_dependency_graph", {{"focus_item_id", last}})["total"],
            depth);
  Bounded("completed", "create_backlog_items",
          {{"items", {{{"title", "One more"}, {"depends_on", last}}}}});
  Bounded("failed", "update_backlog_item", {{"item_id", "T-001"}, {"depends_on", {last}}});
  const Json checked =
      Tool("validate_code", {{"file_path", "backlog/items/T-001.md"},
                             {"content", ItemText("T-001", "depends_on: " + last)}});
  EXPECT_THAT(mcp::Dump(checked), HasSubstr("cycle"));

  Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-001"}));
  EXPECT_THAT(IdsOf(report["failed"]), ElementsAre("T-002"));
  EXPECT_EQ(report["blocked"].size(), depth - 1);
  Bounded("completed", "wait_run");
  Ask({"retry", "T-002"});
  Ask({"cancel", "T-002"});
  Ask({"doctor"});
  Ask({"gc", "--older-than", "0"});

  AddItem("T-002", "depends_on: " + last);
  EXPECT_THAT(Ask({"why", "T-003"})["reason"].get<std::string>(), HasSubstr("cycle"));
  EXPECT_EQ(Ask({"run", "--dry-run"})["blocked"].size(), depth);
  for (const char* tool : {"validate_backlog", "inspect_dependency_graph", "doctor_snapshot"}) {
    Bounded("failed", tool);
  }
  Bounded("completed", "inspect_progress");
  EXPECT_EQ(LockHolder(root() + "/.platy/coordinator.lock"), coordinator) << "it has not crashed";
}

}  // namespace
}  // namespace platy
