#include "absl/strings/str_split.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class McpTest : public testing::Test, protected TestProject {
 protected:
  void RunThroughOfficialClient(const std::string& library) {
    Configure();
    const Output output = Try({"node", kSourceDir + "/tests/node/mcp_run.js", library, kBinary});
    ASSERT_EQ(output.exit_status, 0) << output.err;
    EXPECT_EQ(Must(mcp::ParseJson(output.out))["landed"], Json({"T-002", "T-001"}));
    EXPECT_THAT(Closed(), ElementsAre("T-002", "T-001"));
    WaitUntil("the worker has gone", [&] { return Processes("worker").empty(); });
  }

  Json Create(const char* items_json, bool preview = false) {
    return Tool("create_backlog_items",
                {{"items", Must(mcp::ParseJson(items_json))}, {"preview", preview}});
  }
};

TEST_F(McpTest, TheOfficialSdkStartsARunAndSeesItLand) { RunThroughOfficialClient("sdk"); }

TEST_F(McpTest, SoDoesTheOfficialStatelessClient) { RunThroughOfficialClient("client"); }

TEST_F(McpTest, ARunOutlivesItsCallerAndCanBeStopped) {
  AddItems(1);
  Configure("touch draft; " + PauseAt("agent"));
  Tool("start_run");
  AwaitPause("agent");
  EXPECT_THAT(IdsOf(Tool("wait_run", {{"timeout_seconds", 0}})["data"]["pending"]),
              ElementsAre("T-001"));
  Tool("stop_run");
  EXPECT_THAT(FirstReason(Tool("wait_run")["data"]["blocked"]), HasSubstr("its work is saved"));
}

TEST_F(McpTest, StdoutHoldsOnlyJsonRpcAndListingStartsNothing) {
  Configure();
  const std::string list = R"({"jsonrpc":"2.0","id":1,"method":"tools/list"})"
                           "\r\n";
  EXPECT_THAT(Platy({"mcp"}, list).out, HasSubstr("start_run"));
  EXPECT_FALSE(Exists(root() + "/.platy"));

  env()["GRPC_VERBOSITY"] = "debug";
  Write(".platy/platy.db", std::string(5000, 'x'));
  const Output output = Platy(
      {"mcp"},
      std::string(17 << 20, 'x') + "\n\xFF\n" + list +
          R"({"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"inspect_session"}})");
  const std::vector<std::string> lines = absl::StrSplit(output.out, '\n', absl::SkipEmpty());
  for (const std::string& line : lines) EXPECT_EQ(Must(mcp::ParseJson(line))["jsonrpc"], "2.0");
  EXPECT_THAT(lines, ElementsAre(HasSubstr("16 MB"), HasSubstr("-32700"), HasSubstr("start_run"),
                                 HasSubstr("data_loss")));
}

TEST_F(McpTest, ABatchOfItemsIsAllOrNothing) {
  EXPECT_EQ(Tool("inspect_session")["data"]["recommended_tool"], "init_project");
  Tool("init_project");
  for (
      const auto& [items, error] :
      {std::pair(R"([{"title":"A"},{}])", "items[1]: a title or a goal is needed"),
       {R"([{"title":"A"},{"title":"B","epic":"nope"}])", "there is no epic \"nope\""},
       {R"([{"title":"A","depends_on":"X-001"}])", "X-001, which is no item"},
       {R"([{"title":"A","id":"../../X-001"}])", "is not an id"},
       {R"([{"title":"A","client_key":"a","depends_on_keys":"b"},{"title":"B","client_key":"b","depends_on_keys":"a"}])",
        "dependency cycle: a -> b -> a"}}) {
    EXPECT_THAT(Create(items)["error"].get<std::string>(), HasSubstr(error));
  }
  Json preview = Create(R"([{"goal":"Line one\nLine two"}])", true)["data"]["items"][0]["preview"];
  EXPECT_EQ(preview["title"], "Line one");
  EXPECT_THAT(ListDir(root() + "/backlog/items"), IsEmpty());
  Create(R"([{"goal":"Line one\nLine two"}])");
  EXPECT_EQ(Read("backlog/items/PROJ-001.md"), preview["markdown"]);
  EXPECT_EQ(
      Create(R"([{"title":"A","id":"PROJ-999"},{"title":"B"}])")["data"]["items"][1]["item_id"],
      "PROJ-1000");
}

TEST_F(McpTest, TheQueuePagesWithTrueTotalsAndABlockedItemHidesNothing) {
  AddItems(30);
  AddItem("T-001", "execution_path: worker_handoff");
  AddItem("T-002", "depends_on: T-001");
  Configure();
  Json queue = Tool("inspect_work_queue", {{"limit", "2"}, {"offset", 0}})["data"];
  EXPECT_EQ(queue["items"][0]["queue_state"], "planning_blocked");
  EXPECT_EQ(queue["queue_state"], "direct_ready");
  EXPECT_EQ(queue["next_ready_item_id"], "T-003");
  EXPECT_EQ(queue["ready_count"], 28);
  EXPECT_EQ(queue["inventory"]["dependency_blocked_count"], 1);
  EXPECT_EQ(
      Tool("inspect_work_queue", {{"offset", 28}})["data"]["items"][0]["candidate"]["item_id"],
      "T-030");
}

}  // namespace
}  // namespace platy
