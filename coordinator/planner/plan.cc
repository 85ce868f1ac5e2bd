#include "coordinator/planner/plan.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace platy::planner {
namespace {

std::optional<double> ReadTime(absl::string_view text) {
  double time = 0;
  if (!absl::SimpleAtod(text, &time) || !std::isfinite(time)) return std::nullopt;
  return time;
}

std::optional<Step> ReadStep(absl::string_view line) {
  Step step;
  if (const size_t colon = line.find(':'); colon < line.find('(')) {
    absl::string_view label = line.substr(0, colon);
    if (absl::StartsWithIgnoreCase(label, "step")) label.remove_prefix(4);
    step.time = ReadTime(label);
    if (!step.time) return std::nullopt;
    line.remove_prefix(colon + 1);
  }
  if (const size_t bracket = line.find('['); bracket != line.npos) {
    if (!absl::ConsumeSuffix(&line, "]")) return std::nullopt;
    step.duration = ReadTime(line.substr(bracket + 1));
    if (!step.duration) return std::nullopt;
    line = line.substr(0, bracket);
  }
  line = absl::StripAsciiWhitespace(line);
  const bool enclosed = absl::ConsumePrefix(&line, "(");
  if (enclosed ? !absl::ConsumeSuffix(&line, ")") : !step.time) return std::nullopt;
  if (line.find_first_of("()") != line.npos) return std::nullopt;
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    (step.action.empty() ? step.action : step.args.emplace_back()) = absl::AsciiStrToUpper(word);
  }
  if (step.action.empty()) return std::nullopt;
  return step;
}

// At least three decimals, and up to six.
std::string FormatTime(double time) {
  std::string text = absl::StrFormat("%.6f", time);
  for (int i = 0; i < 3 && text.back() == '0'; ++i) text.pop_back();
  return text;
}

}  // namespace

absl::StatusOr<std::vector<Step>> ReadPlan(absl::string_view text) {
  std::vector<Step> steps;
  int number = 0;
  int first_prose = 0;
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find(';')));
    if (line.empty()) continue;
    if (std::optional<Step> step = ReadStep(line)) {
      steps.push_back(*std::move(step));
    } else if (line[0] == '(' || (absl::ascii_isdigit(line[0]) && absl::StrContains(line, ':'))) {
      return absl::InvalidArgumentError(
          absl::StrCat("plan: line ", number,
                       ": expected one step, such as `(go a b)` or `0.5: (bake p1) [10]`"));
    } else if (first_prose == 0) {
      first_prose = number;  // Planners print their plans among other remarks.
    }
  }
  if (steps.empty() && first_prose != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "plan: line ", first_prose, ": this text has no steps; write one a line, as `(go a b)`"));
  }
  return steps;
}

std::string WritePlan(const std::vector<Step>& steps) {
  std::string text;
  for (const Step& step : steps) {
    if (step.time) absl::StrAppend(&text, FormatTime(*step.time), ": ");
    text += Describe(step);
    if (step.duration) absl::StrAppend(&text, " [", FormatTime(*step.duration), "]");
    text += '\n';
  }
  return text;
}

std::string Describe(const Step& step) {
  std::string text = "(" + step.action;
  for (const std::string& argument : step.args) absl::StrAppend(&text, " ", argument);
  return absl::AsciiStrToLower(text) + ")";
}

std::string FormatNumber(double number) { return absl::StrFormat("%.13g", number + 0.0); }

double RoundOff(double number) {
  double rounded = 0;
  return absl::SimpleAtod(FormatNumber(number), &rounded) ? rounded : number;
}

}  // namespace platy::planner
