#include "mcp-bridge/session.h"

#include "absl/strings/str_cat.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/backlog.pb.h"
#include "platy/v1/run.pb.h"
#include "tests/support/checks.h"
#include "tests/support/proto_text.h"

namespace platy::mcp {
namespace {

constexpr char kStateless[] =
    R"("_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}})";

std::string Request(const std::string& method, const std::string& params = "", int id = 1) {
  return absl::StrCat(R"({"jsonrpc":"2.0","id":)", id, R"(,"method":")", method, R"(","params":{)",
                      params, "}}");
}

// A session with what it has sent. Its backend waits to be cancelled if asked to wait for a run,
// and finds nothing otherwise.
class Client {
 public:
  explicit Client(const ServerOptions& options = {.toolsets = {"core"}}) {
    session_.emplace(Serve, options, [this](const std::string& text) {
      absl::MutexLock lock(&mutex_);
      sent_.push_back(Must(ParseJson(text)));
    });
  }

  void Send(const std::string& line) { session_->Receive(line); }

  std::vector<Json> Await(size_t count) {
    std::vector<Json> sent;
    WaitUntil("enough was sent", [&] {
      absl::MutexLock lock(&mutex_);
      return (sent = sent_).size() >= count;
    });
    return sent;
  }

  std::vector<Json> Close() {
    session_.reset();
    return Await(0);
  }

 private:
  static absl::Status Serve(const std::string& root, rpc::Message& request, rpc::Message& response,
                            rpc::Cancellation& cancellation) {
    const auto* wait = dynamic_cast<v1::WaitRunRequest*>(&request);
    if (wait == nullptr) return absl::NotFoundError("no " + ProtoText(request) + " in /" + root);
    if (!wait->has_timeout_seconds())
      WaitUntil("it is cancelled", [&] { return cancellation.cancelled(); });
    static_cast<v1::WaitRunResponse&>(response).mutable_outcome()->set_summary(wait->run_id() +
                                                                               " goes on.");
    return absl::OkStatus();
  }

  absl::Mutex mutex_;
  std::vector<Json> sent_;
  std::optional<Session> session_;
};

std::vector<Json> Exchange(const std::vector<std::string>& lines,
                           const ServerOptions& options = {.toolsets = {"core"}}) {
  Client client(options);
  for (const std::string& line : lines) client.Send(line);
  return client.Close();
}

Json Answer(const std::string& line, const ServerOptions& options = {.toolsets = {"core"}}) {
  return Exchange({line}, options).at(0);
}

std::string CallOf(const std::string& tool, const std::string& arguments) {
  return Request("tools/call", absl::StrCat(R"("name":")", tool, R"(","arguments":)", arguments));
}

std::string Cancel(int id) {
  return absl::StrCat(
      R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":)", id, "}}");
}

TEST(SessionTest, SpeaksBothEras) {
  EXPECT_EQ(Answer(Request("initialize",
                           R"("protocolVersion":"2024-11-05")"))["result"]["protocolVersion"],
            "2024-11-05");
  EXPECT_EQ(
      Answer(Request("initialize", R"("protocolVersion":"1999")"))["result"]["protocolVersion"],
      "2025-11-25");
  Json discovered = Answer(Request("server/discover", kStateless))["result"];
  EXPECT_EQ(discovered["supportedVersions"][0], "2026-07-28");
  EXPECT_EQ(discovered["resultType"], "complete");
  EXPECT_TRUE(discovered.contains("ttlMs") && discovered.contains("cacheScope"));
}

TEST(SessionTest, AnswersBadInputWithTheRightError) {
  const std::pair<std::string, int> cases[] = {
      {"{", -32700},
      {std::string(100'000, '['), -32700},
      {"7", -32600},
      {"[]", -32600},
      {R"({"jsonrpc":"2.0","id":{},"method":"ping"})", -32600},
      {Request("nothing"), -32601},
      {Request("tools/call", R"("name":"nothing")"), -32602},
      {Request("server/discover"), -32602},
      {Request("tools/call", R"("name":7)"), -32602},
      {R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":[]})", -32602},
      {Request("prompts/get", R"("name":["platypus-workflow"])"), -32602},
      {Request("resources/read"), -32602},
      {Request("resources/read", R"("uri":"platypus://guidance/none")"), -32002},
      {Request("resources/read", absl::StrCat(R"("uri":"x",)", kStateless)), -32602},
      {Request("subscriptions/listen"), -32601},
      {Request("tools/list", R"("_meta":{"io.modelcontextprotocol/protocolVersion":"2099"})"),
       -32022},
  };
  for (const auto& [line, code] : cases)
    EXPECT_EQ(Answer(line)["error"]["code"], code) << line.substr(0, 80);
}

TEST(SessionTest, AFailedCallIsAnEnvelopeAndBadArgumentsAreAnError) {
  Json failed = Answer(
      Request("tools/call", R"("name":"explain_item","arguments":{"item_id":"X"})"))["result"];
  EXPECT_EQ(failed["isError"], false);
  EXPECT_EQ(failed["structuredContent"]["error_code"], "not_found");
  EXPECT_EQ(failed["content"][0]["text"], Dump(failed["structuredContent"]));
  Json refused = Answer(Request("tools/call", R"("name":"explain_item")"))["result"];
  EXPECT_EQ(refused["isError"], true);
  EXPECT_THAT(Dump(refused),
              AllOf(HasSubstr("item_id is required"), Not(HasSubstr("structuredContent"))));
}

TEST(SessionTest, ASlowCallHoldsNothingUpAndIsSilentOnceCancelled) {
  const std::vector<Json> sent = Exchange({Request("tools/call", R"("name":"wait_run")", 0),
                                           "[" + Request("ping", "", 2) + "]", Cancel(0)});
  ASSERT_THAT(sent, SizeIs(1));
  EXPECT_EQ(sent[0][0]["id"], 2);
}

TEST(SessionTest, ReportsRisingProgressOnlyToACallThatAsks) {
  Client client({.toolsets = {"core"}, .progress_interval = absl::Milliseconds(1)});
  client.Send(Request("tools/call", R"("name":"wait_run")", 1));
  client.Send(
      Request("tools/call",
              R"("name":"wait_run","arguments":{"run_id":"R-7"},"_meta":{"progressToken":0})", 2));
  client.Await(3);
  client.Send(Cancel(1));
  client.Send(Cancel(2));
  Json before = 0;
  for (Json& message : client.Close()) {
    EXPECT_EQ(message["method"], "notifications/progress");
    EXPECT_EQ(message["params"]["progressToken"], 0);
    EXPECT_EQ(message["params"]["message"], "R-7 goes on.");
    EXPECT_GT(message["params"]["progress"], before);
    before = message["params"]["progress"];
  }
}

TEST(SessionTest, ASubscriptionStaysOpenUntilItIsCancelledOrTheServerCloses) {
  const std::string wishes =
      absl::StrCat(R"("notifications":{"toolsListChanged":true},)", kStateless);
  std::vector<Json> sent =
      Exchange({Request("subscriptions/listen", wishes, 4),
                Request("subscriptions/listen", wishes, 5), Cancel(4), Request("ping", "", 6)});
  ASSERT_THAT(sent, SizeIs(4));
  EXPECT_EQ(sent[0]["method"], "notifications/subscriptions/acknowledged");
  EXPECT_EQ(Dump(sent[0]["params"]),
            R"({"_meta":{"io.modelcontextprotocol/subscriptionId":4},"notifications":{}})");
  EXPECT_EQ(sent[2]["id"], 6);
  EXPECT_EQ(sent[3]["id"], 5);
}

TEST(SessionTest, IntroducesItselfByWhatItLists) {
  const std::tuple<std::vector<std::string>, const char*, const char*, size_t> cases[] = {
      {{"core"}, "platy", "start_run", 9},
      {{"platypus", "core"}, "platypus", "spec-driven-development", 9},
      {{"checks"}, "platformos-mcp-supervisor", "must_fix_before_write", 0},
      {{"pios", "planner"}, "platy", "PDDL", 0},
      {{"all"}, "platy", "pios_validate", 9}};
  for (const auto& [toolsets, name, word, prompts] : cases) {
    std::vector<Json> sent = Exchange({Request("initialize"), Request("prompts/list")}, {toolsets});
    EXPECT_EQ(sent[0]["result"]["serverInfo"]["name"], name);
    EXPECT_THAT(sent[0]["result"]["instructions"].get<std::string>(), HasSubstr(word));
    EXPECT_EQ(sent[1]["result"]["prompts"].size(), prompts);
  }
}

TEST(SessionTest, EachGuideIsAResourceAndAPromptAndNeedsNoProject) {
  const ServerOptions options = {.toolsets = {"platypus"}};
  Json resources = Answer(Request("resources/list"), options)["result"]["resources"];
  ASSERT_EQ(resources.size(), 9);
  std::string text;
  for (Json& resource : resources) {
    text = Answer(Request("resources/read", R"("uri":)" + Dump(resource["uri"])),
                  options)["result"]["contents"][0]["text"];
    EXPECT_THAT(text, AllOf(StartsWith("# "), Not(HasSubstr("{{"))));
    EXPECT_EQ(Answer(Request("prompts/get", R"("name":)" + Dump(resource["name"])),
                     options)["result"]["messages"][0]["content"]["text"],
              text);
  }
  EXPECT_EQ(resources[8]["uri"], "platypus://tools/core-schemas");
  EXPECT_THAT(text,
              HasSubstr("select:mcp__platypus__inspect_session,mcp__platypus__inspect_work_queue"));
}

TEST(SessionTest, AResourceTemplatePassesItsPartToItsTool) {
  EXPECT_THAT(Dump(Answer(Request("resources/templates/list"))),
              HasSubstr("platy://items/{item_id}"));
  Json error = Answer(Request("resources/read", R"("uri":"platy://items/a%2Fb%20c%")"))["error"];
  EXPECT_EQ(error["code"], -32002);
  EXPECT_EQ(error["message"], R"(no item_id: "a/b c%" in /)");
}

TEST(SessionTest, CallToolReachesAnyToolAndTeachesItsSchema) {
  EXPECT_EQ(
      Answer(CallOf(
          "call_tool",
          R"({"name":"ping","arguments":"{\"message\":\"hi\"}"})"))["result"]["structuredContent"]
                                                                   ["data"]["echo"],
      "hi");
  EXPECT_EQ(Answer(CallOf("call_tool",
                          R"({"name":"explain_item","arguments":{"item_id":"X"},"root":"there"})"))
                ["result"]["structuredContent"]["error"],
            R"(no item_id: "X" in /there)");
  for (const auto& [arguments, complaint] :
       {std::pair(R"({"name":"explain_item"})", "input_schema"),
        {R"({"name":"pnig"})", "there is no tool"},
        {R"({"name":"call_tool"})", "another tool"},
        {R"({"name":"ping","arguments":3})", "must be an object"}}) {
    Json result = Answer(CallOf("call_tool", arguments))["result"];
    EXPECT_EQ(result["isError"], true);
    EXPECT_THAT(Dump(result), HasSubstr(complaint));
  }
}

TEST(SessionTest, AServerOfNamedToolsOffersNothingElse) {
  const ServerOptions options = {
      .toolsets = {"all"}, .confined = true, .only_tools = {"explain_item"}};
  Json tools = Answer(Request("tools/list"), options)["result"]["tools"];
  ASSERT_EQ(tools.size(), 1);
  EXPECT_FALSE(tools[0]["inputSchema"]["properties"].contains("root"));
  EXPECT_EQ(Answer(CallOf("call_tool", R"({"name":"start_run"})"), options)["error"]["code"],
            -32602);
  EXPECT_EQ(
      Answer(Request("resources/read", R"("uri":"platy://progress")"), options)["error"]["code"],
      -32601);
}

TEST(CodecTest, TakesWhatModelsSend) {
  v1::CreateBacklogItemsRequest request;
  Must(
      FromJson(Must(ParseJson(R"({"preview":"true","detail":"","unknown":1,"request_id":"x","items":
      "[{\"priority\":\"p0\",\"type\":\"User Story\",\"depends_on\":\"A-001\",\"acceptance\":null}]"})")),
               request));
  EXPECT_EQ(
      ProtoText(request),
      R"(items { priority: PRIORITY_P0 type: ITEM_TYPE_FEATURE depends_on: "A-001" } preview: true)");
}

TEST(CodecTest, NamesTheArgumentThatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"items":[{"title":7}]})", "items[0].title must be a string, not 7"},
      {R"({"items":[{},{"priority":"P7"}]})",
       "items[1].priority: \"P7\" is not one of P0, P1, P2, P3, P4"},
      {R"({"items":[{"external_refs":[{"provider":"a","kind":"b","id":"c","ulr":"d"}]}]})",
       "items[0].external_refs[0].ulr is not a known key; did you mean \"url\"?"},
      {R"({"items":{}})", "items must be a list, not {}"},
  };
  for (const auto& [json, message] : cases) {
    v1::CreateBacklogItemsRequest request;
    EXPECT_EQ(FromJson(Must(ParseJson(json)), request).message(), message);
  }
}

}  // namespace
}  // namespace platy::mcp
