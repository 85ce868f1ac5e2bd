#include "coordinator/planner/ground/logic.h"

#include <algorithm>
#include <cmath>

namespace platy::planner {

Logic::Logic() {
  for (const Condition::Kind kind : {Condition::kAll, Condition::kAny}) {
    const int key[] = {kind};
    Intern({kind}, key);
  }
  Number(0);
}

int Logic::Intern(const Condition& node, std::span<const int> key) {
  const int id = condition_keys_.Intern(key);
  if (id == conditions()) conditions_.push_back(node);
  return id;
}

int Logic::Intern(const Quantity& node) {
  const Word key[] = {Word{node.kind} << 8 | static_cast<Word>(node.op),
                      static_cast<Word>(node.left), static_cast<Word>(node.right),
                      std::bit_cast<Word>(node.number + 0.0)};
  const int id = quantity_keys_.Intern(key);
  if (id == static_cast<int>(quantities_.size())) quantities_.push_back(node);
  return id;
}

int Logic::Literal(int fact, bool wanted) {
  const Condition node = {.kind = wanted ? Condition::kFact : Condition::kNotFact, .subject = fact};
  const int key[] = {node.kind, fact};
  return Intern(node, key);
}

int Logic::Comparison(Comparator comparator, int difference) {
  if (const std::optional<double> constant = ConstantOf(difference)) {
    return Compare(comparator, *constant) ? kTrue : kFalse;
  }
  const int key[] = {Condition::kCompare, static_cast<int>(comparator), difference};
  return Intern({Condition::kCompare, comparator, difference}, key);
}

int Logic::Junction(bool all, std::span<const int> parts) {
  const Condition::Kind kind = all ? Condition::kAll : Condition::kAny;
  const int decisive = all ? kFalse : kTrue;
  key_.assign(1, kind);
  for (const int& part : parts) {
    if (part == decisive) return decisive;
    const std::span<const int> flat =
        conditions_[part].kind == kind ? this->parts(part) : std::span(&part, 1);
    key_.insert(key_.end(), flat.begin(), flat.end());
  }
  std::sort(key_.begin() + 1, key_.end());
  key_.erase(std::unique(key_.begin() + 1, key_.end()), key_.end());
  return key_.size() == 2 ? key_[1] : Intern({kind}, key_);
}

int Logic::Both(int first, int second) {
  const int parts[] = {first, second};
  return Junction(true, parts);
}

int Logic::Arithmetic(Operator op, int left, int right) {
  const std::optional<double> first = ConstantOf(left);
  const std::optional<double> second = ConstantOf(right);
  if (first && second) return Number(Calculate(op, *first, *second));
  if (std::isnan(first.value_or(0) + second.value_or(0))) return Number(NAN);
  if (right == kZero && (op == Operator::kAdd || op == Operator::kSubtract)) return left;
  if (left == kZero && op == Operator::kAdd) return right;
  return Intern({Quantity::kArithmetic, op, left, right});
}

std::optional<double> Logic::ConstantOf(int expression) const {
  if (quantities_[expression].kind != Quantity::kNumber) return std::nullopt;
  return quantities_[expression].number;
}

std::optional<Linear> Logic::Linearize(int expression) const {
  const Quantity& node = quantities_[expression];
  if (node.kind == Quantity::kNumber) return Linear();
  if (node.kind == Quantity::kFluent) return Linear{{node.left, 1}};
  if (node.kind == Quantity::kDuration) return std::nullopt;
  std::optional<Linear> left = Linearize(node.left);
  std::optional<Linear> right = Linearize(node.right);
  if (!left || !right) return std::nullopt;
  if (node.op == Operator::kAdd || node.op == Operator::kSubtract) {
    for (const auto& [fluent, weight] : *right)
      (*left)[fluent] = Calculate(node.op, (*left)[fluent], weight);
    return left;
  }
  std::optional<double> factor = ConstantOf(node.right);
  if (!factor && node.op == Operator::kMultiply) {
    factor = ConstantOf(node.left);
    left = std::move(right);
  }
  if (!factor) return std::nullopt;
  for (auto& [fluent, weight] : *left) weight = Calculate(node.op, weight, *factor);
  return left;
}

bool Logic::CollectFluents(int expression, std::vector<int>& fluents) const {
  const Quantity& node = quantities_[expression];
  if (node.kind == Quantity::kFluent) fluents.push_back(node.left);
  if (node.kind != Quantity::kArithmetic) return node.kind == Quantity::kDuration;
  const bool on_the_left = CollectFluents(node.left, fluents);
  return CollectFluents(node.right, fluents) || on_the_left;
}

bool Logic::CompoundHolds(int id, const Word* state, double duration) const {
  const Condition& node = conditions_[id];
  if (node.kind == Condition::kCompare)
    return Compare(node.comparator, Value(node.subject, state, duration));
  const bool all = node.kind == Condition::kAll;
  for (const int part : parts(id)) {
    if (Holds(part, state, duration) != all) return !all;
  }
  return all;
}

double Logic::Value(int expression, const Word* state, double duration) const {
  const Quantity& node = quantities_[expression];
  if (node.kind == Quantity::kNumber) return node.number;
  if (node.kind == Quantity::kFluent) return Get(state, node.left);
  if (node.kind == Quantity::kDuration) return duration;
  return Calculate(node.op, Value(node.left, state, duration), Value(node.right, state, duration));
}

}  // namespace platy::planner
