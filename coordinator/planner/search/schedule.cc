#include "coordinator/planner/search/schedule.h"

#include <algorithm>
#include <utility>

namespace platy::planner {
namespace {

using Use = Footprints::Use;
using List = Footprints::List;

bool Reads(Use use) { return use <= Footprints::kLeave; }

bool Commute(Use a, Use b) { return (Reads(a) && Reads(b)) || (a == b && a != Footprints::kSet); }

void Normalize(List& list) {
  std::sort(list.begin(), list.end(),
            [](const auto& a, const auto& b) { return a.variable < b.variable; });
  size_t size = 0;
  for (const Footprints::Access access : list) {
    if (size == 0 || list[size - 1].variable != access.variable) {
      list[size++] = access;
    } else if (Use& use = list[size - 1].use; use != access.use) {
      use = Reads(use) && Reads(access.use) ? Footprints::kRead : Footprints::kSet;
    }
  }
  list.resize(size);
}

// Calls `visit` with the uses in both lists of each variable that they share.
template <typename Visit>
void ForEachShared(const List& first, const List& second, const Visit& visit) {
  auto other = second.begin();
  for (const Footprints::Access& access : first) {
    while (other != second.end() && other->variable < access.variable) ++other;
    if (other != second.end() && other->variable == access.variable) visit(access.use, other->use);
  }
}

class FootprintBuilder {
 public:
  explicit FootprintBuilder(const Task& task)
      : task_(task),
        definitions_(task.facts, kNone),
        seen_(task.facts),
        constrained_(task.facts + task.fluents) {
    for (const Axiom& axiom : task.axioms) definitions_[axiom.fact] = axiom.condition;
    std::vector<int> mentions;
    for (const Wish& wish : task.wishes) {
      for (const Monitor& monitor : wish.monitors) {
        if (monitor.modality == Modality::kAtEnd) continue;
        AddMentions(monitor.first, mentions);
        AddMentions(monitor.second, mentions);
      }
    }
    if (task.clock != kNone) mentions.push_back(~task.clock);
    for (const auto& access : Accesses(mentions, Footprints::kRead))
      constrained_[access.variable] = true;
  }

  // A derived fact stands for all that it may be derived from.
  List Accesses(std::vector<int> mentions, Use use) {
    List list;
    ++round_;
    while (!mentions.empty()) {
      const int variable = mentions.back();
      mentions.pop_back();
      if (variable < 0 || definitions_[variable] == kNone) {
        list.push_back({variable < 0 ? task_.facts + ~variable : variable, use});
      } else if (std::exchange(seen_[variable], round_) != round_) {
        AddMentions(definitions_[variable], mentions);
      }
    }
    Normalize(list);
    return list;
  }

  // One more variable, after the fluents, puts all that the constraints can see into one order.
  List Of(const Snap& snap, List list) {
    for (const auto& access : Accesses(snap.mentions, Footprints::kRead)) list.push_back(access);
    const size_t first_write = list.size();
    for (const GroundEffect& effect : snap.effects) {
      for (const int fact : effect.adds) list.push_back({fact, Footprints::kAdd});
      for (const int fact : effect.deletes) list.push_back({fact, Footprints::kDelete});
      for (const Update& update : effect.updates) {
        list.push_back(
            {task_.facts + update.fluent, update.assigns ? Footprints::kSet : Footprints::kShift});
      }
    }
    const auto writes = std::span(list).subspan(first_write);
    if (std::any_of(writes.begin(), writes.end(),
                    [&](const auto& write) { return constrained_[write.variable]; })) {
      list.push_back({task_.facts + task_.fluents, Footprints::kSet});
    }
    Normalize(list);
    return list;
  }

  bool IsPlain(int condition) const {
    const auto parts = task_.logic.Conjuncts(condition);
    return std::all_of(parts.begin(), parts.end(), [&](int part) {
      const Logic::Condition& node = task_.logic.condition(part);
      return (node.kind == Logic::Condition::kFact || node.kind == Logic::Condition::kNotFact) &&
             definitions_[node.subject] == kNone;
    });
  }

 private:
  void AddMentions(int condition, std::vector<int>& mentions) const {
    ForEachLeaf(task_.logic, condition, [&](const Logic::Condition& leaf) {
      if (leaf.kind != Logic::Condition::kCompare) return mentions.push_back(leaf.subject);
      std::vector<int> fluents;
      task_.logic.CollectFluents(leaf.subject, fluents);
      for (const int fluent : fluents) mentions.push_back(~fluent);
    });
  }

  const Task& task_;
  std::vector<int> definitions_;
  std::vector<int> seen_;
  int round_ = 0;
  std::vector<bool> constrained_;
};

}  // namespace

Footprints::Footprints(const Task& task) {
  if (!task.temporal) return;
  variables = task.facts + task.fluents + 1;
  FootprintBuilder builder(task);
  for (const GroundAction& action : task.actions) {
    const std::vector<int>& held = action.invariant.mentions;
    actions.push_back(
        {builder.Of(action.start, builder.Accesses(held, kEnter)),
         builder.Of(action.end, builder.Accesses(held, kLeave)),
         builder.IsPlain(action.invariant.condition) ? List() : builder.Accesses(held, kRead)});
  }
  timed_writers.resize(variables);
  for (const TimedSnap& snap : task.timed) {
    const int index = static_cast<int>(timed.size());
    for (const Access& access : timed.emplace_back(builder.Of(snap.snap, {})))
      timed_writers[access.variable].push_back(index);
  }
}

Schedule::Schedule(const Task& task, const Footprints& footprints, Ticks margin)
    : task_(task), footprints_(footprints), margin_(margin), history_(footprints.variables) {}

Ticks Schedule::Gap(Use first, Use second) const {
  return first == Footprints::kLeave || second == Footprints::kEnter ? margin_ : kEpsilonTicks;
}

bool Schedule::Raise(int event, Ticks time) {
  Event& target = events_[event];
  if (time <= target.time) return true;
  if (time > target.latest) return false;
  undos_.push_back({event, target.time, target.latest});
  target.time = time;
  makespan_ = std::max(makespan_, time);
  raised_.push_back(event);
  return true;
}

// The network was consistent, so a cycle that needs ever later times goes through the new edge.
bool Schedule::Order(int from, int to, Ticks gap) {
  edges_.push_back({from, to, gap, events_[from].last_edge});
  events_[from].last_edge = static_cast<int>(edges_.size()) - 1;
  raised_.clear();
  if (!Raise(to, events_[from].time + gap)) return false;
  for (size_t next = 0; next < raised_.size(); ++next) {
    const int event = raised_[next];
    if (event == from) return false;
    for (int edge = events_[event].last_edge; edge != kNone; edge = edges_[edge].next) {
      if (!Raise(edges_[edge].to, events_[event].time + edges_[edge].gap)) return false;
    }
  }
  return true;
}

// A variable's history falls into runs of uses that commute. A new use follows the last run that it
// cannot join.
bool Schedule::FollowHistory(int event, const Access& access) {
  const std::vector<Touch>& history = history_[access.variable];
  auto touch = history.rbegin();
  while (touch != history.rend() && Commute(touch->use, access.use)) ++touch;
  for (const auto last = touch;
       touch != history.rend() && (touch == last || Commute(touch->use, last->use)); ++touch) {
    if (events_[touch->event].move == kTimedMove && events_[event].move == kTimedMove) continue;
    if (!Order(touch->event, event, Gap(touch->use, access.use))) return false;
  }
  return true;
}

// The ends and timed snaps that are still to come will follow this event. Saying so now shows early
// that it does not fit.
bool Schedule::PrecedePending(int event, const List& accesses) {
  for (const int end : pending_ends_) {
    Ticks gap = -1;
    ForEachShared(accesses, footprints_.actions[ActionOf(events_[end].move)].end,
                  [&](Use first, Use second) {
                    if (!Commute(first, second)) gap = std::max(gap, Gap(first, second));
                  });
    if (gap >= 0 && !Order(event, end, gap)) return false;
  }
  if (timed_passed_ == task_.timed.size() || events_[event].move == kTimedMove) return true;
  Event& placed = events_[event];
  undos_.push_back({event, placed.time, placed.latest});
  for (const Access& access : accesses) {
    const std::vector<int>& writers = footprints_.timed_writers[access.variable];
    const auto next =
        std::lower_bound(writers.begin(), writers.end(), static_cast<int>(timed_passed_));
    if (next == writers.end()) continue;
    placed.latest =
        std::min(placed.latest, task_.timed[*next].time - Gap(access.use, Footprints::kSet));
  }
  return placed.time <= placed.latest;
}

bool Schedule::Place(int event, const List& footprint) {
  // A change to part of a running invariant was checked against the rest of it, so it reads that.
  const List* accesses = &footprint;
  for (const int end : pending_ends_) {
    const List& watched = footprints_.actions[ActionOf(events_[end].move)].watched;
    bool changes = false;
    ForEachShared(footprint, watched, [&](Use use, Use) { changes |= !Reads(use); });
    if (!changes) continue;
    if (accesses == &footprint) widened_ = footprint;
    widened_.insert(widened_.end(), watched.begin(), watched.end());
    Normalize(widened_);
    accesses = &widened_;
  }
  for (const Access& access : *accesses) {
    if (!FollowHistory(event, access)) return false;
    history_[access.variable].push_back({event, access.use});
    touched_.push_back(access.variable);
  }
  return PrecedePending(event, *accesses);
}

bool Schedule::Start(int action, Interval duration) {
  const int start = static_cast<int>(events_.size());
  const Footprints::Action& footprint = footprints_.actions[action];
  events_.push_back({MoveOf(action, Part::kStart)});
  if (!Place(start, footprint.start)) return false;
  if (!task_.actions[action].durative) return true;
  const int end = start + 1;
  events_.push_back({MoveOf(action, Part::kEnd)});
  pending_ends_.push_back(end);
  return Order(start, end, duration.shortest) && Order(end, start, -duration.longest);
}

bool Schedule::End(int action) {
  const auto pending = std::find_if(pending_ends_.rbegin(), pending_ends_.rend(),
                                    [&](int end) { return ActionOf(events_[end].move) == action; });
  const int end = frames_.back().ended = *pending;
  std::erase(pending_ends_, end);
  return Place(end, footprints_.actions[action].end);
}

bool Schedule::Push(Move move, Interval duration) {
  frames_.push_back({events_.size(), edges_.size(), undos_.size(), touched_.size(), timed_passed_,
                     makespan_, move});
  const int action = ActionOf(move);
  bool fits = false;
  if (move == kTimedMove) {
    const Ticks time = task_.timed[timed_passed_].time;
    events_.push_back({move, time, time});
    fits = Place(static_cast<int>(events_.size()) - 1, footprints_.timed[timed_passed_++]);
  } else if (PartOf(move) == Part::kEnd) {
    fits = End(action);
  } else {
    fits = Start(action, duration);
    if (fits && task_.actions[action].durative && PartOf(move) == Part::kWhole) fits = End(action);
    if (PartOf(move) == Part::kStart) {
      for (const Access& access : footprints_.actions[action].end)
        fits = fits && FollowHistory(pending_ends_.back(), access);
    }
  }
  if (!fits) Pop();
  return fits;
}

void Schedule::Pop() {
  const Frame frame = frames_.back();
  frames_.pop_back();
  for (; undos_.size() > frame.undos; undos_.pop_back()) {
    events_[undos_.back().event].time = undos_.back().time;
    events_[undos_.back().event].latest = undos_.back().latest;
  }
  for (; edges_.size() > frame.edges; edges_.pop_back())
    events_[edges_.back().from].last_edge = edges_.back().next;
  for (; touched_.size() > frame.touched; touched_.pop_back()) history_[touched_.back()].pop_back();
  if (frame.ended != kNone) pending_ends_.push_back(frame.ended);
  std::erase_if(pending_ends_, [&](int end) { return end >= static_cast<int>(frame.events); });
  events_.resize(frame.events);
  timed_passed_ = frame.timed;
  makespan_ = frame.makespan;
}

void Schedule::Clear() {
  while (!frames_.empty()) Pop();
}

uint64_t Schedule::Signature() const {
  uint64_t signature = 0;
  for (const Event& event : events_) signature += Mix(Mix(1, event.move), event.time);
  return signature;
}

std::vector<Schedule::Slot> Schedule::Slots() const {
  std::vector<Slot> slots;
  for (size_t event = 0; event < events_.size(); ++event) {
    if (PartOf(events_[event].move) != Part::kStart) continue;
    const int action = ActionOf(events_[event].move);
    slots.push_back(
        {action, events_[event].time, events_[event + task_.actions[action].durative].time});
  }
  return slots;
}

Ticks Schedule::ReadyTime(int fact) const {
  const std::vector<Touch>& history = history_[fact];
  const auto write = std::find_if(history.rbegin(), history.rend(),
                                  [](const Touch& touch) { return !Reads(touch.use); });
  return write == history.rend() ? 0 : events_[write->event].time;
}

}  // namespace platy::planner
