// Ground conditions and expressions, and the packed states that they are evaluated in.
#ifndef PLATY_COORDINATOR_PLANNER_GROUND_LOGIC_H_
#define PLATY_COORDINATOR_PLANNER_GROUND_LOGIC_H_

#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/planner/language/model.h"

namespace platy::planner {

// A state is an array of words: a bit for each fact, then a word for each fluent.
using Word = uint64_t;
using State = std::vector<Word>;

inline int WordsFor(size_t bits) { return static_cast<int>((bits + 63) / 64); }
inline bool Test(const Word* bits, int bit) { return bits[bit >> 6] >> (bit & 63) & 1; }
inline void Set(Word* bits, int bit) { bits[bit >> 6] |= Word{1} << (bit & 63); }
inline void Clear(Word* bits, int bit) { bits[bit >> 6] &= ~(Word{1} << (bit & 63)); }

template <typename Visit>
void ForEachBit(const Word* bits, int words, const Visit& visit) {
  for (int i = 0; i < words; ++i) {
    for (Word word = bits[i]; word != 0; word &= word - 1) visit(i * 64 + std::countr_zero(word));
  }
}

// A sum of fluents with coefficients, less its constant.
using Linear = std::map<int, double>;

// Builds conditions, in negation normal form, and expressions. Each is known by a number, equal
// ones by the same number, and constants are folded away.
class Logic {
 public:
  static constexpr int kTrue = 0;
  static constexpr int kFalse = 1;
  static constexpr int kZero = 0;

  struct Condition {
    enum Kind : uint8_t { kAll, kAny, kFact, kNotFact, kCompare };
    Kind kind = kAll;
    Comparator comparator = Comparator::kEqual;
    int subject = 0;  // The fact, or the expression that is compared with zero.
  };
  struct Quantity {
    enum Kind : uint8_t { kNumber, kFluent, kDuration, kArithmetic };
    Kind kind = kNumber;
    Operator op = Operator::kAdd;
    int left = 0;  // Or the fluent.
    int right = 0;
    double number = 0;
  };

  Logic();

  int Literal(int fact, bool wanted);
  int Comparison(Comparator comparator, int difference);
  int Junction(bool all, std::span<const int> parts);
  int Both(int first, int second);

  int Number(double number) { return Intern({.number = number}); }
  int Fluent(int fluent) { return Intern({.kind = Quantity::kFluent, .left = fluent}); }
  int Duration() { return Intern({.kind = Quantity::kDuration}); }
  int Arithmetic(Operator op, int left, int right);

  int conditions() const { return static_cast<int>(conditions_.size()); }
  const Condition& condition(int id) const { return conditions_[id]; }
  std::span<const int> parts(int id) const { return condition_keys_[id].subspan(1); }
  // The parts of a conjunction, or else `id` itself, which must outlive the result.
  std::span<const int> Conjuncts(const int& id) const {
    return conditions_[id].kind == Condition::kAll ? parts(id) : std::span(&id, 1);
  }
  std::optional<double> ConstantOf(int expression) const;
  // Nothing if it is not linear in the fluents, or uses the duration.
  std::optional<Linear> Linearize(int expression) const;
  // Appends the fluents that it reads, and returns whether it reads the duration.
  bool CollectFluents(int expression, std::vector<int>& fluents) const;
  int64_t bytes() const { return 2 * (condition_keys_.bytes() + quantity_keys_.bytes()); }

  // Says where the fluents start. Call it before evaluating anything.
  void SetFactWords(int words) { fact_words_ = words; }
  int fact_words() const { return fact_words_; }
  double Get(const Word* state, int fluent) const {
    return std::bit_cast<double>(state[fact_words_ + fluent]);
  }
  void Put(Word* state, int fluent, double value) const {
    state[fact_words_ + fluent] = std::bit_cast<Word>(value + 0.0);  // Makes -0 the same as 0.
  }

  bool Holds(int id, const Word* state, double duration = 0) const {
    const Condition& node = conditions_[id];
    if (node.kind == Condition::kFact) return Test(state, node.subject);
    if (node.kind == Condition::kNotFact) return !Test(state, node.subject);
    return id == kTrue || CompoundHolds(id, state, duration);
  }
  double Value(int expression, const Word* state, double duration = 0) const;

 private:
  int Intern(const Condition& node, std::span<const int> key);
  int Intern(const Quantity& node);
  bool CompoundHolds(int id, const Word* state, double duration) const;

  std::vector<Condition> conditions_;
  TupleTable<int> condition_keys_;  // The kind, then the parts.
  std::vector<Quantity> quantities_;
  TupleTable<Word> quantity_keys_;
  std::vector<int> key_;
  int fact_words_ = 0;
};

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_GROUND_LOGIC_H_
