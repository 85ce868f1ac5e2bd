// When the moves of a temporal plan happen: a simple temporal network that orders only the instants
// that touch the same variable, as POPF's does (Coles et al. 2010), at their earliest times.
#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_SCHEDULE_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "coordinator/planner/search/space.h"

namespace platy::planner {

// How each instant of a task touches its variables. Immutable.
struct Footprints {
  // kEnter and kLeave are the two ends of an `over all` condition, which is an open interval.
  enum Use : uint8_t { kRead, kEnter, kLeave, kAdd, kDelete, kShift, kSet };
  struct Access {
    int variable = 0;
    Use use = kRead;
  };
  using List = std::vector<Access>;  // Sorted by variable, each at most once.
  struct Action {
    List start, end;
    // The variables of an invariant that is more than a conjunction of literals.
    List watched;
  };

  explicit Footprints(const Task& task);

  int variables = 0;
  std::vector<Action> actions;
  std::vector<List> timed;
  std::vector<std::vector<int>> timed_writers;  // By variable.
};

// A stack of moves with their times.
class Schedule {
 public:
  struct Slot {
    int action = 0;
    Ticks start = 0;
    Ticks end = 0;
  };

  // `margin` is kept between an `over all` condition's interval and the changes around it.
  Schedule(const Task& task, const Footprints& footprints, Ticks margin = 0);

  // False, with nothing changed, if no times fit. The move must be one that a Stepper allows here.
  bool Push(Move move, Interval duration);
  void Pop();
  void Clear();
  size_t size() const { return frames_.size(); }

  Ticks makespan() const { return makespan_; }
  // The same for two orders of the same moves that come to the same times.
  uint64_t Signature() const;
  // The actions, in the order of their moves.
  std::vector<Slot> Slots() const;
  // The earliest time at which a new instant could rely on the fact's present value.
  Ticks ReadyTime(int fact) const;

 private:
  using Access = Footprints::Access;
  using List = Footprints::List;

  struct Event {
    Move move = 0;
    Ticks time = 0;
    Ticks latest = kForever;
    int last_edge = kNone;
  };
  struct Edge {
    int from = 0;
    int to = 0;
    Ticks gap = 0;
    int next = kNone;
  };
  struct Touch {
    int event = 0;
    Footprints::Use use = Footprints::kRead;
  };
  struct Undo {
    int event = 0;
    Ticks time = 0;
    Ticks latest = 0;
  };
  struct Frame {
    size_t events, edges, undos, touched, timed;
    Ticks makespan;
    Move move;
    int ended = kNone;
  };

  Ticks Gap(Footprints::Use first, Footprints::Use second) const;
  bool Raise(int event, Ticks time);
  bool Order(int from, int to, Ticks gap);
  bool FollowHistory(int event, const Access& access);
  bool PrecedePending(int event, const List& accesses);
  bool Place(int event, const List& footprint);
  bool Start(int action, Interval duration);
  bool End(int action);

  const Task& task_;
  const Footprints& footprints_;
  const Ticks margin_;
  std::vector<Event> events_;  // An action's end comes straight after its start.
  std::vector<Edge> edges_;
  std::vector<std::vector<Touch>> history_;  // By variable.
  std::vector<int> touched_;
  std::vector<Undo> undos_;
  std::vector<int> pending_ends_;
  size_t timed_passed_ = 0;
  Ticks makespan_ = 0;
  std::vector<Frame> frames_;
  std::vector<int> raised_;
  List widened_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_SCHEDULE_H_
