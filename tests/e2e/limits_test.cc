// The limits of docs/limits.md: just within each, and far past it. Far past, the input stands for
// more than the test's time or the machine's memory could take.

#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "common/rpc/client.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/folder_index.h"
#include "coordinator/backlog/item_file.h"
#include "platy/v1/inspect.pb.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class LimitsTest : public testing::Test, protected TestProject {
 protected:
  // The most memory that the project's coordinator has had, in MB.
  int CoordinatorPeak() {
    const pid_t pid = LockHolder(root() + "/.platy/coordinator.lock").value();
    return std::stoi(Sh(absl::StrCat("awk '/VmHWM/ { print $2 }' /proc/", pid, "/status"))) >> 10;
  }
};

std::string Repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

Strings ProblemsWith(const std::string& yaml) {
  return ParseItem("A-001.md", ItemText("A-001", yaml)).problems();
}

// Each level stands for ten of the one before.
std::string Aliases(const std::string& first, int levels) {
  std::string yaml = "x0: &x0 " + first;
  for (int level = 1; level <= levels; ++level) {
    absl::StrAppend(&yaml, "\nx", level, ": &x", level, " [",
                    Repeat(absl::StrCat("*x", level - 1, ","), 10), "]");
  }
  return yaml;
}

TEST(YamlLimitsTest, NestingAliasesAndSize) {
  const auto nested = [](int depth) { return "x: " + Repeat("[", depth) + Repeat("]", depth); };
  EXPECT_THAT(ProblemsWith(nested(63)), IsEmpty());
  EXPECT_THAT(ProblemsWith(Aliases("a", 5)), IsEmpty());
  std::string keys, deep_aliases = "x0: &x0 a";
  for (int i = 1; i <= 10'000; ++i) absl::StrAppend(&keys, "key_", i, ": 1\n");
  for (int i = 1; i < 70; ++i)
    absl::StrAppendFormat(&deep_aliases, "\nx%d: &x%d [*x%d]", i, i, i - 1);
  const std::pair<std::string, const char*> cases[] = {
      {nested(64), ":8: the YAML is nested too deeply; the limit is 64 levels"},
      {deep_aliases, ":72: the YAML is nested too deeply"},
      {nested(500'000), ":8: the YAML holds more than 200000 values"},
      {"x: " + Repeat("[[[[\n", 200'000), ":50008: the YAML holds more than 200000 values"},
      {Aliases("a", 30), ":14: the YAML holds more than 200000 values"},
      {Aliases(std::string(20'000, 'a'), 3), ":11: the YAML's aliases stand for more than 16 MB"},
      {"x: &x [*x]", ":8: an alias stands inside its own value"},
      {keys, "more than 10000 keys"},
      {"x: &x " + std::string(20'000, 'a') + "\ndepends_on: [" + Repeat("*x,", 60) + "]",
       ":9: depends_on holds more than 1 MB"},
      {"owned_surfaces: [a/" + Repeat("**/", 2000) + "]", "a path of more than 4096 bytes"},
  };
  for (const auto& [yaml, problem] : cases) {
    EXPECT_THAT(ProblemsWith(yaml), Contains(HasSubstr(problem)));
  }
  EXPECT_THAT(ParseConfig(", workers").problems, ElementsAre(HasSubstr("a stray \",\"")));
}

TEST_F(LimitsTest, AHugeOrEndlessFileIsRefusedUnread) {
  AddItems(1);
  Configure();
  Ask({"status"});
  const int peak = CoordinatorPeak();
  const std::string item = ItemText("T-002");
  Write("backlog/items/T-002.md", item + std::string(kMaxProjectFileBytes - item.size(), 'x'));
  Sh("cd backlog; mkdir plans epics; mkfifo items/T-004.md;"
     "truncate -s 100G items/T-003.md plans/T-001.yaml epics/general.md");
  EXPECT_EQ(Ask({"why", "T-002"})["state"], "ready");
  for (const char* id : {"T-001", "T-003"}) {
    EXPECT_THAT(Platy({"why", id}).out, HasSubstr("is larger than the limit of 1024 kB"));
  }
  EXPECT_THAT(Platy({"why", "T-004"}).out, HasSubstr("is not a regular file"));
  Sh("truncate -s 100G platy.yaml");
  EXPECT_THAT(Platy({"run", "--dry-run"}).err, HasSubstr("platy.yaml is larger than the limit"));
  EXPECT_LT(CoordinatorPeak() - peak, 100);
}

TEST_F(LimitsTest, AFolderPastItsLimitsIsNotReadUntilItIsWithinThem) {
  AddItems(3);
  FolderIndex index(Layout{root()}, "backlog/items", FolderIndex::Kind::kItems,
                    {.files = 3, .bytes = 1 << 20});
  const auto refusal = [&] {
    index.Refresh();
    EXPECT_THAT(index.files(), SizeIs(index.refusal().empty() ? 3 : 0));
    return index.refusal();
  };
  EXPECT_EQ(refusal(), "");
  Sh("mv backlog/items/T-003.md backlog/items/T-009.md");
  EXPECT_EQ(refusal(), "");
  AddItem("T-004");
  EXPECT_THAT(refusal(), StartsWith("backlog/items holds more than the limit of 3 files"));
  Sh("cd backlog/items; rm T-004.md; truncate -s 1M T-001.md");
  EXPECT_THAT(refusal(), HasSubstr("the limit of 1 MB"));
  AddItem("T-001");
  EXPECT_EQ(refusal(), "");
}

TEST_F(LimitsTest, AnMcpServerRefusesEachMessageThatIsTooMuchAndGoesOn) {
  const auto ping = [](const std::string& value) {
    return R"({"jsonrpc":"2.0","id":1,"method":"ping","params":)" + value + "}\n";
  };
  const auto nested = [](int depth) { return Repeat("[", depth) + Repeat("]", depth); };
  std::string keys;
  for (int i = 0; i < 10'001; ++i) absl::StrAppend(&keys, i == 0 ? "{\"" : ",\"", i, "\":0");
  const std::pair<std::string, const char*> cases[] = {
      {ping(nested(63)), "result"},
      {ping(nested(64)), "nested deeper than 64"},
      {ping(nested(2'000'000)), "nested deeper than 64"},
      {ping(keys + "}"), "more than 10000 keys"},
      {ping("[" + Repeat("{},", 50'000) + "0]"), "result"},
      {ping("[" + Repeat("0,", 1'000'000) + "0]"), "more than 1000000 values"},
      {"[" + Repeat("0,", 1000) + "0]\n", "a batch may hold 1000 messages"},
      {ping("\"" + std::string(16 << 20, 'x') + "\""), "the limit of 16 MB"},
      {ping("{}"), "result"},
  };
  std::string input;
  for (const auto& [line, answer] : cases) input += line;
  const std::vector<std::string> answers =
      absl::StrSplit(Platy({"mcp"}, input).out, '\n', absl::SkipEmpty());
  ASSERT_THAT(answers, SizeIs(std::size(cases)));
  for (size_t i = 0; i < answers.size(); ++i) EXPECT_THAT(answers[i], HasSubstr(cases[i].second));
}

TEST(AgentEventLimitsTest, ALongListIsReadAndOneOfTooManyValuesIsNoEvent) {
  EXPECT_THAT(
      JsonValue::ParseObject("{\"a\":[" + Repeat("{},", 50'000) + "0]}").value()["a"].items(),
      SizeIs(50'001));
  EXPECT_FALSE(JsonValue::ParseObject("{\"a\":[" + Repeat("0,", 1'000'000) + "0]}"));
}

TEST_F(LimitsTest, AnOversizedCallIsRefusedAndTheCoordinatorGoesOn) {
  AddItems(1);
  Ask({"status"});
  const rpc::Client client(root() + "/.platy/coordinator.sock");
  v1::ExplainItemRequest request;
  v1::ExplainItemResponse response;
  request.mutable_item_id()->assign(rpc::kMaxMessageBytes, 'x');
  EXPECT_TRUE(absl::IsResourceExhausted(client.Call(request, response)));
  request.set_item_id("T-001");
  Must(client.Call(request, response));

  const Json batch = {{"items", std::vector<Json>(1001, {{"title", "One of many"}})}};
  EXPECT_THAT(mcp::Dump(Tool("create_backlog_items", batch)), HasSubstr("1000"));
  EXPECT_THAT(ListDir(root() + "/backlog/items"), SizeIs(1));
}

TEST_F(LimitsTest, OfABurstOfOutputTheEndIsKeptAndTheRestIsCounted) {
  AddItems(1);
  Configure("head -c 30000000 /dev/zero | tr '\\0' x; echo; echo the end; " + kWriteOwnFile);
  Ask({"run"});
  const std::string log = Platy({"logs", "T-001"}).out;
  EXPECT_LT(log.size(), 9 << 20);
  EXPECT_NE(log.find("bytes came too fast to keep]"), log.npos);
  EXPECT_NE(log.find("\nthe end\n"), log.npos);
}

}  // namespace
}  // namespace platy
