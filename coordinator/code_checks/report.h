// What a run of a checker found.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_REPORT_H_
#define PLATY_COORDINATOR_CODE_CHECKS_REPORT_H_

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/code_checks/source_text.h"
#include "platy/v1/checks.pb.h"

namespace platy::code_checks {

using Diagnostic = v1::CodeDiagnostic;

struct Place {
  std::string path;
  int line = 1;
};

struct Finding {
  // As Sources::Locate gives it.
  std::string path;
  Diagnostic diagnostic;
  // The text of its line, by which it is recognised after the line has moved.
  std::string line_text;
  // The includes, instantiations and notes that the checker gave with it.
  std::vector<Place> trail;

  bool is_error() const { return diagnostic.severity() == Diagnostic::SEVERITY_ERROR; }
};

struct Report {
  // A finding that the checker gave no code has an empty `check`.
  std::vector<Finding> findings;
  // The files that the checker looked at, if it says.
  std::optional<std::set<std::string>> files_seen;
  // Files that it says it skipped.
  std::set<std::string> files_ignored;
  // If not empty, why a file without findings cannot be called clean.
  std::string incomplete;

  Finding& Add(Sources& sources, const std::string& path, Position start,
               Diagnostic::Severity severity, absl::string_view code, absl::string_view message);
};

void SetEnd(Diagnostic& diagnostic, Position end);
void AddEdit(v1::CodeFix& fix, int start_index, int end_index, absl::string_view text);
// A fix without edits is dropped.
void AddFix(Diagnostic& diagnostic, v1::CodeFix fix);
void AddSuggestion(Diagnostic& diagnostic, v1::CodeFix fix, absl::string_view description);
void AddHint(Diagnostic& diagnostic, absl::string_view hint);

// Sets `preexisting` on those of `after` that match one of `before`, each of which matches once.
void MarkPreexisting(const std::vector<Finding>& before, std::vector<Finding>& after);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_REPORT_H_
