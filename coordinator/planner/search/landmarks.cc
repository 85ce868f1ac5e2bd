#include "coordinator/planner/search/landmarks.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

namespace platy::planner {
namespace {

using Sorted = std::vector<int>;

// Beyond this many elements merged, only the goals are used.
constexpr int64_t kMostMergeWork = 300'000'000;

void Intersect(Sorted& set, std::span<const int> other) {
  std::erase_if(set,
                [&](int item) { return !std::binary_search(other.begin(), other.end(), item); });
}

// Labels each proposition with those that all ways of reaching it go through, itself included.
class Labels {
 public:
  Labels(const RelaxedGraph& graph, const Word* initial, Meter& meter)
      : graph_(graph), labels_(graph.propositions()), queued_(graph.operators.size(), true) {
    std::vector<int> seeds;
    graph.Seed(initial, seeds);
    for (const int proposition : seeds) labels_[proposition] = {proposition};
    for (size_t op = 0; op < queued_.size(); ++op) queue_.push_back(static_cast<int>(op));
    for (; !queue_.empty() && work_ < kMostMergeWork && meter.Tick(); queue_.pop_front()) {
      const int op = queue_.front();
      queued_[op] = false;
      if (!Gather(op)) continue;
      for (const int proposition : graph.gives[op]) Offer(proposition);
      for (const RelaxedGraph::Boost& boost : graph.boosts[op]) Offer(boost.proposition);
    }
    if (!queue_.empty()) labels_.assign(labels_.size(), {});
  }

  const Sorted& operator[](int proposition) const { return labels_[proposition]; }

  // What all the operators need that can be the first to reach it.
  Sorted SharedNeeds(int proposition) const {
    std::optional<Sorted> shared;
    for (const int op : graph_.achievers[proposition]) {
      const std::span<const int> needs = graph_.needs[op];
      const auto comes_later = [&](int needed) {
        const Sorted& label = labels_[needed];
        return label.empty() || std::binary_search(label.begin(), label.end(), proposition);
      };
      if (std::any_of(needs.begin(), needs.end(), comes_later)) continue;
      if (!shared) shared.emplace(needs.begin(), needs.end());
      Intersect(*shared, needs);
    }
    return shared.value_or(Sorted());
  }

 private:
  // False if something that the operator needs is not reached yet.
  bool Gather(int op) {
    const std::span<const int> needs = graph_.needs[op];
    if (std::any_of(needs.begin(), needs.end(),
                    [&](int needed) { return labels_[needed].empty(); }))
      return false;
    gathered_.clear();
    for (const int needed : needs) {
      merged_.clear();
      std::set_union(gathered_.begin(), gathered_.end(), labels_[needed].begin(),
                     labels_[needed].end(), std::back_inserter(merged_));
      std::swap(gathered_, merged_);
      work_ += static_cast<int64_t>(gathered_.size());
    }
    return true;
  }

  void Offer(int proposition) {
    Sorted& label = labels_[proposition];
    const size_t old_size = label.size();
    if (old_size == 0) label = gathered_;
    if (old_size != 0) Intersect(label, gathered_);
    const auto place = std::lower_bound(label.begin(), label.end(), proposition);
    if (place == label.end() || *place != proposition) label.insert(place, proposition);
    if (label.size() == old_size) return;
    for (const int op : graph_.consumers[proposition]) {
      if (!queued_[op]) queue_.push_back(op);
      queued_[op] = true;
    }
  }

  const RelaxedGraph& graph_;
  std::vector<Sorted> labels_;  // Empty while unreached.
  std::deque<int> queue_;
  std::vector<bool> queued_;
  Sorted gathered_, merged_;
  int64_t work_ = 0;
};

}  // namespace

Landmarks::Landmarks(const RelaxedGraph& graph, const Word* initial, Meter& meter) : graph_(graph) {
  const Labels labels(graph, initial, meter);
  std::vector<int> index(graph.propositions(), kNone);
  const auto add = [&](int proposition) {
    const bool can_be_tested =
        proposition < graph.space.task().facts || graph.meanings[proposition].condition != kNone;
    if (index[proposition] != kNone || !can_be_tested) return;
    index[proposition] = static_cast<int>(landmarks_.size());
    landmarks_.push_back({proposition});
  };
  for (const int goal : graph.goals) {
    add(goal);
    landmarks_[index[goal]].is_goal = true;
    for (const int proposition : labels[goal]) add(proposition);
  }
  for (size_t later = 0; later < landmarks_.size(); ++later) {
    landmarks_[later].needs = labels.SharedNeeds(landmarks_[later].proposition);
    for (const int needed : landmarks_[later].needs) {
      if (index[needed] == kNone) continue;
      landmarks_[index[needed]].enables.push_back(static_cast<int>(later));
      const std::span<const int> achievers = graph.achievers[landmarks_[later].proposition];
      const auto needs_it = [&](int op) {
        return std::binary_search(graph.needs[op].begin(), graph.needs[op].end(), needed);
      };
      if (std::all_of(achievers.begin(), achievers.end(), needs_it))
        landmarks_[later].always_needs.push_back(index[needed]);
    }
  }
}

int Landmarks::Advance(const Word* state, Word* accepted, Scratch& scratch) const {
  const int count = static_cast<int>(landmarks_.size());
  // A landmark is settled if it holds, or has been counted.
  auto& [missing, is_settled] = scratch;
  missing.clear();
  is_settled.resize(count);
  for (int i = 0; i < count; ++i) {
    is_settled[i] = graph_.IsTrue(landmarks_[i].proposition, state);
    if (is_settled[i]) Set(accepted, i);
  }
  const auto is_ahead = [&](int landmark) { return !Test(accepted, landmark); };
  const auto require = [&](int landmark) {
    if (!std::exchange(scratch.is_settled[landmark], true)) scratch.missing.push_back(landmark);
  };
  for (int i = 0; i < count; ++i) {
    const std::vector<int>& enables = landmarks_[i].enables;
    if (!is_settled[i] && (is_ahead(i) || landmarks_[i].is_goal ||
                           std::any_of(enables.begin(), enables.end(), is_ahead)))
      require(i);
  }
  for (size_t next = 0; next < missing.size(); ++next) {
    for (const int needed : landmarks_[missing[next]].always_needs) require(needed);
  }
  return static_cast<int>(missing.size());
}

}  // namespace platy::planner
