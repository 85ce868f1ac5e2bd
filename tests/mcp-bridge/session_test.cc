#include "mcp-bridge/session.h"

#include "absl/strings/str_cat.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/backlog.pb.h"
#include "tests/support/checks.h"

namespace platy::mcp {
namespace {

constexpr char kStateless[] =
    R"("_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}})";

std::string Request(const std::string& method, const std::string& params = "", int id = 1) {
  return absl::StrCat(R"({"jsonrpc":"2.0","id":)", id, R"(,"method":")", method, R"(","params":{)",
                      params, "}}");
}

// What a session sends in answer to the lines. Its backend waits to be cancelled if asked to
// wait_run, and finds nothing otherwise.
std::vector<Json> Exchange(const std::vector<std::string>& lines) {
  absl::Mutex mutex;
  std::vector<Json> sent;
  {
    Session session(
        [](const std::string&, rpc::Message& request, rpc::Message&,
           rpc::Cancellation& cancellation) {
          if (request.GetDescriptor()->name() == "WaitRunRequest") {
            WaitUntil("it is cancelled", [&] { return cancellation.cancelled(); });
          }
          return absl::NotFoundError("nothing here");
        },
        {{"core"}},
        [&](const std::string& text) {
          absl::MutexLock lock(&mutex);
          sent.push_back(Must(ParseJson(text)));
        });
    for (const std::string& line : lines) session.Receive(line);
  }
  return sent;
}

Json Answer(const std::string& line) { return Exchange({line}).at(0); }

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
  const std::vector<Json> sent = Exchange(
      {Request("tools/call", R"("name":"wait_run")", 0), "[" + Request("ping", "", 2) + "]",
       R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}})"});
  ASSERT_THAT(sent, SizeIs(1));
  EXPECT_EQ(sent[0][0]["id"], 2);
}

TEST(CatalogTest, SuitsStrictHostsAndSmallContexts) {
  const Json tools = ListTools({"all"});
  EXPECT_LE(tools.size(), 20);
  EXPECT_LE(Dump(tools).size(), 16384);
  EXPECT_THAT(Dump(tools),
              AllOf(Not(HasSubstr("$ref")), Not(HasSubstr("oneOf")), Not(HasSubstr("request_id"))));
  for (const Json& tool : tools) {
    EXPECT_THAT(tool["name"].get<std::string>(), testing::MatchesRegex("[a-z0-9_]{1,50}"));
    EXPECT_EQ(tool["inputSchema"]["type"], "object");
  }
}

TEST(CodecTest, TakesWhatModelsSend) {
  v1::CreateBacklogItemsRequest request;
  Must(
      FromJson(Must(ParseJson(R"({"preview":"true","detail":"","unknown":1,"request_id":"x","items":
      "[{\"priority\":\"p0\",\"type\":\"User Story\",\"depends_on\":\"A-001\",\"acceptance\":null}]"})")),
               request));
  EXPECT_EQ(
      request.ShortDebugString(),
      R"(items { priority: PRIORITY_P0 type: ITEM_TYPE_FEATURE depends_on: "A-001" } preview: true)");
}

TEST(CodecTest, NamesTheArgumentThatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"items":[{"title":7}]})", "items[0].title must be a string, not 7"},
      {R"({"items":[{},{"priority":"P7"}]})", "items[1].priority: \"P7\" is not one of P0, P1, P2"},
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
