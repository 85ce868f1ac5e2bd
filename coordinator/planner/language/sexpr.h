// PDDL's surface: nested lists of words, each with its place in the text.
#ifndef PLATY_COORDINATOR_PLANNER_LANGUAGE_SEXPR_H_
#define PLATY_COORDINATOR_PLANNER_LANGUAGE_SEXPR_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace platy::planner {

struct Sexpr {
  std::string word;  // In lower case. Empty for a list.
  std::vector<Sexpr> items;
  int line = 1;
  int column = 1;

  bool is_list() const { return word.empty(); }
  size_t size() const { return items.size(); }
  const Sexpr& operator[](size_t index) const { return items[index]; }
  // A list's first word, or "".
  absl::string_view head() const { return items.empty() ? "" : absl::string_view(items[0].word); }
  // All but the first `skipped` items.
  std::span<const Sexpr> rest(size_t skipped = 1) const {
    return std::span(items).subspan(std::min(skipped, items.size()));
  }
  std::optional<double> number() const;
};

// Reads the one `(define ...)` that a file holds.
absl::StatusOr<Sexpr> ReadDefinition(absl::string_view text);

// "line L: column C: " and the message.
absl::Status ErrorAt(const Sexpr& where, absl::string_view message);
// For PDDL that is outside the planner's language. Its code is UNIMPLEMENTED.
absl::Status Unsupported(const Sexpr& where, absl::string_view feature);
// Fails unless `list` has `size` items. `form` shows how it is written.
absl::Status ExpectSize(const Sexpr& list, size_t size, absl::string_view form);

// A name in backquotes, shortened if it is very long.
std::string Quote(absl::string_view name);
// "; did you mean `x`?" if one of `known` is close to `name`, else "".
std::string Suggest(absl::string_view name, const std::vector<std::string>& known);

}  // namespace platy::planner

#endif  // PLATY_COORDINATOR_PLANNER_LANGUAGE_SEXPR_H_
