#include "coordinator/planner/search/frontier.h"

#include <algorithm>

namespace platy::planner {
namespace {

constexpr int kBoostTurns = 1000;

bool IsPreferred(int queue) {
  return queue == Frontier::kPreferredByKey || queue == Frontier::kPreferredByLandmarks ||
         queue == Frontier::kPreferredLocal;
}

}  // namespace

void Frontier::Open(int node, std::span<const Move> moves, size_t preferred) {
  openings_.push_back(
      {node, moves_.size(), moves_.size() + preferred, moves_.size() + moves.size()});
  moves_.insert(moves_.end(), moves.begin(), moves.end());
}

void Frontier::Push(Queue queue, double key) {
  heaps_[queue].push_back({key, static_cast<int>(openings_.size()) - 1});
  std::push_heap(heaps_[queue].begin(), heaps_[queue].end());
}

void Frontier::PushKind(int distance, int steps) {
  const int key[] = {distance, steps};
  const int kind = kind_keys_.Intern(key);
  kinds_.resize(kind_keys_.size());
  if (kinds_[kind].empty()) filled_kinds_.push_back(kind);
  kinds_[kind].push_back(static_cast<int>(openings_.size()) - 1);
}

void Frontier::ClearLocal() {
  heaps_[kLocal].clear();
  heaps_[kPreferredLocal].clear();
  turns_[kLocal] = turns_[kByKey];
  turns_[kPreferredLocal] = turns_[kPreferredByKey];
}

void Frontier::Boost() {
  turns_[kPreferredByKey] -= kBoostTurns;
  turns_[kPreferredByLandmarks] -= kBoostTurns;
  turns_[kPreferredLocal] -= kBoostTurns;
}

// The queue's best node that has a move left for it, or null.
Frontier::Opening* Frontier::Top(int queue, Random& random) {
  if (queue != kAtRandom) {
    for (std::vector<Entry>& heap = heaps_[queue]; !heap.empty(); heap.pop_back()) {
      Opening& opening = openings_[heap.front().opening];
      if (opening.next < (IsPreferred(queue) ? opening.preferred_end : opening.end))
        return &opening;
      std::pop_heap(heap.begin(), heap.end());
    }
    return nullptr;
  }
  while (!filled_kinds_.empty()) {
    int& kind = filled_kinds_[random.Below(filled_kinds_.size())];
    std::vector<int>& members = kinds_[kind];
    int& member = members[random.Below(members.size())];
    if (Opening& opening = openings_[member]; opening.next < opening.end) return &opening;
    member = members.back();
    members.pop_back();
    if (!members.empty()) continue;
    kind = filled_kinds_.back();
    filled_kinds_.pop_back();
  }
  return nullptr;
}

std::optional<Frontier::Edge> Frontier::Pop(Random& random) {
  while (true) {
    int chosen = kNone;
    for (int queue = 0; queue <= kAtRandom; ++queue) {
      if (queue == kAtRandom ? filled_kinds_.empty() : heaps_[queue].empty()) continue;
      if (chosen == kNone || turns_[queue] < turns_[chosen]) chosen = queue;
    }
    if (chosen == kNone) return std::nullopt;
    if (Opening* opening = Top(chosen, random)) {
      ++turns_[chosen];
      return Edge{opening->node, moves_[opening->next++]};
    }
  }
}

int64_t Frontier::bytes() const {
  size_t bytes =
      openings_.capacity() * (sizeof(Opening) + sizeof(int)) + moves_.capacity() * sizeof(Move);
  for (const std::vector<Entry>& heap : heaps_) bytes += heap.capacity() * sizeof(Entry);
  return static_cast<int64_t>(bytes);
}

}  // namespace platy::planner
