// Budgets, rate limits and reviews, with scripted agents. Those of the kind `claude`
// are shell scripts that print its events.
#include <csignal>

#include "absl/strings/match.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr char kSucceed[] = R"(echo '{"type":"result","is_error":false,"result":"All done"}')";
constexpr char kUse100Tokens[] =
    R"(echo '{"type":"assistant","message":{"usage":{"input_tokens":90,"output_tokens":10}}}')";

class AgentLimitsTest : public testing::Test, protected TestProject {
 protected:
  // The agent `scripted`, which makes its item's file, is there too.
  void StandIn(const std::string& script, Json run = Json::object(), Json agent = Json::object()) {
    agent.update({{"kind", "claude"}, {"command", {"sh", "-ec", script}}});
    run["agent"] = "stand-in";
    run["agents"] = {{"stand-in", agent}, {"scripted", {{"command", kWriteOwnFile}}}};
    Configure("", run);
  }

  void AwaitReason(const std::string& id, const std::string& words) {
    WaitUntil(id + " " + words, [&] {
      return absl::StrContains(Ask({"why", id})["reason"].get<std::string>(), words);
    });
  }
};

TEST_F(AgentLimitsTest, OneThatReportsAndNeverExitsSucceedsAndOneThatGoesSilentIsRetried) {
  AddItems(2);
  StandIn(absl::StrCat("[ $PLATY_ITEM_ID$PLATY_ATTEMPT != T-0021 ] || sleep 600; ", kWriteOwnFile,
                       "; ", kSucceed, "; [ $PLATY_ITEM_ID = T-002 ] || sleep 600"),
          {{"stall_timeout", "3s"}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
  EXPECT_EQ(Ask({"why", "T-002"})["attempts"][0]["failure"]["kind"], "timeout");
}

TEST_F(AgentLimitsTest, UsageWithoutEndIsStoppedAtTheCapAndRetriesShareTheBudget) {
  AddItems(1);
  StandIn(absl::StrCat("echo work > draft$PLATY_ATTEMPT; case $PLATY_ATTEMPT in 1) ", kUse100Tokens,
                       "; ", kUse100Tokens, "; exit 1;; 2) while :; do ", kUse100Tokens,
                       "; sleep 0.05; done;; esac; ", kSucceed),
          {{"task_budget_usd", 0.5}}, {{"price", {{"input", 1000}, {"output", 1000}}}});
  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(FirstReason(report["blocked"]), HasSubstr("run.task_budget_usd is 0.5"));
  EXPECT_GE(report["usage"]["input_tokens"], 5 * 90);
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("draft2"));
  EXPECT_EQ(Ask({"status"})["items"][0]["usage"], report["usage"]);

  // Another run does not refill it.
  EXPECT_THAT(Ask({"run"}, 1)["blocked"], SizeIs(1));
  Ask({"retry", "T-001"});
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
  EXPECT_EQ(Sh("cat draft1 draft2 draft3"), "work\nwork\nwork");
}

TEST_F(AgentLimitsTest, ARunThatWaitsGoesOnWhenItsBudgetIsRaised) {
  AddItems(2);
  const std::string script = absl::StrCat(
      kWriteOwnFile, R"(; echo '{"type":"result","is_error":false,"total_cost_usd":2}')");
  StandIn(script, {{"budget_usd", 1}, {"workers", 1}});
  const Running run = Start({"run", "--wait"});
  WaitUntil("the first has landed", [&] { return !Read("T-001.txt").empty(); });
  AwaitReason("T-002", "the run has spent its budget (run.budget_usd is 1; used: $2.00)");
  Json config = Must(mcp::ParseJson(Read("platy.yaml")));
  config["run"]["budget_usd"] = 5;
  Write("platy.yaml", mcp::Dump(config));
  Ask({"resume", "T-002"});
  EXPECT_THAT(run.Wait().out, HasSubstr("$4.00"));
}

TEST_F(AgentLimitsTest, ADollarCapNeedsAPriceForAnAgentThatReportsNoCost) {
  AddItems(1);
  Configure(
      "", {{"agent", "codex"}, {"agents", {{"codex", {{"command", "false"}}}}}, {"budget_usd", 5}});
  const Output refused = Platy({"run"});
  EXPECT_EQ(refused.exit_status, 2);
  EXPECT_THAT(refused.err, HasSubstr("set run.agents.codex.price"));
}

TEST_F(AgentLimitsTest, ARateLimitPausesOnlyThatKindAndSpendsNoAttempt) {
  AddItems(2);
  AddItem("T-003", "agent: scripted");
  StandIn(absl::StrCat(R"(if mkdir "$SCRATCH/limited"; then
      echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + 3))'}}'
      echo '{"type":"result","is_error":true,"api_error_status":429,"result":"Limit reached"}'; exit 1
    fi; )",
                       kWriteOwnFile, "; ", kSucceed),
          {{"workers", 1}, {"max_attempts", 1}});
  const Output run = Platy({"run"});
  EXPECT_THAT(run.err, HasSubstr("waiting for the rate limit of Claude Code"));
  EXPECT_THAT(Closed(), ElementsAre("T-003", "T-001", "T-002"));
}

TEST_F(AgentLimitsTest, ABadKeyStopsThatAgentAtOnceAndNoOther) {
  AddItems(2);
  AddItem("T-003", "agent: scripted");
  AddItem("T-004", "agent: scriptd");
  StandIn(
      R"(echo '{"type":"result","is_error":true,"api_error_status":401,"result":"Invalid key"}')",
      {{"workers", 1}});
  const Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-003"}));
  EXPECT_THAT(FirstReason(report["failed"]),
              AllOf(HasSubstr("platy config login claude"), HasSubstr("1 attempt")));
  EXPECT_THAT(FirstReason(report["blocked"]),
              HasSubstr("was not started: Claude Code cannot sign in"));
  EXPECT_THAT(report["blocked"][1]["reason"], HasSubstr(R"(did you mean "scripted"?)"));
}

TEST_F(AgentLimitsTest, WaitingForAPersonIsNoStallAndSurvivesARestart) {
  AddItems(1);
  env()["MY_TOKEN"] = "hunter2hunter2";
  StandIn(absl::StrCat(R"(read -r brief
      echo '{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"WebFetch","input":{"url":"hunter2hunter2"}}}'
      sleep 2.5; touch "$SCRATCH/long.here"; head -n 1 > answer; )",
                       kSucceed),
          {{"stall_timeout", "2s"}, {"max_attempts", 1}});
  const Running run = Start({"run"});
  AwaitPause("long");
  AwaitReason("T-001", "asks to use WebFetch: [masked]");
  Signal("coordinator", SIGKILL);
  Ask({"reject", "APR-001", "not today"});
  EXPECT_THAT(run.Wait().err, HasSubstr("`platy approve APR-001`"));
  EXPECT_THAT(Read("answer"), HasSubstr(R"("behavior":"deny","message":"not today")"));
  Ask({"approve", "APR-001"}, 1);
}

TEST_F(AgentLimitsTest, GuidanceToAPlainCommandSaysThatItCannotReachItAndIsInTheNextBrief) {
  AddItems(1);
  Configure("[ $PLATY_ATTEMPT = 2 ] || { touch draft; " + PauseAt("busy") + "; }; grep blue > told",
            {{"max_attempts", 1}});
  const Running run = Start({"run", "--wait"});
  AwaitPause("busy");
  EXPECT_THAT(Ask({"say", "T-001", "make it", "blue"}, 1)["summary"],
              HasSubstr("cannot be reached"));
  EXPECT_EQ(Platy({"say", "T-001", " "}).exit_status, 2);
  Ask({"resume", "T-001"}, 1);
  Ask({"interrupt", "t-001"});
  AwaitReason("T-001", "was interrupted, and its work is saved");
  Ask({"resume", "T-001"});
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Sh("cat draft told"), "make it blue");
}

TEST_F(AgentLimitsTest, AReviewIsOfOneCommitAndLapsesWhenTheWorkChanges) {
  AddItems(1);
  Configure(R"(grep -o 'shorter please' > heard || true; echo $PLATY_ATTEMPT > work)",
            {{"land", "review"},
             {"verify", R"sh([ ! -e work ] || [ "$(cat work)" != "$(cat "$SCRATCH/bad")" ])sh"}});
  const auto expect_review = [&] {
    EXPECT_THAT(FirstReason(Ask({"run"}, 1)["blocked"]), HasSubstr("waits for a review"));
    EXPECT_THAT(Closed(), IsEmpty());
  };
  expect_review();
  Ask({"reject", "T-001", "--reason", "shorter please"});
  expect_review();
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+shorter please"));
  Ask({"approve", "T-001"});
  // The approved work fails when it is verified again, so its agent makes another commit.
  Sh(R"(echo 2 > "$SCRATCH/bad")");
  expect_review();
  Ask({"approve", "T-001"});
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"}));
  EXPECT_EQ(Read("work"), "3\n");
}

TEST_F(AgentLimitsTest, TheModelIsTheRunsElseTheProjectsElseTheUsers) {
  const std::string script = absl::StrCat(R"(echo "$@" > $PLATY_ITEM_ID; )", kSucceed);
  const auto model_used = [&](const std::string& id, std::vector<std::string> command) {
    AddItem(id);
    Ask(std::move(command));
    return Sh("sed 's/.*--model //' " + id);
  };
  Must(
      WriteFile(env()["HOME"] + "/.config/platy/config.json", R"({"models": {"claude": "mine"}})"));
  StandIn(script);
  EXPECT_EQ(model_used("T-001", {"run"}), "mine");
  StandIn(script, Json::object(), {{"model", "ours"}});
  EXPECT_EQ(model_used("T-002", {"run"}), "ours");
  EXPECT_EQ(model_used("T-003", {"run", "--model", "today"}), "today");
}

TEST_F(AgentLimitsTest, ADependantIsGivenTheAnswerOfItsDependency) {
  AddItem("T-001");
  AddItem("T-002", "depends_on: [T-001]");
  Configure("cat > $PLATY_ITEM_ID.brief; echo I chose the name frob");
  Ask({"run"});
  EXPECT_THAT(
      Read("T-002.brief"),
      HasSubstr("The agent of T-001-T001 (Do T-001) reported:\n\n```\nI chose the name frob"));
}

}  // namespace
}  // namespace platy
