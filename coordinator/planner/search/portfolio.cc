#include "coordinator/planner/search/portfolio.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "coordinator/planner/search/members.h"

namespace platy::planner {
namespace {

// A member's share of a round, in rough nanoseconds. It doubles up to the longest.
constexpr int64_t kShortestTurn = 2'000'000;
constexpr int64_t kLongestTurn = 32'000'000;
constexpr int64_t kHillClimbingWork = 1'000'000'000;
constexpr int64_t kFirstPassWork = 100'000'000;
constexpr int64_t kShortestRestart = 8'000'000;
constexpr int64_t kRestartWorkPerAction = 4000;
constexpr size_t kRestarts = 1000;
constexpr int kRoundsBeforeReinforcing = 5;
// A task with fewer actions than this gets that much less patience.
constexpr double kActionsForFullPatience = 100;
// Above this many actions, splitting all is too slow to improve a plan.
constexpr size_t kMostActionsToSplit = 200;
constexpr int kRebuilders = 4;

class Portfolio {
 public:
  Portfolio(const Task& task, const Options& options, const Budget& budget, const Judge& judge)
      : task_(task), options_(options), budget_(budget), judge_(judge), meter_(budget) {}

  SearchResult Run(double patience) {
    patience *= std::min(1.0, static_cast<double>(task_.actions.size()) / kActionsForFullPatience);
    result_.outcome = FindPlan();
    if (best_ && options_.optimize) result_.ending = Improve(static_cast<int64_t>(patience * 1e9));
    return result_;
  }

 private:
  struct Seat {
    std::string name;
    std::unique_ptr<Member> member;
    bool decisive = false;  // When it has nothing more to try, nor have the others.
  };

  // Null if the budget does not allow it.
  const Arena* ArenaFor(Space::Splitting splitting) {
    std::unique_ptr<Arena>& arena = arenas_[splitting];
    if (arena == nullptr) arena = std::make_unique<Arena>(task_, splitting, meter_);
    out_of_memory_ |= meter_.spent() && !budget_.OutOfTime();
    return meter_.spent() ? nullptr : arena.get();
  }

  void AddSearcher(const char* name, const Arena& arena, std::vector<Attempt> attempts,
                   bool decisive = false) {
    for (Attempt& attempt : attempts) attempt.tactic.preferred = options_.helpful_actions;
    seats_.push_back({name, NewSearcher(arena, std::move(attempts), ++seeds_), decisive});
  }

  void AddFinder(const char* name, const Arena& arena, const Tactic& tactic) {
    AddSearcher(name, arena, {{tactic}});
  }

  void SeatFinders(const Arena& arena) {
    const Tactic weighted = {.weight_steps = options_.weight_g,
                             .weight_distance = options_.weight_h};
    if (options_.search == Search::kBestFirst)
      return AddFinder("weighted best-first search", arena, weighted);
    if (options_.search == Search::kHillClimbing) {
      return AddSearcher("hill-climbing, then best-first search", arena,
                         {{{.hill_climb = true}, kHillClimbingWork}, {weighted}});
    }
    AddFinder("greedy search with landmarks", arena, {.landmarks = true, .local = true});
    AddFinder("greedy search with lookahead", arena,
              {.novelty = true, .local = true, .lookahead = true, .ambition = {.replenish = true}});
    AddFinder("width search", arena, {.relaxed_plan = false, .landmarks = true, .novelty = true});
    // Cheap or short steps are the ones that leave room under a deadline or a quota.
    AddFinder("greedy search with exploration", arena,
              {.broadly = true,
               .novelty = true,
               .explore = true,
               .reopen = task_.temporal,
               .watch_deadlines = !task_.timed.empty(),
               .by_cost = true,
               .weight_paid = task_.temporal ? 0.5 : 0,
               .weight_to_pay = 1});
  }

  // Greedy searches that have taken a wrong turn take long to undo it, so these start over often,
  // at the intervals of Luby, Sinclair & Zuckerman (1993).
  std::vector<Attempt> Restarts() {
    std::vector<int64_t> lengths = {1};
    while (lengths.size() < kRestarts) {
      const std::vector<int64_t> again = lengths;
      lengths.insert(lengths.end(), again.begin(), again.end());
      lengths.push_back(2 * again.back());
    }
    const int64_t unit = std::max(
        kShortestRestart, kRestartWorkPerAction * static_cast<int64_t>(task_.actions.size()));
    Random random(++seeds_);
    std::vector<Attempt> attempts;
    for (const int64_t length : lengths) {
      const bool timed = !task_.timed.empty();
      attempts.push_back({{.broadly = random.OneIn(2),
                           .boost = random.OneIn(2),
                           .landmarks = !random.OneIn(3),
                           .novelty = random.OneIn(2),
                           .local = random.OneIn(2),
                           .lookahead = random.OneIn(2),
                           .reopen = timed,
                           .watch_deadlines = timed,
                           .goal_order = &*goal_order_,
                           .agenda = random.OneIn(2),
                           .by_cost = random.OneIn(2),
                           .noise = random.Fraction(),
                           .ambition = {.replenish = random.OneIn(2)},
                           .weight_paid = timed ? random.Fraction() : 0},
                          length * unit});
    }
    return attempts;
  }

  // These take longer to prepare than an easy task takes to solve.
  void SeatReinforcements() {
    if (const Arena* arena = ArenaFor(Space::kEnvelopes); arena != nullptr && arena->landmarks &&
                                                          options_.search == Search::kAuto &&
                                                          !seats_.empty()) {
      goal_order_.emplace(task_, *arena->landmarks, meter_);
      if (!goal_order_->empty())
        AddFinder("greedy search with ordered goals", *arena,
                  {.boost = false,
                   .landmarks = true,
                   .novelty = true,
                   .goal_order = &*goal_order_,
                   .agenda = true});
      AddSearcher("restarting greedy search", *arena, Restarts());
    }
    if (const Arena* arena = task_.temporal ? ArenaFor(Space::kAll) : nullptr) {
      AddFinder("greedy search over starts and ends", *arena, {.novelty = true});
      AddFinder("search over schedules", *arena,
                {.explore = true,
                 .tell_schedules_apart = true,
                 .watch_deadlines = !task_.timed.empty(),
                 .weight_steps = 0.2});
    }
  }

  void SeatImprovers(const Arena& arena) {
    std::vector<Attempt> passes;
    for (const double weight : {options_.weight_h, 3.0, 2.0, 1.0}) {
      if (!passes.empty() && weight * options_.weight_g >= options_.weight_h) continue;
      passes.push_back({{.reopen = true,
                         .by_cost = true,
                         .ambition = {Ambition::kWorthwhile},
                         .weight_distance = 0.1 * weight,
                         .weight_paid = passes.empty() ? options_.weight_g : 1,
                         .weight_to_pay = weight,
                         .weight_wishes = weight},
                        kFirstPassWork << passes.size()});
    }
    AddSearcher("restarting weighted A*", arena, passes, !task_.temporal);
    if (!task_.temporal && task_.monotone)
      seats_.push_back({"neighbourhood search", NewNeighbourhood(arena)});
    if (task_.temporal && task_.actions.size() <= kMostActionsToSplit) {
      passes.back().tactic.tell_schedules_apart = true;
      if (const Arena* split = ArenaFor(Space::kAll))
        AddSearcher("search over schedules", *split, {passes.back()}, true);
    }
    for (int i = 0; i < kRebuilders; ++i) {
      seats_.push_back(
          {"rebuilding", NewRebuilder(arena, options_.helpful_actions, 1000 * ++seeds_)});
    }
  }

  // A member's turn is cut short once an earlier member has a proof, or the first plan.
  std::vector<Member::Report> TakeTurns(std::deque<Turn>& turns) {
    std::vector<Member::Report> reports(seats_.size());
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t seat = next++; seat < seats_.size(); seat = next++) {
        reports[seat] = seats_[seat].member->Work(turns[seat], best_ ? &*best_ : nullptr);
        if (reports[seat].standing != Member::kProved && (best_ || !reports[seat].plan)) continue;
        for (size_t later = seat + 1; later < seats_.size(); ++later) turns[later].abandoned = true;
      }
    };
    std::vector<std::thread> helpers;
    for (size_t i = 1; i < std::min<size_t>(options_.threads, seats_.size()); ++i)
      helpers.emplace_back(work);
    work();
    for (std::thread& helper : helpers) helper.join();
    return reports;
  }

  void Consider(Seat& seat, Candidate plan) {
    if (best_ && !IsBetter(plan, *best_)) return;
    if (!judge_(plan)) {
      rejected_ = true;
      return;
    }
    if (!best_) result_.first_finder = seat.name;
    if (!best_ || IsCheaper(plan.cost, best_->cost)) improved_at_ = work_;
    best_ = std::move(plan);
  }

  // Vectors double as they grow, so the members together get under half of the memory.
  void KeepToMemory() {
    int64_t total = 0;
    for (const Seat& seat : seats_) total += seat.member->bytes();
    if (total < budget_.bytes() * 2 / 5) return;
    out_of_memory_ = true;
    seats_.erase(std::max_element(seats_.begin(), seats_.end(), [](const Seat& a, const Seat& b) {
      return a.member->bytes() < b.member->bytes();
    }));
  }

  void PlayRound() {
    const int64_t share = std::min(kShortestTurn << std::min(rounds_++, 16), kLongestTurn);
    const int64_t seats = static_cast<int64_t>(seats_.size());
    const int64_t left = options_.max_evaluated - result_.evaluated;
    std::deque<Turn> turns;
    const auto evaluations = [&](int64_t seat) { return left / seats + (seat < left % seats); };
    for (int64_t seat = 0; seat < seats; ++seat)
      turns.emplace_back(budget_, share, evaluations(seat));
    std::vector<Member::Report> reports = TakeTurns(turns);

    const bool had_plan = best_.has_value();
    std::vector<size_t> finders;
    for (int64_t seat = 0; seat < seats && !turns[seat].abandoned; ++seat) {
      result_.evaluated += evaluations(seat) - turns[seat].evaluations_left;
      work_ += share - turns[seat].work_left;
      if (reports[seat].plan) finders.push_back(seat);
    }
    std::stable_sort(finders.begin(), finders.end(), [&](size_t a, size_t b) {
      return IsBetter(*reports[a].plan, *reports[b].plan);
    });
    for (const size_t seat : finders) Consider(seats_[seat], *reports[seat].plan);
    if (!had_plan && best_) return;
    for (int64_t seat = seats; seat-- > 0;) {
      if (reports[seat].standing == Member::kActive) continue;
      proved_ |= reports[seat].standing == Member::kProved && !rejected_;
      finished_ |= seats_[seat].decisive;
      seats_.erase(seats_.begin() + seat);
    }
    KeepToMemory();
  }

  std::optional<Outcome> LimitReached() const {
    if (budget_.OutOfTime()) return Outcome::kTimeLimit;
    if (result_.evaluated >= options_.max_evaluated) return Outcome::kEvaluationLimit;
    if (seats_.empty()) return out_of_memory_ ? Outcome::kMemoryLimit : Outcome::kGaveUp;
    return std::nullopt;
  }

  Outcome FindPlan() {
    if (const Arena* arena = ArenaFor(Space::kEnvelopes)) SeatFinders(*arena);
    for (bool reinforced = false; !best_ && !proved_; PlayRound()) {
      if (!reinforced && (seats_.empty() || rounds_ == kRoundsBeforeReinforcing)) {
        reinforced = true;
        SeatReinforcements();
      }
      if (const std::optional<Outcome> limit = LimitReached()) return *limit;
    }
    return best_ ? Outcome::kSolved : Outcome::kUnsolvable;
  }

  Outcome Improve(int64_t patience) {
    seats_.clear();
    rounds_ = 0;
    out_of_memory_ = false;
    SeatImprovers(*best_->arena);
    for (; !finished_ && !proved_; PlayRound()) {
      if (const std::optional<Outcome> limit = LimitReached()) return *limit;
      if (work_ - improved_at_ > std::max(patience, 2 * improved_at_)) return Outcome::kGaveUp;
    }
    result_.optimal =
        proved_ && !task_.temporal && task_.monotone && task_.exact_cost && !task_.costs_vary;
    return result_.optimal ? Outcome::kSolved : Outcome::kGaveUp;
  }

  const Task& task_;
  const Options& options_;
  const Budget& budget_;
  const Judge& judge_;
  Meter meter_;
  std::unique_ptr<Arena> arenas_[2];  // By Space::Splitting.
  std::optional<GoalOrder> goal_order_;
  std::vector<Seat> seats_;
  std::optional<Candidate> best_;
  SearchResult result_;
  uint64_t seeds_ = 0;
  int rounds_ = 0;
  int64_t work_ = 0;
  int64_t improved_at_ = 0;
  bool proved_ = false;
  bool finished_ = false;
  bool rejected_ = false;  // The judge refused a plan, so the search and the model disagree.
  bool out_of_memory_ = false;
};

}  // namespace

SearchResult RunPortfolio(const Task& task, const Options& options, const Budget& budget,
                          double patience, const Judge& judge) {
  return Portfolio(task, options, budget, judge).Run(patience);
}

}  // namespace platy::planner
