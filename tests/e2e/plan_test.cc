// `platy plan`, with scripted agents.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

Json Item(const std::string& key, const std::vector<std::string>& after = {}) {
  return {{"client_key", key},
          {"title", "Build the " + key},
          {"owned_surfaces", {"src/" + key}},
          {"acceptance", {"It works"}},
          {"depends_on_keys", after}};
}

class PlanTest : public testing::Test, protected TestProject {
 protected:
  // An agent that keeps each brief, and gives these drafts in turn.
  std::string Drafting(const std::vector<std::vector<Json>>& drafts) {
    for (size_t i = 0; i < drafts.size(); ++i)
      Must(WriteFile(absl::StrCat(scratch(), "/draft", i + 1), mcp::Dump({{"items", drafts[i]}})));
    return R"(echo >> "$SCRATCH/rounds"; n=$(wc -l < "$SCRATCH/rounds"); )"
           R"(cp "$SCRATCH/draft$n" platy-plan.json)";
  }
  static constexpr char kKeepBrief[] = R"(; cat > "$SCRATCH/brief$n")";

  void ExpectNothingLeft() {
    EXPECT_EQ(Sh("git status --porcelain; git branch --format='%(refname:short)'"), "main");
    EXPECT_EQ(Sh("git for-each-ref refs/platy/work"), "");
  }
};

TEST_F(PlanTest, WritesItemsUncommittedShowsTheirOrderAndRunsNothing) {
  AddItems(1);
  Json last = Item("page", {"api"});
  last["depends_on"] = {"T-001"};
  last["goal"] = std::string(20'000, 'x');
  Configure(Drafting({{last, Item("api", {"store"}), Item("store")}}) + kKeepBrief,
            {{"verify", Json::array()}});
  const std::string tip = Sh("git rev-parse main");
  const Output plan = Platy({"plan", "Add a shop", "--file", "-"}, "It sells hats.\r\n");
  ASSERT_EQ(plan.exit_status, 0) << plan.err;
  EXPECT_THAT(Note("brief1"), HasSubstr("Add a shop\n\nIt sells hats.\n"));
  EXPECT_THAT(plan.out,
              testing::ContainsRegex("1 +T-004 +Build the store +- +src/store\n"
                                     "2 +T-003 +Build the api +T-004 +src/api\n"
                                     "3 +T-002 +Build the page +T-001, T-003 +src/page\n"));
  EXPECT_THAT(Read("backlog/items/T-002.md"), HasSubstr(std::string(20'000, 'x')));
  EXPECT_EQ(Sh("git status --porcelain | grep -c '^?? backlog/items/'"), "3");
  EXPECT_EQ(Sh("git rev-parse main"), tip);
  EXPECT_THAT(Read("backlog/items/T-003.md"), HasSubstr("area: general"));
  EXPECT_EQ(Note("rounds"), "\n");
  Sh("git clean -fq backlog");
  ExpectNothingLeft();
}

TEST_F(PlanTest, MistakesGoBackToTheAgent) {
  Json vague = Item("b", {"missing"});
  vague.erase("acceptance");
  Configure(Drafting({{Item("a", {"b"}), Item("b", {"a"})}, {vague}, {Item("a")}}) + kKeepBrief,
            {{"verify", "false"}});
  Write("SPEC.md", "# Hats\n");
  EXPECT_EQ(IdsOf(Ask({"plan", "--file", "SPEC.md"})["items"]), std::vector<std::string>{"T-001"});
  EXPECT_THAT(Note("brief2"),
              AllOf(HasSubstr("# Hats"), HasSubstr("dependency cycle"), HasSubstr("Build the b")));
  EXPECT_THAT(Note("brief3"),
              AllOf(HasSubstr("acceptance is needed"), HasSubstr("client_key \"missing\"")));
}

TEST_F(PlanTest, ItGivesUpAfterThreeDrafts) {
  Configure(R"(echo >> "$SCRATCH/rounds"; echo '{"items": [' > platy-plan.json)");
  const Output plan = Platy({"plan", "Anything"});
  EXPECT_EQ(plan.exit_status, 1);
  EXPECT_THAT(plan.err, HasSubstr("Nothing was written"));
  EXPECT_EQ(Note("rounds"), "\n\n\n");
  ExpectNothingLeft();
}

TEST_F(PlanTest, AllDraftsShareOneBudget) {
  const std::string script = Drafting({{}, {}, {Item("a")}}) +
                             R"(; echo '{"type":"result","is_error":false,"total_cost_usd":2}')";
  Configure("",
            {{"task_budget_usd", 3},
             {"agents", {{"scripted", {{"kind", "claude"}, {"command", {"sh", "-ec", script}}}}}}});
  const Output plan = Platy({"plan", "Anything"});
  EXPECT_NE(plan.exit_status, 0);
  EXPECT_THAT(plan.err, HasSubstr("run.task_budget_usd is 3; used: $4.00"));
  ExpectNothingLeft();
}

TEST_F(PlanTest, AnAgentThatFailsOrIsInterruptedLeavesNothing) {
  Configure("echo broken >&2; exit 3", {{"max_attempts", 1}});
  const Output failed = Platy({"plan", "Anything"});
  EXPECT_NE(failed.exit_status, 0);
  EXPECT_THAT(failed.err, HasSubstr("broken"));
  ExpectNothingLeft();

  Configure(PauseAt("busy"));
  const Running plan = Start({"plan", "Anything"});
  AwaitPause("busy");
  kill(plan.pid(), SIGINT);
  plan.Wait();
  WaitUntil("its branch is gone", [&] { return Sh("git branch --list 'platy/*'").empty(); });
  ExpectNothingLeft();
}

TEST_F(PlanTest, BadArgumentsStartNoAgent) {
  Configure(Drafting({}));
  EXPECT_EQ(Platy({"plan", " "}).exit_status, 2);
  EXPECT_THAT(Platy({"plan", "--file", "missing.md"}).err, HasSubstr("missing.md"));
  EXPECT_THAT(Platy({"plan", "x", "--agent", "nobody"}).err, HasSubstr("no agent \"nobody\""));
  EXPECT_THAT(Platy({"plan", "--file", "-"}, std::string(300'000, 'x')).err, HasSubstr("200 kB"));
  EXPECT_EQ(Note("rounds"), "");
}

TEST_F(PlanTest, ADraftsTypeIsAnyWord) {
  Json item = Item("fix");
  item["type"] = "bug";
  Configure(Drafting({{item}}));
  EXPECT_EQ(Platy({"plan", "Repair it"}).exit_status, 0);
  EXPECT_THAT(Read("backlog/items/T-001.md"), HasSubstr("type: bug"));
}

}  // namespace
}  // namespace platy
