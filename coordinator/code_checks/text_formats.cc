// The formats that give a finding a line.
#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/code_checks/formats.h"

namespace platy::code_checks {
namespace {

std::vector<std::string> PlainLines(const CheckerOutput& output) {
  static const LazyRE2 kColour = {R"(\x1b\[[0-9;]*[mK]|\x1b\]8;;[^\x07\x1b]*(?:\x07|\x1b\\)|\r)"};
  std::string text = CleanUtf8(absl::StrCat(output.out, "\n", output.err));
  RE2::GlobalReplace(&text, *kColour, "");
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

int NumberOr1(const std::string& digits) {
  int number = 0;
  return absl::SimpleAtoi(digits, &number) ? number : 1;
}

Diagnostic::Severity SeverityOf(const std::string& word) {
  if (word.empty() || absl::EndsWithIgnoreCase(word, "error")) return Diagnostic::SEVERITY_ERROR;
  return absl::EqualsIgnoreCase(word, "warning") ? Diagnostic::SEVERITY_WARNING
                                                 : Diagnostic::SEVERITY_INFO;
}

// `file:line:column: severity: message [code]`, of which the column, the severity and the code
// may be missing.
class GccReader {
 public:
  GccReader(Sources& sources, ColumnUnit columns) : sources_(sources), columns_(columns) {}

  absl::StatusOr<Report> Read(const std::vector<std::string>& lines) {
    static const LazyRE2 kIncluded = {
        R"((?:In file included| +) from (.+?):(\d{1,9})(?::\d+)?[:,])"};
    static const LazyRE2 kLocated = {R"((?:vet: )?(\S.*?):(\d{1,9})(?::(\d{1,9}))?: (.*))"};
    static const LazyRE2 kCaret = {R"([ ~]*\^[ ~]*)"};
    static const LazyRE2 kUnlocatedError = {R"([^\s:]+: (?:fatal )?error: .*)"};
    for (size_t i = 0; i < lines.size(); ++i) {
      std::string name, line, column, rest;
      // Clang quotes source without a margin, above a line that points into it.
      if (i + 1 < lines.size() && RE2::FullMatch(lines[i + 1], *kCaret) &&
          !(RE2::FullMatch(lines[i], *kLocated, &name) && sources_.Has(sources_.Locate(name)))) {
        continue;
      }
      if (absl::StartsWith(lines[i], "fix-it:")) {
        ReadFixIt(lines[i]);
      } else if (RE2::FullMatch(lines[i], *kIncluded, &name, &line)) {
        if (lines[i][0] != ' ' && std::exchange(trail_used_, false)) trail_.clear();
        trail_.push_back({sources_.Locate(name), NumberOr1(line)});
      } else if (RE2::FullMatch(lines[i], *kLocated, &name, &line, &column, &rest)) {
        if (absl::StartsWith(rest, "internal compiler error")) {
          return absl::InternalError(sources_.Tidy(lines[i]));
        }
        ReadLocated({sources_.Locate(name), NumberOr1(line)}, NumberOr1(column), rest);
      } else if (RE2::FullMatch(lines[i], *kUnlocatedError)) {
        report_.incomplete = sources_.Tidy(lines[i]);
      }
    }
    return std::move(report_);
  }

 private:
  void ReadLocated(const Place& place, int column, const std::string& text) {
    static const LazyRE2 kSeverity = {
        R"((?i)((?:fatal )?error|warning|note|info|remark|help|style)(?:\[(\S+)\])?: *(.*))"};
    static const LazyRE2 kLastCode = {R"((.*\S) +\[(-?[A-Za-z][\w.,=+/-]+)\])"};
    static const LazyRE2 kFirstCode = {R"(([A-Z]+\d+):? +(?:\[\*\] )?(.*))"};
    std::string word, code, message = text;
    if (!RE2::FullMatch(text, *kSeverity, &word, &code, &message)) {
      // GCC indents the places that a template was instantiated from. They say more than includes.
      if (absl::StartsWith(text, " ")) return void(trail_.insert(trail_.begin(), place));
      if (!sources_.Has(place.path)) return;
      RE2::FullMatch(text, *kFirstCode, &code, &message);
    }
    if (code.empty()) RE2::FullMatch(std::string(message), *kLastCode, &message, &code);
    const Position start = sources_.Text(place.path).At(place.line, column, columns_);
    fix_ = nullptr;
    note_.clear();
    if (word == "note" && code.empty() && !report_.findings.empty()) {
      note_ = sources_.Tidy(message);
      Finding& last = report_.findings.back();
      last.trail.push_back(place);
      return AddHint(last.diagnostic,
                     absl::StrCat(CleanUtf8(place.path), ":", place.line, ": ", note_));
    }
    report_.Add(sources_, place.path, start, SeverityOf(word), WarningOption(code), message).trail =
        trail_;
    trail_used_ = true;
  }

  // Belongs to the finding or the note before it. Its columns count bytes.
  void ReadFixIt(const std::string& text) {
    static const LazyRE2 kFixIt = {R"re(fix-it:"(.*)":\{(\d+):(\d+)-(\d+):(\d+)\}:"(.*)")re"};
    std::string name, replacement;
    int line = 0, column = 0, end_line = 0, end_column = 0;
    if (report_.findings.empty() ||
        !RE2::FullMatch(text, *kFixIt, &name, &line, &column, &end_line, &end_column,
                        &replacement) ||
        !absl::CUnescape(name, &name) || !absl::CUnescape(replacement, &replacement)) {
      return;
    }
    Finding& last = report_.findings.back();
    if (sources_.Locate(name) != last.path) return;
    if (fix_ == nullptr) {
      fix_ = note_.empty() ? last.diagnostic.mutable_fix() : last.diagnostic.add_suggestions();
      if (!note_.empty()) fix_->set_description(note_);
    }
    const SourceText& source = sources_.Text(last.path);
    AddEdit(*fix_, source.At(line, column, ColumnUnit::kBytes).index,
            source.At(end_line, end_column, ColumnUnit::kBytes).index, replacement);
  }

  Sources& sources_;
  const ColumnUnit columns_;
  Report report_;
  // Compilers print the way to a header once, for all the findings in it.
  std::vector<Place> trail_;
  bool trail_used_ = false;
  std::string note_;
  v1::CodeFix* fix_ = nullptr;
};

// tsc checks no types at all while any file has a syntax error, or its options are wrong.
bool StopsTsc(const Finding& finding) {
  static const LazyRE2 kSyntax = {"TS(100[235]|1109|1110|112[678]|113[14-8]|116[01]|143[45])"};
  return finding.is_error() && (RE2::FullMatch(finding.diagnostic.check(), *kSyntax) ||
                                absl::StartsWith(BaseName(finding.path), "tsconfig."));
}

}  // namespace

absl::StatusOr<Report> ReadGcc(const CheckerOutput& output, Sources& sources) {
  return GccReader(sources, output.columns).Read(PlainLines(output));
}

absl::StatusOr<Report> ReadTsc(const CheckerOutput& output, Sources& sources) {
  static const LazyRE2 kPlain = {R"((\S.*?)\((\d{1,9}),(\d{1,9})\): (\w+) (TS\d+): (.*))"};
  static const LazyRE2 kPretty = {R"((\S.*?):(\d{1,9}):(\d{1,9}) - (\w+) (TS\d+): (.*))"};
  static const LazyRE2 kListedFile = {R"(/.*\.(?:[cm]?[tj]sx?|json))"};
  Report report;
  bool may_continue = false;
  for (const std::string& text : PlainLines(output)) {
    std::string name, word, code, message;
    int line = 0, column = 0;
    const bool plain = RE2::FullMatch(text, *kPlain, &name, &line, &column, &word, &code, &message);
    if (plain || RE2::FullMatch(text, *kPretty, &name, &line, &column, &word, &code, &message)) {
      const std::string path = sources.Locate(name);
      const Finding& finding =
          report.Add(sources, path, sources.Text(path).At(line, column, ColumnUnit::kUtf16),
                     SeverityOf(word), code, message);
      if (StopsTsc(finding) && report.incomplete.empty()) {
        report.incomplete =
            sources.Tidy(absl::StrCat("it stopped at ", path, ":", line, ": ", message));
      }
      may_continue = plain;
    } else if (absl::StartsWith(text, "error TS")) {
      return absl::InternalError(sources.Tidy(text));
    } else if (text[0] == ' ' && may_continue) {
      AddHint(report.findings.back().diagnostic, sources.Tidy(text));
    } else if (RE2::FullMatch(text, *kListedFile)) {
      if (!report.files_seen) report.files_seen.emplace();
      report.files_seen->insert(sources.Locate(text));
    }
  }
  return report;
}

}  // namespace platy::code_checks
