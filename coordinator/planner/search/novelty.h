#ifndef PLATY_COORDINATOR_PLANNER_SEARCH_NOVELTY_H_
#define PLATY_COORDINATOR_PLANNER_SEARCH_NOVELTY_H_

#include <cstdint>
#include <vector>

#include "coordinator/planner/ground/logic.h"

namespace platy::planner {

// How new a state is among those of its class (Lipovetzky & Geffner 2017).
class Novelty {
 public:
  explicit Novelty(int fact_words) : words_(fact_words), fresh_(fact_words) {}

  // Records the state. 1 if it has a fact that the class has not had, 2 if such a pair, else 3.
  // `earlier`, if not null, is a recorded state of the same class, whose facts need no new look.
  int Record(const Word* state, int group, const Word* earlier);
  int64_t bytes() const {
    return rows_.bytes() + static_cast<int64_t>(partners_.capacity() * sizeof(Word));
  }

 private:
  int words_;
  TupleTable<int> rows_;        // Class and fact.
  std::vector<Word> partners_;  // For each row, the facts seen together with it.
  State fresh_;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_SEARCH_NOVELTY_H_
