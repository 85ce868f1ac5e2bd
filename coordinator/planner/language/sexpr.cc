#include "coordinator/planner/language/sexpr.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/edit_distance.h"
#include "common/base/status.h"

namespace platy::planner {
namespace {

// Everything that walks a formula recurses, so this bounds the stack.
constexpr size_t kDeepestNesting = 150;
constexpr size_t kLongestQuote = 80;

bool IsWordCharacter(char c) { return absl::ascii_isgraph(c) && c != '(' && c != ')' && c != ';'; }

// All the top-level items of the text, as one list.
absl::StatusOr<Sexpr> ReadAll(absl::string_view text) {
  std::vector<Sexpr> open(1);
  int line = 1;
  size_t line_start = 0;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    Sexpr here = {.line = line, .column = static_cast<int>(at - line_start) + 1};
    size_t next = at + 1;
    if (c == '\n') {
      ++line;
      line_start = next;
    } else if (c == ';') {
      next = std::min(text.find('\n', at), text.size());
    } else if (c == '(') {
      if (open.size() > kDeepestNesting) {
        return ErrorAt(here, absl::StrCat("nesting is deeper than ", kDeepestNesting));
      }
      open.push_back(std::move(here));
    } else if (c == ')') {
      if (open.size() == 1) return ErrorAt(here, "this `)` closes nothing");
      open[open.size() - 2].items.push_back(std::move(open.back()));
      open.pop_back();
    } else if (IsWordCharacter(c)) {
      while (next < text.size() && IsWordCharacter(text[next]) && text[next] != '?') ++next;
      here.word = absl::AsciiStrToLower(text.substr(at, next - at));
      open.back().items.push_back(std::move(here));
    } else if (!absl::ascii_isspace(c)) {
      return ErrorAt(here, "outside comments, PDDL has only printable ASCII characters");
    }
    at = next;
  }
  if (open.size() > 1) return ErrorAt(open.back(), "this `(` is never closed");
  return std::move(open[0]);
}

std::string Place(const Sexpr& where) {
  return absl::StrCat("line ", where.line, ": column ", where.column, ": ");
}

}  // namespace

std::optional<double> Sexpr::number() const {
  double value = 0;
  if (word.find_first_not_of("0123456789.+-e") != word.npos) return std::nullopt;
  if (!absl::SimpleAtod(word, &value) || !std::isfinite(value)) return std::nullopt;
  return value;
}

absl::StatusOr<Sexpr> ReadDefinition(absl::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  ASSIGN_OR_RETURN(Sexpr all, ReadAll(text));
  const size_t first = all.size() > 1 && all[0].head() == "in-package" ? 1 : 0;
  if (all.size() == 0 || all[first].head() != "define") {
    return ErrorAt(all.size() == 0 ? all : all[first],
                   "expected `(define (domain NAME) ...)` or `(define (problem NAME) ...)`");
  }
  if (all.size() > first + 1) {
    return ErrorAt(all[first + 1],
                   "this follows the end of the definition; is there a `)` too many?");
  }
  return std::move(all.items[first]);
}

absl::Status ErrorAt(const Sexpr& where, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(Place(where), message));
}

absl::Status Unsupported(const Sexpr& where, absl::string_view feature) {
  return absl::UnimplementedError(absl::StrCat(Place(where), "no support for ", feature));
}

absl::Status ExpectSize(const Sexpr& list, size_t size, absl::string_view form) {
  if (list.is_list() && list.size() == size) return absl::OkStatus();
  return ErrorAt(list, absl::StrCat("expected `", form, "`"));
}

std::string Quote(absl::string_view name) {
  return absl::StrCat("`", name.substr(0, kLongestQuote),
                      name.size() > kLongestQuote ? "...`" : "`");
}

std::string Suggest(absl::string_view name, const std::vector<std::string>& known) {
  if (name.size() > kLongestQuote) return "";
  const std::string* closest = nullptr;
  size_t least = std::min(name.size(), 3 + name.size() / 6);
  for (const std::string& candidate : known) {
    if (candidate.size() > name.size() + least) continue;
    if (const size_t distance = EditDistance(name, candidate); distance < least) {
      least = distance;
      closest = &candidate;
    }
  }
  return closest == nullptr ? "" : absl::StrCat("; did you mean ", Quote(*closest), "?");
}

}  // namespace platy::planner
