#include "coordinator/planner/search/novelty.h"

#include <algorithm>

namespace platy::planner {
namespace {

// Rows beyond 64 MB track only single facts.
constexpr size_t kMostPartnerWords = 8 << 20;

}  // namespace

int Novelty::Record(const Word* state, int group, const Word* earlier) {
  for (int i = 0; i < words_; ++i)
    fresh_[i] = earlier == nullptr ? state[i] : state[i] & ~earlier[i];
  int novelty = 3;
  ForEachBit(fresh_.data(), words_, [&](int fact) {
    const int key[] = {group, fact};
    const int known = rows_.size();
    const size_t row = rows_.Intern(key);
    if (rows_.size() > known) novelty = 1;
    if ((row + 1) * words_ > kMostPartnerWords) return;
    partners_.resize(std::max(partners_.size(), (row + 1) * words_));
    Word* const partners = partners_.data() + row * words_;
    Word unseen = 0;
    for (int i = 0; i < words_; ++i) {
      unseen |= state[i] & ~partners[i];
      partners[i] |= state[i];
    }
    if (unseen != 0) novelty = std::min(novelty, 2);
  });
  return novelty;
}

}  // namespace platy::planner
