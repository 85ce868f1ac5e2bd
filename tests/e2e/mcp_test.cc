#include "absl/strings/str_split.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class McpTest : public testing::Test, protected TestProject {
 protected:
  void RunThroughOfficialClient(const std::string& library) {
    Sh("mkdir -p backlog/items");
    // The agent ends once the client has been told of its progress.
    Configure(PauseAt("progress") + "; " + kWriteOwnFile);
    const Output output = Try({"node", kSourceDir + "/tests/node/mcp_run.js", library, kBinary});
    ASSERT_EQ(output.exit_status, 0) << output.err;
    EXPECT_EQ(Must(mcp::ParseJson(output.out))["landed"], Json({"T-002", "T-001"}));
    EXPECT_THAT(Closed(), ElementsAre("T-002", "T-001"));
    WaitUntil("the worker has gone", [&] { return Processes("worker").empty(); });
  }

  // The result of one request to a server that is started by `command`.
  Json AskServer(const std::vector<std::string>& command, const char* method, const Json& params) {
    const Json request = {{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", params}};
    return Must(mcp::ParseJson(Try(command, mcp::Dump(request)).out))["result"];
  }

  Json InspectSession(std::vector<std::string> flags, const Json& root = nullptr) {
    flags.insert(flags.begin(), {kBinary, "mcp"});
    return AskServer(
        flags, "tools/call",
        {{"name", "inspect_session"}, {"arguments", {{"root", root}}}})["structuredContent"];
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

TEST_F(McpTest, ARootArgumentRoutesToThatProjectUnlessConfined) {
  Sh("ln -s \"$SCRATCH\" out && ln -s . same");
  EXPECT_EQ(InspectSession({}, scratch())["data"]["root"], scratch());
  EXPECT_EQ(InspectSession({"--confine"}, "same/")["data"]["root"], root());
  for (const std::string other : {"out", "..", "missing"})
    EXPECT_EQ(InspectSession({"--confine"}, other)["error_code"], "permission_denied") << other;
  const Json inner = {{"name", "init_project"}, {"arguments", {{"root", scratch()}}}};
  EXPECT_THAT(Platy({"tool", "--confine", "call_tool", mcp::Dump(inner)}).out,
              HasSubstr("confined"));
  EXPECT_THAT(ListDir(scratch()), IsEmpty());
}

TEST_F(McpTest, TheProjectComesFromAFlagThenAVariableThenTheFolder) {
  EXPECT_EQ(InspectSession({})["data"]["root"], root());
  for (const char* variable :
       {"POS_SUPERVISOR_PROJECT_DIR", "PLATFORMOS_PROJECT_DIR", "PLATYPUS_MCP_ROOT"}) {
    env()[variable] = scratch() + "/" + variable;
    Must(MakeDirs(env()[variable]));
    EXPECT_EQ(InspectSession({})["data"]["root"], env()[variable]);
  }
  EXPECT_EQ(InspectSession({"--project=" + scratch()})["data"]["root"], scratch());
}

TEST_F(McpTest, AFlagOrAVariableTurnsImpactOff) {
  Write(
      "platy.yaml",
      R"(checks: [{name: cc, files: ["*.c"], command: [gcc, -fsyntax-only, "{file}"], format: gcc}])");
  const auto impact = [&](const char* flag) {
    const Json call = {{"name", "validate_code"},
                       {"arguments", {{"file_path", "a.c"}, {"content", "int a;\n"}}}};
    const std::string text =
        AskServer({kBinary, "mcp", flag}, "tools/call", call)["content"][0]["text"];
    return Must(mcp::ParseJson(text))["impact"]["status"];
  };
  EXPECT_EQ(impact("--no-impact"), "disabled");
  EXPECT_NE(impact("--tools=checks"), "disabled");
  env()["POS_SUPERVISOR_NO_IMPACT"] = "1";
  EXPECT_EQ(impact("--tools=checks"), "disabled");
}

TEST_F(McpTest, ToolsThatWorkInTheCurrentFolderDoSoUnlessARootIsNamed) {
  env()["PLATY"] = kBinary;
  Sh(R"(mkdir a b; cd a; "$PLATY" tool pios_init; cd ../b; "$PLATY" tool --root .. pios_init)");
  EXPECT_EQ(Sh("find . -name STATUS.md | LC_ALL=C sort"), "./STATUS.md\n./a/STATUS.md");
}

TEST_F(McpTest, UnderTheOldNameItIsThatServer) {
  const std::string platypus = DirName(kBinary) + "/platypus-mcp";
  EXPECT_EQ(AskServer({platypus}, "initialize", Json::object())["serverInfo"]["name"], "platypus");
  EXPECT_THAT(mcp::Dump(AskServer({platypus}, "tools/list", Json::object())),
              HasSubstr(R"("name":"ping")"));
  EXPECT_THAT(Try({platypus, "tool", "--root", root(), "ping"}).out,
              HasSubstr(R"("echo": "pong")"));
  EXPECT_EQ(Try({platypus, "tool", "nothing"}).exit_status, 1);
  EXPECT_EQ(Platy({"tool", "nothing"}).exit_status, 2);
}

TEST_F(McpTest, HintsUseTheNameThatTheHostKnows) {
  AddItem("T-001");
  Configure();
  const Json call = {{"name", "inspect_session"}};
  const std::string core = mcp::Dump(AskServer({kBinary, "mcp"}, "tools/call", call));
  EXPECT_THAT(core, HasSubstr("select:mcp__platy__"));
  EXPECT_THAT(core, testing::Not(testing::ContainsRegex("mcp__platypus|platypus tools")));
  EXPECT_THAT(mcp::Dump(AskServer({kBinary, "mcp", "--tools", "platypus"}, "tools/call", call)),
              HasSubstr("select:mcp__platypus__"));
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
  // Each item gets a uid of its own.
  const auto after_uid = [](const std::string& text) { return text.substr(text.find("title:")); };
  EXPECT_EQ(after_uid(preview["markdown"]), after_uid(Read("backlog/items/PROJ-001.md")));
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
