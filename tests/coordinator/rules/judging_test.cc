// How agents end, who judges their work, and what an edit to an item does to it.
#include "tests/support/world.h"

namespace platy {
namespace {

constexpr v1::JobKind kReview = v1::JOB_KIND_REVIEW;

class JudgingTest : public testing::Test, protected World {
 protected:
  JudgingTest() {
    settings.mutable_agent()->set_name("weak");
    settings.add_agents()->set_name("strong");
  }

  void Start(const std::vector<ItemWork>& items = {Work("A-001")}) {
    run_ = StartRun(items);
    Attend(4, 4);
  }

  void End(const std::string& item_id, v1::JobKind kind, v1::Ending ending,
           const std::string& summary = "", int64_t tokens = 0) {
    v1::FinishJobRequest result;
    result.set_ending(ending);
    result.set_answer(summary);
    result.mutable_usage()->set_input_tokens(tokens);
    Must(Finish(LeaseOf(item_id, kind), {}, result));
    SettleGit();
  }

  void Pass(const std::string& item_id) {
    Submit({item_id});
    Verify(item_id);
  }

  std::string AgentOf(const std::string& item_id) {
    return state().attempts.Find(LeaseOf(item_id, kAttempt))->agent();
  }

  static ItemWork Written(const std::string& title, const std::string& text) {
    ItemWork item = Work("A-001");
    item.tasks[0].set_title(title);
    item.tasks[0].set_description(title + "\n" + text);
    return item;
  }

  void Update(const std::vector<ItemWork>& items) {
    Do([&](Rules& rules) {
      rules.runs.Update(run_, items, {.as_of = rules.state.ledger.last_event()});
    });
  }

  std::string run_;
};

TEST_F(JudgingTest, AQuestionOutlastsRunsAndRestartsAndSpendsNoAttempt) {
  Start();
  End("A-001", kAttempt, v1::ENDING_QUESTION, "Which colour?");
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("Which colour?"));
  Restart();
  Start();
  EXPECT_EQ(attempts(), 1);
  Do([](Rules& rules) { Must(rules.steering.Say("A-001", "Teal")); });
  Start();
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-001"));
  EXPECT_THAT(task("A-001").guidance(), ElementsAre(AllOf(HasSubstr("colour"), HasSubstr("Teal"))));
  EXPECT_EQ(task("A-001").failures(), 0);
}

TEST_F(JudgingTest, GivingUpGoesToTheNextAgentAndThenToAPerson) {
  settings.add_escalate("strong");
  settings.set_max_attempts(1);
  Start();
  End("A-001", kAttempt, v1::ENDING_GAVE_UP, "Too hard");
  EXPECT_EQ(AgentOf("A-001"), "strong");
  End("A-001", kAttempt, v1::ENDING_GAVE_UP, "There is no such API");
  Start();
  EXPECT_EQ(attempts(), 2);
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("There is no such API"));
}

TEST_F(JudgingTest, AFailureEscalatesAndALostRaceDoesNot) {
  settings.add_escalate("strong");
  conflicts = [](const std::string&, const Items& newer) { return !newer.empty(); };
  Start({Work("A-001"), Work("A-002")});
  Pass("A-001");
  Submit({"A-002"});
  EXPECT_EQ(AgentOf("A-002"), "weak");
  Must(Finish(LeaseOf("A-002", kAttempt), v1::FAILURE_KIND_AGENT));
  EXPECT_EQ(AgentOf("A-002"), "strong");
}

TEST_F(JudgingTest, AlreadyDoneClosesByItsOwnChecksAndOtherwiseWaitsForAPerson) {
  ItemWork checked = Work("A-001");
  checked.tasks[0].add_checks("true");
  Start({checked, Work("A-002")});
  End("A-001", kAttempt, v1::ENDING_ALREADY_DONE);
  End("A-002", kAttempt, v1::ENDING_ALREADY_DONE, "It is there");
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001"));
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("found nothing to do"));
}

TEST_F(JudgingTest, OnlyWorkThatFailsTheBranchsOwnTestsNeedsAPerson) {
  changes_tests = {"A-001", "A-002"};
  passes = [](const Items& items) {
    return items.count("A-002") == 0 || items.count("the branch's tests") == 0;
  };
  Start({Work("A-001"), Work("A-002")});
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001"));
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("only with its changes to tests/a.sh"));
}

TEST_F(JudgingTest, ReviewsRunSideBySideAndOutliveARestart) {
  settings.set_reviewer("strong");
  Start({Work("A-001"), Work("A-002")});
  Pass("A-001");
  Pass("A-002");
  Restart();
  Attend(4, 4);
  EXPECT_THAT(Busy(kReview), ElementsAre("A-001", "A-002"));
  End("A-001", kReview, v1::ENDING_APPROVE, "", 70);
  End("A-002", kReview, v1::ENDING_APPROVE);
  RunToEnd();
  EXPECT_THAT(closed(), SizeIs(2));
  EXPECT_EQ(report(run_).usage().input_tokens(), 70);
}

TEST_F(JudgingTest, AVerdictHoldsOnANewerBranchButNotForNewWork) {
  settings.set_reviewer("strong");
  Start();
  Pass("A-001");
  End("A-001", kReview, v1::ENDING_REVISE, "Handle leap days");
  EXPECT_EQ(task("A-001").failures(), 1);
  Pass("A-001");
  CommitFromOutside();
  End("A-001", kReview, v1::ENDING_APPROVE);
  Verify("A-001");
  EXPECT_THAT(closed(), ElementsAre("A-001"));
}

TEST_F(JudgingTest, NoVerdictIsNeverAnApproval) {
  settings.set_reviewer("strong");
  Start();
  RunToEnd();
  EXPECT_THAT(closed(), IsEmpty());
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("the reviewer gave no verdict"));
}

TEST_F(JudgingTest, WithTheBudgetSpentAPersonReviews) {
  settings.set_reviewer("strong");
  settings.mutable_agent()->set_kind(v1::AGENT_KIND_CLAUDE);
  settings.mutable_agents(0)->set_kind(v1::AGENT_KIND_CLAUDE);
  settings.mutable_budget()->set_tokens(10);
  Start();
  End("A-001", kAttempt, v1::ENDING_DONE, "", 10);
  RunToEnd();
  EXPECT_THAT(report(run_).blocked(0).reason(), HasSubstr("spent its budget"));
}

TEST_F(JudgingTest, ARewrittenItemGoesOnFromItsWorkAndANewItemDoesNot) {
  Start({Written("Sort", "Upwards")});
  Update({Written("Sort", "  Upwards ")});
  EXPECT_THAT(told_to_stop(), IsEmpty());
  Submit({"A-001"});
  Update({Written("Sort", "Downwards")});
  EXPECT_THAT(Busy(kAttempt), ElementsAre("A-001"));
  EXPECT_TRUE(task("A-001").has_work() && task("A-001").text_changed());
  Update({Written("Print", "In colour")});
  Submit({"A-001"});
  EXPECT_FALSE(task("A-001").has_work());
  EXPECT_THAT(closed(), IsEmpty());
}

TEST_F(JudgingTest, ARemovedItemStopsWithItsWorkSaved) {
  Start();
  Update(
      {{"A-001", "its file was removed", Work("A-001").tasks, /*closed=*/false, /*removed=*/true}});
  Submit({"A-001"});
  EXPECT_TRUE(task("A-001").has_work());
  EXPECT_EQ(report(run_).blocked(0).reason(), "its file was removed");
}

TEST_F(JudgingTest, WorkThatLeavesTheBranchReopensItsItemAndStopsItsDependants) {
  const std::vector<ItemWork> items = {Work("A-001"), Work("A-002", {"A-001"})};
  Start(items);
  Pass("A-001");
  Update(items);
  Submit({"A-002"});
  EXPECT_THAT(report(run_).landed(), IsEmpty());
  ASSERT_THAT(report(run_).blocked(), SizeIs(2));
  EXPECT_THAT(report(run_).blocked(1).reason(), HasSubstr("depends on A-001"));
}

}  // namespace

}  // namespace platy
