#include "coordinator/planner/search/members.h"
#include "coordinator/planner/search/replay.h"

namespace platy::planner {
namespace {

class Searcher : public Member {
 public:
  Searcher(const Arena& arena, std::vector<Attempt> attempts, uint64_t seed)
      : attempts_(std::move(attempts)), search_(arena, seed), replayer_(arena) {
    search_.Start(attempts_[0].tactic);
  }

  Report Work(Turn& turn, const Candidate* best) override {
    Report report;
    double bound = best == nullptr ? kInfinity : best->cost;
    const int64_t granted = turn.work_left;
    BestFirst::Status status = search_.Run(turn, bound);
    for (; status == BestFirst::kFound; status = search_.Run(turn, bound)) {
      report.plan = search_.found();
      bound = report.plan->cost;
      if (best == nullptr) break;
    }
    if (report.plan) replayer_.Trim(*report.plan, turn);
    work_ += granted - turn.work_left;

    const bool is_last = current_ + 1 == attempts_.size();
    if (status == BestFirst::kExhausted && (is_last || search_.complete())) {
      report.standing = search_.complete() ? kProved : kSpent;
    } else if (!is_last && (status == BestFirst::kExhausted || report.plan ||
                            work_ > attempts_[current_].work)) {
      search_.Start(attempts_[++current_].tactic);
      work_ = 0;
    }
    return report;
  }

  int64_t bytes() const override { return search_.bytes(); }

 private:
  const std::vector<Attempt> attempts_;
  size_t current_ = 0;
  int64_t work_ = 0;
  BestFirst search_;
  Replayer replayer_;
};

}  // namespace

std::unique_ptr<Member> NewSearcher(const Arena& arena, std::vector<Attempt> attempts,
                                    uint64_t seed) {
  return std::make_unique<Searcher>(arena, std::move(attempts), seed);
}

}  // namespace platy::planner
