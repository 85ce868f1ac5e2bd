// The formats that are JSON documents.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/code_checks/find_json.h"
#include "coordinator/code_checks/formats.h"

namespace platy::code_checks {
namespace {

using Documents = std::vector<JsonValue>;

constexpr auto kError = Diagnostic::SEVERITY_ERROR;
constexpr auto kWarning = Diagnostic::SEVERITY_WARNING;
constexpr auto kInfo = Diagnostic::SEVERITY_INFO;

// The documents of stdout and stderr, in order, that `is_wanted`.
absl::StatusOr<Documents> Find(const CheckerOutput& output, const char* format,
                               absl::FunctionRef<bool(const JsonValue&)> is_wanted) {
  Documents documents = FindJson(CleanUtf8(absl::StrCat(output.out, "\n", output.err)));
  std::erase_if(documents, [&](const JsonValue& document) { return !is_wanted(document); });
  if (documents.empty()) return absl::DataLossError(absl::StrCat("it printed no ", format));
  return documents;
}

// The entries of those lists in which every entry has `key`.
absl::StatusOr<Documents> FindEntries(const CheckerOutput& output, const char* format,
                                      const char* key) {
  ASSIGN_OR_RETURN(const Documents lists, Find(output, format, [&](const JsonValue& list) {
                     return list.is_list() &&
                            absl::c_all_of(list.elements(),
                                           [&](const auto& entry) { return entry[key].exists(); });
                   }));
  Documents entries;
  for (const JsonValue& list : lists) absl::c_move(list.elements(), std::back_inserter(entries));
  return entries;
}

void SetLink(Diagnostic& diagnostic, const std::string& url) {
  if (!url.empty()) diagnostic.set_see_also(OneLine(url));
}

// `after` moves past that many bytes.
Position GccPosition(const SourceText& text, const JsonValue& point, int after = 0) {
  return text.At(point["line"].integer(),
                 point["byte-column"].integer(point["column"].integer()) + after,
                 ColumnUnit::kBytes);
}

// Empty if it would also change another file.
v1::CodeFix GccFix(Sources& sources, const std::string& path, const JsonValue& diagnostic) {
  v1::CodeFix fix;
  for (const JsonValue& edit : diagnostic["fixits"].elements()) {
    if (sources.Locate(edit["start"]["file"].text()) != path) return {};
    const SourceText& text = sources.Text(path);
    AddEdit(fix, GccPosition(text, edit["start"]).index, GccPosition(text, edit["next"]).index,
            edit["string"].text());
  }
  return fix;
}

void AddGccNote(Sources& sources, const JsonValue& note, Finding& finding) {
  const JsonValue caret = note["locations"].At(0)["caret"];
  const Place place = {sources.Locate(caret["file"].text()), caret["line"].integer()};
  const std::string message = sources.Tidy(note["message"].text());
  if (caret.exists()) finding.trail.push_back(place);
  AddHint(finding.diagnostic,
          caret.exists() ? absl::StrCat(CleanUtf8(place.path), ":", place.line, ": ", message)
                         : message);
  AddSuggestion(finding.diagnostic, GccFix(sources, finding.path, note), message);
}

// One run of a SARIF log.
class SarifRun {
 public:
  SarifRun(JsonValue run, Sources& sources)
      : run_(std::move(run)),
        sources_(sources),
        unit_(run_["columnKind"].text() == "unicodeCodePoints" ||
                      run_["tool"]["driver"]["name"].text() == "ruff"
                  ? ColumnUnit::kCharacters
                  : ColumnUnit::kUtf16) {
    for (const JsonValue& rule : run_["tool"]["driver"]["rules"].elements()) {
      rules_.emplace(rule["id"].text(), rule);
    }
  }

  void AddTo(Report& report) {
    for (const JsonValue& invocation : run_["invocations"].elements()) {
      if (invocation["executionSuccessful"].is(false)) report.incomplete = "it says that it failed";
    }
    for (const JsonValue& result : run_["results"].elements()) {
      const std::string kind = result["kind"].text();
      const JsonValue suppression = result["suppressions"].At(0);
      const bool suppressed = suppression.exists() && suppression["status"].text() != "rejected";
      if (kind != "pass" && kind != "notApplicable" && !suppressed) AddResult(result, report);
    }
  }

 private:
  std::string PathOf(const JsonValue& location) const {
    const JsonValue listed = run_["artifacts"].At(location["index"].integer(-1))["location"];
    const JsonValue& artifact = location["uri"].exists() ? location : listed;
    const std::string uri = artifact["uri"].text();
    if (uri.empty()) return "";
    const std::string base =
        run_["originalUriBaseIds"][artifact["uriBaseId"].text().c_str()]["uri"].text();
    return sources_.Locate(absl::StartsWith(uri, "file:") || uri[0] == '/' ? uri : base + uri);
  }

  std::pair<Position, Position> Range(const std::string& path, const JsonValue& region) {
    const SourceText& text = sources_.Text(path);
    if (const int line = region["startLine"].integer(); line > 0) {
      const int end_line = region["endLine"].integer(line);
      const auto line_end = static_cast<int>(text.Line(end_line).size()) + 1;
      return {text.At(line, region["startColumn"].integer(), unit_),
              region["endColumn"].exists() ? text.At(end_line, region["endColumn"].integer(), unit_)
                                           : text.At(end_line, line_end, ColumnUnit::kBytes)};
    }
    const bool bytes = !region["charOffset"].exists();
    const int start = region[bytes ? "byteOffset" : "charOffset"].integer();
    const ColumnUnit unit = bytes ? ColumnUnit::kBytes : unit_;
    return {text.AtOffset(start, unit),
            text.AtOffset(start + region[bytes ? "byteLength" : "charLength"].integer(), unit)};
  }

  // Empty if it would also change another file.
  v1::CodeFix FixOf(const std::string& path, const JsonValue& source) {
    v1::CodeFix fix;
    for (const JsonValue& change : source["artifactChanges"].elements()) {
      if (PathOf(change["artifactLocation"]) != path) return {};
      for (const JsonValue& edit : change["replacements"].elements()) {
        const auto [start, end] = Range(path, edit["deletedRegion"]);
        AddEdit(fix, start.index, end.index, edit["insertedContent"]["text"].text());
      }
    }
    return fix;
  }

  static std::string MessageText(const JsonValue& message, const JsonValue& rule) {
    std::vector<std::pair<std::string, std::string>> arguments;
    for (const JsonValue& argument : message["arguments"].elements()) {
      arguments.emplace_back(absl::StrCat("{", arguments.size(), "}"), argument.text());
    }
    const JsonValue shared = rule["messageStrings"][message["id"].text().c_str()];
    return absl::StrReplaceAll((message["text"].exists() ? message : shared)["text"].text(),
                               arguments);
  }

  void AddResult(const JsonValue& result, Report& report) {
    const auto named = rules_.find(result["ruleId"].text());
    const JsonValue rule =
        named != rules_.end() ? named->second
                              : run_["tool"]["driver"]["rules"].At(result["ruleIndex"].integer(-1));
    std::string level = result["level"].text();
    if (level.empty()) level = rule["defaultConfiguration"]["level"].text();
    const auto severity = level == "error"                      ? kError
                          : level.empty() || level == "warning" ? kWarning
                                                                : kInfo;
    const std::string message = MessageText(result["message"], rule);
    const JsonValue location = result["locations"].At(0)["physicalLocation"];
    const std::string path = PathOf(location["artifactLocation"]);
    if (path.empty()) {
      if (severity == kError) report.incomplete = sources_.Tidy(message);
      return;
    }
    const auto [start, end] = Range(path, location["region"]);
    const std::string code = (rule.exists() ? rule["id"] : result["ruleId"]).text();
    Diagnostic& diagnostic = report.Add(sources_, path, start, severity, code, message).diagnostic;
    if (location["region"].exists()) SetEnd(diagnostic, end);
    SetLink(diagnostic, rule["helpUri"].text());
    const Documents fixes = result["fixes"].elements();
    for (const JsonValue& fix : fixes) {
      // SARIF cannot say that a fix is safe. One that needs no words and has no rival is taken so.
      if (fixes.size() == 1 && !fix["description"].exists()) {
        AddFix(diagnostic, FixOf(path, fix));
      } else {
        AddSuggestion(diagnostic, FixOf(path, fix), fix["description"]["text"].text());
      }
    }
  }

  const JsonValue run_;
  Sources& sources_;
  const ColumnUnit unit_;
  std::map<std::string, JsonValue> rules_;
};

// ESLint's offsets leave a byte order mark out.
v1::CodeFix EslintFix(const SourceText& text, const JsonValue& source) {
  v1::CodeFix fix;
  if (source.exists()) {
    AddEdit(fix, std::max(0, text.first_index() + source["range"].At(0).integer()),
            text.first_index() + source["range"].At(1).integer(), source["text"].text());
  }
  return fix;
}

v1::CodeFix PlatformOsFix(const JsonValue& edits) {
  v1::CodeFix fix;
  for (const JsonValue& edit : edits.elements()) {
    AddEdit(fix, edit["startIndex"].integer(), edit["endIndex"].integer(), edit["insert"].text());
  }
  return fix;
}

}  // namespace

absl::StatusOr<Report> ReadGccJson(const CheckerOutput& output, Sources& sources) {
  ASSIGN_OR_RETURN(Documents entries, FindEntries(output, "GCC JSON", "kind"));
  Report report;
  // GCC nests the diagnostics of a group under the first, errors among them.
  for (std::reverse(entries.begin(), entries.end()); !entries.empty();) {
    const JsonValue entry = entries.back();
    entries.pop_back();
    const Documents children = entry["children"].elements();
    entries.insert(entries.end(), children.rbegin(), children.rend());

    const std::string kind = entry["kind"].text();
    const JsonValue location = entry["locations"].At(0);
    if (kind == "note" && !report.findings.empty()) {
      AddGccNote(sources, entry, report.findings.back());
      continue;
    }
    const auto severity = kind == "note" ? kInfo : kind == "warning" ? kWarning : kError;
    if (kind == "internal compiler error" || !location["caret"]["file"].exists()) {
      if (severity == kError) return absl::InternalError(sources.Tidy(entry["message"].text()));
      continue;
    }
    const std::string path = sources.Locate(location["caret"]["file"].text());
    const SourceText& text = sources.Text(path);
    Diagnostic& diagnostic =
        report
            .Add(sources, path, GccPosition(text, location["caret"]), severity,
                 WarningOption(entry["option"].text()), entry["message"].text())
            .diagnostic;
    if (location["finish"].exists()) SetEnd(diagnostic, GccPosition(text, location["finish"], 1));
    SetLink(diagnostic, entry["option_url"].text());
    AddFix(diagnostic, GccFix(sources, path, entry));
  }
  return report;
}

absl::StatusOr<Report> ReadSarif(const CheckerOutput& output, Sources& sources) {
  ASSIGN_OR_RETURN(const Documents logs, Find(output, "SARIF", [](const JsonValue& log) {
                     return log["runs"].is_list();
                   }));
  Report report;
  for (const JsonValue& log : logs) {
    for (const JsonValue& run : log["runs"].elements()) SarifRun(run, sources).AddTo(report);
  }
  return report;
}

absl::StatusOr<Report> ReadEslint(const CheckerOutput& output, Sources& sources) {
  Report report;
  // The formatter json-with-metadata adds the rules' links.
  const auto with_metadata =
      Find(output, "", [](const JsonValue& document) { return document["results"].is_list(); });
  ASSIGN_OR_RETURN(const Documents files, with_metadata.ok()
                                              ? with_metadata->front()["results"].elements()
                                              : FindEntries(output, "ESLint JSON", "filePath"));
  for (const JsonValue& file : files) {
    const std::string path = sources.Locate(file["filePath"].text());
    for (const JsonValue& entry : file["messages"].elements()) {
      const std::string rule = entry["ruleId"].text();
      if (rule.empty() && absl::StartsWith(entry["message"].text(), "File ignored")) {
        report.files_ignored.insert(path);
        continue;
      }
      const SourceText& text = sources.Text(path);
      const auto position = [&](const char* line, const char* column) {
        return text.At(entry[line].integer(), entry[column].integer(), ColumnUnit::kUtf16);
      };
      Diagnostic& diagnostic = report
                                   .Add(sources, path, position("line", "column"),
                                        entry["severity"].integer() == 1 ? kWarning : kError, rule,
                                        entry["message"].text())
                                   .diagnostic;
      if (entry["endLine"].exists()) SetEnd(diagnostic, position("endLine", "endColumn"));
      AddFix(diagnostic, EslintFix(text, entry["fix"]));
      for (const JsonValue& suggestion : entry["suggestions"].elements()) {
        AddSuggestion(diagnostic, EslintFix(text, suggestion["fix"]), suggestion["desc"].text());
      }
      if (!with_metadata.ok()) continue;
      SetLink(diagnostic,
              with_metadata->front()["metadata"]["rulesMeta"][rule.c_str()]["docs"]["url"].text());
    }
  }
  return report;
}

absl::StatusOr<Report> ReadRuff(const CheckerOutput& output, Sources& sources) {
  ASSIGN_OR_RETURN(const Documents entries, FindEntries(output, "Ruff JSON", "filename"));
  Report report;
  for (const JsonValue& entry : entries) {
    const std::string path = sources.Locate(entry["filename"].text());
    const auto position = [&](const JsonValue& point) {
      return sources.Text(path).At(point["row"].integer(), point["column"].integer(),
                                   ColumnUnit::kCharacters);
    };
    const std::string level = entry["severity"].text();
    Diagnostic& diagnostic = report
                                 .Add(sources, path, position(entry["location"]),
                                      level == "warning" ? kWarning
                                      : level == "info"  ? kInfo
                                                         : kError,
                                      entry["code"].text(), entry["message"].text())
                                 .diagnostic;
    if (entry["end_location"].exists()) SetEnd(diagnostic, position(entry["end_location"]));
    SetLink(diagnostic, entry["url"].text());
    v1::CodeFix fix;
    for (const JsonValue& edit : entry["fix"]["edits"].elements()) {
      AddEdit(fix, position(edit["location"]).index, position(edit["end_location"]).index,
              edit["content"].text());
    }
    if (entry["fix"]["applicability"].text() == "safe") {
      AddFix(diagnostic, std::move(fix));
    } else {
      AddSuggestion(diagnostic, std::move(fix), entry["fix"]["message"].text());
    }
  }
  return report;
}

absl::StatusOr<Report> ReadPlatformOs(const CheckerOutput& output, Sources& sources) {
  // The offenses come first. The configuration and the list of files may follow.
  const Documents documents = FindJson(CleanUtf8(output.out));
  const auto is_offense = [](const JsonValue& entry) { return entry["uri"].exists(); };
  if (documents.empty() || !documents[0].is_list() ||
      !absl::c_all_of(documents[0].elements(), is_offense)) {
    return absl::DataLossError("it printed no list of offenses");
  }
  Report report;
  for (const JsonValue& offense : documents[0].elements()) {
    const auto position = [](const JsonValue& point) {
      return Position{point["line"].integer() + 1, point["character"].integer() + 1};
    };
    const int level = offense["severity"].integer();
    Diagnostic& diagnostic =
        report
            .Add(sources, sources.Locate(offense["uri"].text()), position(offense["start"]),
                 level == 0   ? kError
                 : level == 1 ? kWarning
                              : kInfo,
                 offense["check"].text(), offense["message"].text())
            .diagnostic;
    if (offense["end"].exists()) SetEnd(diagnostic, position(offense["end"]));
    AddFix(diagnostic, PlatformOsFix(offense["fix"]));
    for (const JsonValue& suggestion : offense["suggestions"].elements()) {
      AddSuggestion(diagnostic, PlatformOsFix(suggestion["edits"]), suggestion["message"].text());
    }
  }
  if (documents.size() < 3) return report;
  for (const JsonValue& name : documents[2].elements()) {
    if (name.text().empty()) continue;
    if (!report.files_seen) report.files_seen.emplace();
    report.files_seen->insert(sources.Locate(name.text()));
  }
  return report;
}

}  // namespace platy::code_checks
