// Handoffs and task graphs, as tasks of the one scheduler and merge queue.
#include "coordinator/rules/explain.h"
#include "coordinator/rules/origins/handoff_lookup.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/refusal.h"
#include "platy/v1/dispatch.pb.h"
#include "platy/v1/handoff.pb.h"
#include "platy/v1/plato.pb.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace platy {
namespace {

class OriginsTest : public testing::Test, protected World {
 protected:
  // Returns the turn of its new assignment.
  v1::Turn HandOut(const ItemWork& item) {
    v1::Turn turn;
    Do([&](Rules& rules) {
      const std::string id = Must(rules.handoffs.Queue(item, "host", settings)).id();
      turn.set_assignment_id(Current(Must(rules.handoffs.Assign(id, {}, {}))).id());
    });
    return turn;
  }

  absl::Status HandBack(const v1::Turn& turn) {
    absl::Status status;
    Do([&](Rules& rules) {
      status = rules.handoffs.Finish(turn, {.status = v1::HANDOFF_STATUS_FAILED}).status();
    });
    return status;
  }

  std::string ReasonOf(const std::string& task_id) {
    return ReasonFor(state(), *state().tasks.Find(task_id));
  }
};

TEST_F(OriginsTest, NoRunStartsAHandedOutTaskOrOneThatOverlapsItUntilItIsGivenBack) {
  const std::vector<ItemWork> items = {Work("A-001", {}, {"src"}), Work("A-002", {}, {"src/a"})};
  const v1::Turn turn = HandOut(items[0]);
  Do([&](Rules& rules) {
    EXPECT_TRUE(platy::IsSkipped(rules.handoffs.Queue(items[1], "host", settings).status()));
  });
  Restart();
  Attend(2, 1);
  const std::string run = StartRun(items);
  EXPECT_EQ(report(run).blocked_size(), 2);
  EXPECT_EQ(attempts(), 0);
  Must(HandBack(turn));
  StartRun(items);
  RunToEnd();
  EXPECT_THAT(closed(), ElementsAre("A-001", "A-002"));
}

TEST_F(OriginsTest, OnlyTheNewestAssignmentCanEndAHandoff) {
  const v1::Turn first = HandOut(Work("A-001"));
  Must(HandBack(first));
  const v1::Turn second = HandOut(Work("A-001"));
  EXPECT_TRUE(absl::IsAborted(HandBack(first)));
  EXPECT_TRUE(IsHandedOut(state(), "A-001-T001"));
  Must(HandBack(second));
  EXPECT_FALSE(IsHandedOut(state(), "A-001-T001"));
}

TEST_F(OriginsTest, AdviceFollowsATasksOriginAndNotTheShapeOfItsId) {
  ItemWork graph = Work("G1");
  graph.tasks[0].set_origin(v1::ORIGIN_GRAPH);
  const std::string run = StartRun({graph, Work("G2-LOGIN")});
  Do([&](Rules& rules) { rules.runs.Stop(run, "test"); });
  Restart();
  EXPECT_THAT(ReasonOf("G1-T001"), HasSubstr("`platy task resume --task-id G1-T001` starts it"));
  EXPECT_THAT(ReasonOf("G2-LOGIN-T001"), HasSubstr("`platy run` starts it"));
}

TEST_F(OriginsTest, ATaskThatWasStoredWithoutAnOriginGetsOne) {
  for (const auto& [item_id, origin] : {std::pair("A-001", v1::ORIGIN_BACKLOG),
                                        {"G12", v1::ORIGIN_GRAPH},
                                        {"G12-LAND", v1::ORIGIN_GRAPH_LANDING}}) {
    v1::TaskSpec spec;
    spec.set_item_id(item_id);
    FillInOrigin(spec);
    EXPECT_EQ(spec.origin(), origin) << item_id;
  }
}

TEST_F(OriginsTest, ANewRunOfAGraphLeavesItsCancelledTasksAlone) {
  ItemWork graph = Work("G1");
  graph.tasks[0].set_origin(v1::ORIGIN_GRAPH);
  graph.tasks.emplace_back(graph.tasks[0]).set_id("G1-T002");
  v1::Run run;
  *run.mutable_settings() = settings;
  v1::PlatoRecord record;
  record.set_id("G1");
  Do([&](Rules& rules) {
    rules.runs.Stop(Must(rules.graphs.Start(run, graph, record)), "test");
    Must(rules.steering.Cancel("G1-T001"));
  });
  Attend(2, 1);
  Do([&](Rules& rules) { EXPECT_NE(Must(rules.graphs.EnsureRun("G1", run)), ""); });
  EXPECT_EQ(task("G1").state(), v1::TASK_STATE_CANCELLED);
  EXPECT_EQ(attempts(), 1);
}

}  // namespace
}  // namespace platy
