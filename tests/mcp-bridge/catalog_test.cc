#include "mcp-bridge/catalog.h"

#include <set>

#include "mcp-bridge/calls.h"
#include "mcp-bridge/toolsets.h"
#include "tests/support/test_project.h"

namespace platy::mcp {
namespace {

// Without a backend: these calls need none.
Json Inspect(const char* arguments, const char* listed = "platypus") {
  rpc::Cancellation never;
  return Must(CallTool(nullptr, {.toolsets = {listed}}, "inspect_toolsets",
                       Must(ParseJson(arguments)), never))
      .value;
}

TEST(CatalogTest, TheCoreSetIsSmallAndReachesTheRest) {
  const Json tools = ListTools({.toolsets = {"core"}});
  EXPECT_LE(tools.size(), 20);
  EXPECT_LE(Dump(tools).size(), 16384);
  EXPECT_THAT(Dump(tools),
              AllOf(HasSubstr(R"("name":"call_tool")"), HasSubstr(R"("name":"inspect_toolsets")")));
}

TEST(CatalogTest, SuitsStrictHosts) {
  std::set<std::string> names;
  for (const Json& tool : ListTools({.toolsets = {"all"}})) {
    const std::string name = tool["name"];
    EXPECT_THAT(name, testing::MatchesRegex("[a-z0-9_]{1,50}"));
    EXPECT_TRUE(names.insert(name).second) << name << " is listed twice";
    EXPECT_EQ(tool["inputSchema"]["type"], "object");
    EXPECT_THAT(Dump(tool["inputSchema"]), AllOf(Not(HasSubstr("$ref")), Not(HasSubstr("oneOf")),
                                                 Not(HasSubstr("\"request_id\""))));
    EXPECT_EQ(tool.contains("outputSchema"), HasEnvelope(Must(FindTool(name)))) << name;
  }
}

TEST(CatalogTest, EachToolNamesOnlyKnownSets) {
  for (const rpc::Method* method : ToolMethods())
    EXPECT_THAT(ToolOf(method).toolset(), testing::IsSubsetOf(ToolsetNames())) << method->name();
}

TEST(CatalogTest, TheReferencePageIsCurrent) {
  EXPECT_TRUE(Must(ReadFile(kSourceDir + "/docs/tools.md")) == DescribeToolsAsMarkdown())
      << "docs/tools.md is stale: run `make docs`";
}

TEST(ToolsetsTest, WithoutArgumentsGivesTheWorkflowAndNamesTheOtherSets) {
  Json envelope = Inspect("{}");
  EXPECT_LT(Dump(envelope).size(), 10'240);
  EXPECT_EQ(envelope["data"]["total"], 6);
  EXPECT_EQ(envelope["data"]["returned"], 6);
  EXPECT_EQ(envelope["data"]["other_toolsets"].size(), ToolsetNames().size());
}

TEST(ToolsetsTest, TheWorkflowNamesOnlyToolsThatExist) {
  for (const Toolset& toolset : WorkflowToolsets()) {
    EXPECT_THAT(MembersOf(toolset), Contains(toolset.first_tool));
    for (const std::string& name : MembersOf(toolset)) EXPECT_TRUE(FindTool(name).ok()) << name;
  }
}

TEST(ToolsetsTest, SelectorsUseTheNameThatTheHostKnows) {
  Json toolset = Inspect(R"({"toolset":"Evidence-Findings"})")["data"]["toolsets"][0];
  EXPECT_THAT(
      toolset["claude_selector"].get<std::string>(),
      StartsWith(
          "select:mcp__platypus__record_evidence,mcp__platypus__record_verification_evidence"));
  EXPECT_THAT(toolset["codex_query"].get<std::string>(),
              StartsWith("platypus evidence_findings tools record_evidence "));
  EXPECT_THAT(
      Inspect(R"({"toolset":"startup"})", "all")["data"]["toolsets"][0]["host_neutral_query"]
          .get<std::string>(),
      StartsWith("platy toolset startup inspect_toolsets "));
}

TEST(ToolsetsTest, FindsAToolByWordsAndGivesItsSchema) {
  EXPECT_EQ(Inspect(R"({"query":"Item diff"})")["data"]["tools"][0]["name"], "inspect_item_diff");
  EXPECT_EQ(Inspect(R"({"query":"xyzzy"})")["status"], "skipped");
  EXPECT_EQ(Inspect(R"({"toolset":"checks"})")["data"]["tools"][0]["name"], "validate_code");
  EXPECT_EQ(Inspect(R"({"tools":"retry_item"})")["data"]["tools"][0]["input_schema"]["required"],
            Json({"item_id"}));
  EXPECT_EQ(Inspect(R"({"tools":["retry"]})")["error_code"], "not_found");
  EXPECT_THAT(Inspect(R"({"toolset":"none"})")["error"].get<std::string>(),
              HasSubstr("is not one of startup, "));
}

}  // namespace
}  // namespace platy::mcp
