#include "coordinator/code_checks/report.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy::code_checks {
namespace {

constexpr size_t kMostHintBytes = 2000;
constexpr size_t kMostLineBytes = 400;

enum class Likeness { kSameSpot, kSameText, kSameLine };

std::string KeyOf(const Finding& finding, Likeness likeness) {
  const Diagnostic& diagnostic = finding.diagnostic;
  return absl::StrCat(finding.path, "\n", diagnostic.check(), "\n", diagnostic.severity(), "\n",
                      diagnostic.message(), "\n",
                      likeness == Likeness::kSameLine ? "" : finding.line_text, "\n",
                      likeness == Likeness::kSameText ? 0 : diagnostic.line(), ":",
                      likeness == Likeness::kSameSpot ? diagnostic.column() : 0);
}

}  // namespace

Finding& Report::Add(Sources& sources, const std::string& path, Position start,
                     Diagnostic::Severity severity, absl::string_view code,
                     absl::string_view message) {
  Finding& finding = findings.emplace_back();
  finding.path = path;
  finding.line_text = std::string(
      absl::StripAsciiWhitespace(sources.Text(path).Line(start.line)).substr(0, kMostLineBytes));
  finding.diagnostic.set_check(OneLine(code, 200));
  finding.diagnostic.set_severity(severity);
  finding.diagnostic.set_message(sources.Tidy(message));
  finding.diagnostic.set_line(start.line);
  finding.diagnostic.set_column(start.column);
  return finding;
}

void SetEnd(Diagnostic& diagnostic, Position end) {
  diagnostic.set_end_line(end.line);
  diagnostic.set_end_column(end.column);
}

void AddEdit(v1::CodeFix& fix, int start_index, int end_index, absl::string_view text) {
  v1::CodeEdit& edit = *fix.add_edits();
  edit.set_start_index(start_index);
  edit.set_end_index(end_index);
  edit.set_new_text(CleanUtf8(text));
}

void AddFix(Diagnostic& diagnostic, v1::CodeFix fix) {
  if (!fix.edits().empty()) *diagnostic.mutable_fix() = std::move(fix);
}

void AddSuggestion(Diagnostic& diagnostic, v1::CodeFix fix, absl::string_view description) {
  if (fix.edits().empty()) return;
  fix.set_description(description.empty() ? diagnostic.message() : OneLine(description));
  *diagnostic.add_suggestions() = std::move(fix);
}

void AddHint(Diagnostic& diagnostic, absl::string_view hint) {
  if (hint.empty() || diagnostic.hint().size() > kMostHintBytes) return;
  absl::StrAppend(diagnostic.mutable_hint(), diagnostic.hint().empty() ? "" : "\n", hint);
}

void MarkPreexisting(const std::vector<Finding>& before, std::vector<Finding>& after) {
  std::vector<bool> matched(before.size());
  for (const Likeness likeness : {Likeness::kSameSpot, Likeness::kSameText, Likeness::kSameLine}) {
    std::multimap<std::string, size_t> unmatched;
    for (size_t i = 0; i < before.size(); ++i) {
      if (!matched[i]) unmatched.emplace(KeyOf(before[i], likeness), i);
    }
    for (Finding& finding : after) {
      if (finding.diagnostic.preexisting()) continue;
      const auto twin = unmatched.find(KeyOf(finding, likeness));
      if (twin == unmatched.end()) continue;
      matched[twin->second] = true;
      finding.diagnostic.set_preexisting(true);
      unmatched.erase(twin);
    }
  }
}

}  // namespace platy::code_checks
