#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_BEST_FIRST_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_BEST_FIRST_H_

#include <optional>
#include <span>
#include <vector>

#include "coordinator/planner/search/arena.h"
#include "coordinator/planner/search/forecast.h"
#include "coordinator/planner/search/frontier.h"
#include "coordinator/planner/search/goal_order.h"
#include "coordinator/planner/search/novelty.h"
#include "coordinator/planner/search/relaxed_plan.h"

namespace platy::planner {

// What guides a search. Each kind of guidance has its own queue, and the queues take turns.
struct Tactic {
  bool relaxed_plan = true;
  bool preferred = true;  // Extra queues for the moves that start the relaxed plan.
  bool broadly = false;   // And for those that could replace one of them.
  bool boost = true;      // After progress, these queues get many turns in a row.
  bool landmarks = false;

  bool novelty = false;
  bool local = false;       // Extra queues for the descendants of the best state (Xie et al. 2014).
  bool explore = false;     // A queue that picks a random state of a random kind.
  bool lookahead = false;   // Also jumps to where the relaxed plan leads (Vidal 2004).
  bool hill_climb = false;  // Only preferred moves, and only from the best state so far.
  bool reopen = false;      // A cheaper path makes a known state new again.
  bool tell_schedules_apart = false;  // States are equal only if their times are, too.
  bool trust_estimate = false;        // Prunes where even the relaxed plan would exceed the bound.
  bool watch_deadlines = false;       // Prunes where a Forecast finds it too late.
  // With `landmarks`, counts the goals that were reached too soon as work still to do.
  const GoalOrder* goal_order = nullptr;
  bool agenda = false;  // With that, the relaxed plan is only for the goals that are due.
  bool by_cost = false;
  double noise = 0;
  Ambition ambition;
  // The relaxed plan's queue is ordered by the sum of these times their quantities.
  double weight_steps = 0;
  double weight_distance = 1;
  double weight_paid = 0;
  double weight_to_pay = 0;
  double weight_wishes = 0;
};

// Best-first search that evaluates a state only when it is taken from a queue. It can be paused,
// and can go on after a plan.
class BestFirst {
 public:
  enum Status { kPaused, kFound, kExhausted };

  BestFirst(const Arena& arena, uint64_t seed);

  // Begins anew, from the state after those moves of `prefix` that can be made in turn.
  void Start(const Tactic& tactic, std::span<const Move> prefix = {});
  // Looks for a plan that is cheaper than `bound`.
  Status Run(Turn& turn, double bound);
  const Candidate& found() const { return found_; }

  // Whether exhaustion shows that the space has no plan within the bound.
  bool complete() const;
  // Some goal state had all that the ambition asked for.
  bool fulfilled() const { return fulfilled_; }
  int64_t bytes() const;

 private:
  struct Node {
    int parent = kNone;
    Move move = kNone;
    int state = kNone;  // kNone on a prefix or a lookahead, where nothing branches off.
    int steps = 0;
    double paid = 0;  // Without the makespan.
    int accepted = kNone;
    int record = kNone;  // The last node on its path that had the best estimate of its time.
    int group = kNone;   // Its class for novelty.
  };

  int AddNode(int parent, Move move, const Transition& transition);
  bool Fits(int node);
  bool Extend(int& node, Move move);
  bool ClosesLoop(int node) const;
  bool Visit(int node, Turn& turn, double bound);
  void Evaluate(int node, double cost, Turn& turn, double bound);
  int CountLandmarks(int node);
  size_t ListMoves();
  void Enqueue(int node, double cost, const Estimate& estimate, int landmarks, Turn& turn);
  int LookAhead(int node, Turn& turn);
  bool CanStart(Move move) const;
  bool Substitute(int& node, const RelaxedPlanner::Step& step);

  const Arena& arena_;
  const Task& task_;
  Random random_;
  Stepper stepper_;
  Schedule schedule_;
  RelaxedPlanner relaxed_;
  std::optional<Forecast> forecast_;
  Tactic tactic_;

  TupleTable<Word> states_;
  std::vector<double> cheapest_;  // By state.
  std::vector<Node> nodes_;
  std::vector<Interval> durations_;  // By node, in a temporal task.
  std::vector<Word> accepted_;       // Sets of landmarks.
  Frontier frontier_;
  Novelty novelty_;
  double best_key_ = kInfinity;
  int best_node_ = kNone;
  int fewest_landmarks_ = 0;
  // A node that is to be visited before any in the frontier. `state_` holds its state.
  int next_ = kNone;
  bool out_of_time_ = false;  // Some move did not fit the schedule.
  bool fulfilled_ = false;
  Candidate found_;

  State state_, successor_;
  std::vector<int> scheduled_;  // The nodes whose moves are in `schedule_`.
  std::vector<int> path_;
  std::vector<Move> moves_;
  std::vector<int> helpfulness_, goals_;
  Landmarks::Scratch missing_;
  std::vector<int> demand_;  // By fact, during a lookahead.
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_BEST_FIRST_H_
