#include "common/base/agent_kinds.h"
#include "coordinator/rules/explain.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/records/approvals.h"
#include "tests/support/world.h"

namespace platy {
namespace {

class SteeringTest : public testing::Test, protected World {
 protected:
  SteeringTest() {
    settings.set_lease_ms(1'000'000);
    settings.mutable_agent()->set_name("claude");
    settings.mutable_agent()->set_kind(v1::AGENT_KIND_CLAUDE);
    v1::Agent& codex = *settings.add_agents();
    codex.set_name("codex");
    codex.set_kind(v1::AGENT_KIND_CODEX);
  }

  const TaskEntry& Entry(const std::string& item_id) {
    return *state().tasks.TasksOf(item_id).at(0);
  }
  std::string Reason(const std::string& item_id) { return ReasonFor(state(), Entry(item_id)); }
  std::string Question(const std::string& item_id) {
    return QuestionsOf(state(), Entry(item_id)).at(0)->id();
  }
  v1::ApprovalStatus StatusOf(const std::string& id) {
    return state().records.approvals().Find(id)->status();
  }
  void Answer(const std::string& id, bool approve) {
    Do([&](Rules& rules) { Must(rules.approvals.Respond(id, approve, "test", "because")); });
  }
  v1::Budget Allowance(const std::string& item_id) {
    return state().attempts.Find(LeaseOf(item_id, kAttempt))->allowance();
  }
  void End(const std::string& item_id, v1::FailureKind failure, int64_t tokens = 0) {
    v1::FinishJobRequest more;
    more.mutable_usage()->set_input_tokens(tokens);
    Must(Finish(LeaseOf(item_id, kAttempt), failure, more));
  }
};

TEST_F(SteeringTest, AnInterruptHoldsRunningAndQueuedTasksThroughRestartsAndRuns) {
  const std::vector<ItemWork> items = {Work("A-001"), Work("A-002")};
  const std::string run = StartRun(items);
  Attend(1, 1);
  Do([](Rules& rules) {
    Must(rules.steering.Interrupt("A-001"));
    Must(rules.steering.Interrupt("A-002"));
  });
  EXPECT_THAT(told_to_stop(), SizeIs(1));
  Restart();
  End("A-001", v1::FAILURE_KIND_INTERRUPTED);
  EXPECT_THAT(report(run).blocked(), SizeIs(2));
  StartRun(items);
  Attend(1, 1);
  EXPECT_THAT(Busy(kAttempt), IsEmpty());

  Do([](Rules& rules) { Must(rules.steering.Resume("A-001")); });
  EXPECT_EQ(task("A-001").failures(), 0);
  StartRun(items);
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001"));
}

TEST_F(SteeringTest, AnApprovalToStartIsAskedInItsTurnAndLapsesWhenTheTaskChanges) {
  std::vector<ItemWork> items = {Work("A-001"), Work("A-002", {"A-001"}), Work("A-003")};
  items[1].tasks[0].set_requires_approval(true);
  const std::string run = StartRun(items);
  Attend(2, 1);
  EXPECT_THAT(QuestionsOf(state(), Entry("A-002")), IsEmpty());
  Submit({"A-001"});
  Verify("A-001");
  const std::string first = Question("A-002");
  const auto reword = [&](const char* text) {
    items[1].tasks[0].set_description(text);
    Do([&](Rules& rules) { rules.runs.Update(run, {items[1]}); });
  };
  reword("");
  EXPECT_EQ(Question("A-002"), first);
  reword("something else");
  EXPECT_EQ(StatusOf(first), v1::APPROVAL_STATUS_LAPSED);

  // Without a worker, the approved task is still queued when it changes again.
  Restart();
  Answer(Question("A-002"), true);
  reword("a third thing");
  Answer(Question("A-002"), false);
  EXPECT_EQ(Reason("A-002"), "its start was rejected: because");
  Do([](Rules& rules) { Must(rules.steering.Retry("A-002", false)); });
  Answer(Question("A-002"), true);
  Attend(2, 1);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(3));
}

TEST_F(SteeringTest, ARequestIsAskedOnceAnsweredAndLapsesWithItsAttempt) {
  StartRun({Work("A-001")});
  Attend(1, 1);
  v1::HeartbeatRequest heartbeat;
  heartbeat.set_lease(LeaseOf("A-001", kAttempt));
  const auto beat = [&] {
    v1::HeartbeatResponse response;
    Do([&](Rules& rules) { Must(rules.jobs.Heartbeat(heartbeat, response)); });
    return response;
  };
  heartbeat.add_requests()->set_id("one");
  heartbeat.add_requests()->set_id("two");
  heartbeat.add_requests()->set_id("three");
  beat();
  EXPECT_THAT(beat().answers(), IsEmpty());
  Answer("APR-001", true);
  Restart();
  heartbeat.mutable_requests()->RemoveLast();
  const v1::HeartbeatResponse response = beat();
  ASSERT_THAT(response.answers(), SizeIs(1));
  EXPECT_TRUE(response.answers(0).id() == "one" && response.answers(0).approved());
  EXPECT_EQ(StatusOf("APR-003"), v1::APPROVAL_STATUS_LAPSED);
  End("A-001", v1::FAILURE_KIND_AGENT);
  EXPECT_EQ(StatusOf("APR-002"), v1::APPROVAL_STATUS_LAPSED);
  EXPECT_THAT(state().records.approvals().all(), SizeIs(3));
}

TEST_F(SteeringTest, OnlyReviewedWorkLandsWhateverIsAroundItInTheQueue) {
  settings.set_review(true);
  const std::vector<ItemWork> items = {Work("A-001"), Work("A-002"), Work("A-003")};
  StartRun(items);
  Attend(3, 3);
  RunToEnd();
  const std::string first = Question("A-001");
  Answer(Question("A-002"), true);
  Do([](Rules& rules) { Must(rules.steering.Retry("A-003", false)); });
  Restart();
  StartRun(items);
  Attend(3, 3);
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-002"));
  EXPECT_EQ(Question("A-001"), first);
  EXPECT_THAT(Reason("A-003"), HasSubstr("waits for a review"));
}

TEST_F(SteeringTest, ReservationsNeverExceedTheRunsBudgetAndWhatIsLeftIsHandedOn) {
  settings.mutable_budget()->set_tokens(1000);
  settings.mutable_task_budget()->set_tokens(700);
  const std::string run = StartRun({Work("A-001"), Work("A-002"), Work("A-003")});
  Attend(2, 1);
  EXPECT_EQ(Allowance("A-001").tokens(), 500);
  EXPECT_EQ(Allowance("A-002").tokens(), 500);
  End("A-001", v1::FAILURE_KIND_BUDGET, 500);
  EXPECT_EQ(Reason("A-001"), "waits for the part of the run's budget that others have reserved");
  Restart();
  Attend(2, 1);
  End("A-002", {}, 50);
  EXPECT_EQ(Allowance("A-001").tokens(), 200);
  EXPECT_EQ(Allowance("A-003").tokens(), 250);
  End("A-001", v1::FAILURE_KIND_BUDGET, 200);
  End("A-003", v1::FAILURE_KIND_BUDGET, 260);
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-002"));
  EXPECT_EQ(TokensOf(report(run).usage()), 1010);
  EXPECT_THAT(report(run).blocked(1).reason(), HasSubstr("run.budget_tokens is 1000"));
  EXPECT_EQ(task("A-001").failures(), 0);
}

TEST_F(SteeringTest, ALostAttemptWhoseCostIsUnknownIsChargedItsWholeAllowance) {
  settings.mutable_task_budget()->set_usd(2);
  StartRun({Work("A-001")});
  Attend(1, 1);
  v1::HeartbeatRequest heartbeat;
  v1::HeartbeatResponse response;
  heartbeat.set_lease(LeaseOf("A-001", kAttempt));
  heartbeat.mutable_usage()->set_input_tokens(7);
  Do([&](Rules& rules) { Must(rules.jobs.Heartbeat(heartbeat, response)); });
  Pass(settings.lease_ms());
  EXPECT_EQ(DescribeUsage(task("A-001").usage()), "$2.00, 7 tokens");
}

TEST_F(SteeringTest, ARateLimitWithNoResetTimeIsWaitedOutLongerEachTime) {
  std::vector<ItemWork> items = {Work("A-001"), Work("A-002")};
  items[1].tasks[0].set_agent("codex");
  StartRun(items);
  Attend(1, 1);
  End("A-001", v1::FAILURE_KIND_RATE_LIMIT);
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-002"));
  RunToEnd();
  for (const int64_t pause : {10'000, 20'000, 40'000}) {
    Pass(pause - 1);
    EXPECT_THAT(Reason("A-001"), HasSubstr("waits for the rate limit of Claude Code"));
    Pass(1);
    End("A-001", v1::FAILURE_KIND_RATE_LIMIT);
  }
  EXPECT_EQ(task("A-001").failures(), 0);
}

TEST_F(SteeringTest, ARateLimitOutlivesARestart) {
  StartRun({Work("A-001")});
  Attend(1, 1);
  v1::FinishJobRequest result;
  result.mutable_failure()->set_retry_after_ms(5000);
  Must(Finish(LeaseOf("A-001", v1::JOB_KIND_ATTEMPT), v1::FAILURE_KIND_RATE_LIMIT, result));
  Pass(3000);
  Restart();
  Attend(1, 1);
  Pass(1999);
  EXPECT_THAT(Busy(v1::JOB_KIND_ATTEMPT), IsEmpty());
  Pass(1);
  EXPECT_THAT(Busy(v1::JOB_KIND_ATTEMPT), ElementsAre("A-001"));
}

TEST_F(SteeringTest, AReadOnlyTaskFinishesWithNoChangeAndItsDependantGetsItsAnswer) {
  std::vector<ItemWork> items = {Work("A-001"), Work("A-002", {"A-001"})};
  items[0].tasks[0].add_allowed_tools("read_file");
  items[1].tasks[0].set_agent("codex");
  items[1].tasks[0].set_model("small");
  StartRun(items);
  Attend(1, 1);
  v1::FinishJobRequest result;
  result.set_lease(LeaseOf("A-001", kAttempt));
  result.set_answer("It is in parser.cc");
  JobOrder order;
  Do([&](Rules& rules) { Must(rules.jobs.Finish(result)); });
  Do([&](Rules& rules) { order = Must(rules.jobs.Begin(LeaseOf("A-002", kAttempt))); });
  EXPECT_TRUE(task("A-001").unchanged());
  EXPECT_EQ(order.dependencies.at(0).answer(), "It is in parser.cc");
  EXPECT_EQ(order.settings.agent().name() + " " + order.settings.agent().model(), "codex small");
}

}  // namespace
}  // namespace platy
