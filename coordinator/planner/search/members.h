// The strategies that take turns in the portfolio.
#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_MEMBERS_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_MEMBERS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/planner/search/best_first.h"

namespace platy::planner {

class Member {
 public:
  // kProved: the space has no plan, or none cheaper than the best. kSpent: it has nothing more to
  // try.
  enum Standing { kActive, kSpent, kProved };
  struct Report {
    Standing standing = kActive;
    std::optional<Candidate> plan;
  };

  virtual ~Member() = default;
  // Goes on from where its last turn ended. `best` is null until there is a plan.
  virtual Report Work(Turn& turn, const Candidate* best) = 0;
  virtual int64_t bytes() const = 0;
};

struct Attempt {
  Tactic tactic;
  int64_t work = 0;  // Rough nanoseconds.
};

// Searches from the initial state in each attempt in turn. It moves on to the next after a plan, or
// when one has done its work, and stays with the last.
std::unique_ptr<Member> NewSearcher(const Arena& arena, std::vector<Attempt> attempts,
                                    uint64_t seed);

// Again and again, ruins part of a plan and has a randomized search complete the rest.
std::unique_ptr<Member> NewRebuilder(const Arena& arena, bool preferred, uint64_t seed);

// Finds the cheapest plan among ever more states around the best one (Nakhost & Müller 2010). For
// monotone tasks without time.
std::unique_ptr<Member> NewNeighbourhood(const Arena& arena);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_MEMBERS_H_
