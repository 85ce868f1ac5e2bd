// The formats that are JSON documents.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/checks/formats.h"
#include "coordinator/checks/lenient_json.h"

namespace platy::checks {
namespace {

using Documents = std::vector<JsonValue>;

constexpr auto kError = Diagnostic::SEVERITY_ERROR;
constexpr auto kWarning = Diagnostic::SEVERITY_WARNING;
constexpr auto kInfo = Diagnostic::SEVERITY_INFO;

// The documents of stdout and stderr, in order, that `is_wanted`.
absl::StatusOr<Documents> Find(const CheckerOutput& output, const char* format,
                               absl::FunctionRef<bool(const JsonValue&)> is_wanted) {
  Documents documents = JsonValue::FindAll(CleanUtf8(absl::StrCat(output.out, "\n", output.err)));
  std::erase_if(documents, [&](const JsonValue& document) { return !is_wanted(document); });
  if (documents.empty()) return absl::DataLossError(absl::StrCat("it printed no ", format));
  return documents;
}

// The entries of those lists in which every entry has `key`.
absl::StatusOr<Documents> FindEntries(const CheckerOutput& output, const char* format,
                                      const char* key) {
  ASSIGN_OR_RETURN(const Documents lists, Find(output, format, [&](const JsonValue& list) {
                     return list.is_list() &&
                            absl::c_all_of(list.Elements(),
                                           [&](const auto& entry) { return entry[key].exists(); });
                   }));
  Documents entries;
  for (const JsonValue& list : lists) absl::c_move(list.Elements(), std::back_inserter(entries));
  return entries;
}

void SetLink(Diagnostic& diagnostic, const std::string& url) {
  if (!url.empty()) diagnostic.set_see_also(OneLine(url));
}

// `after` moves past that many bytes.
Position GccPosition(const SourceText& text, const JsonValue& point, int after = 0) {
  return text.At(point["line"].Number(),
                 point["byte-column"].Number(point["column"].Number()) + after, ColumnUnit::kBytes);
}

// Empty if it would also change another file.
v1::CodeFix GccFix(Sources& sources, const std::string& path, const JsonValue& diagnostic) {
  v1::CodeFix fix;
  for (const JsonValue& edit : diagnostic["fixits"].Elements()) {
    if (sources.Locate(edit["start"]["file"].Text()) != path) return {};
    const SourceText& text = sources.Text(path);
    AddEdit(fix, GccPosition(text, edit["start"]).index, GccPosition(text, edit["next"]).index,
            edit["string"].Text());
  }
  return fix;
}

void AddGccNote(Sources& sources, const JsonValue& note, Finding& finding) {
  const JsonValue caret = note["locations"].At(0)["caret"];
  const Place place = {sources.Locate(caret["file"].Text()), caret["line"].Number()};
  const std::string message = sources.Tidy(note["message"].Text());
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
        unit_(run_["columnKind"].Text() == "unicodeCodePoints" ||
                      run_["tool"]["driver"]["name"].Text() == "ruff"
                  ? ColumnUnit::kCharacters
                  : ColumnUnit::kUtf16) {
    for (const JsonValue& rule : run_["tool"]["driver"]["rules"].Elements()) {
      rules_.emplace(rule["id"].Text(), rule);
    }
  }

  void AddTo(Report& report) {
    for (const JsonValue& invocation : run_["invocations"].Elements()) {
      if (invocation["executionSuccessful"].IsFalse()) report.incomplete = "it says that it failed";
    }
    for (const JsonValue& result : run_["results"].Elements()) {
      const std::string kind = result["kind"].Text();
      const JsonValue suppression = result["suppressions"].At(0);
      const bool suppressed = suppression.exists() && suppression["status"].Text() != "rejected";
      if (kind != "pass" && kind != "notApplicable" && !suppressed) AddResult(result, report);
    }
  }

 private:
  std::string PathOf(const JsonValue& location) const {
    const JsonValue listed = run_["artifacts"].At(location["index"].Number(-1))["location"];
    const JsonValue& artifact = location["uri"].exists() ? location : listed;
    const std::string uri = artifact["uri"].Text();
    if (uri.empty()) return "";
    const std::string base =
        run_["originalUriBaseIds"][artifact["uriBaseId"].Text().c_str()]["uri"].Text();
    return sources_.Locate(absl::StartsWith(uri, "file:") || uri[0] == '/' ? uri : base + uri);
  }

  std::pair<Position, Position> Range(const std::string& path, const JsonValue& region) {
    const SourceText& text = sources_.Text(path);
    if (const int line = region["startLine"].Number(); line > 0) {
      const int end_line = region["endLine"].Number(line);
      const auto line_end = static_cast<int>(text.Line(end_line).size()) + 1;
      return {text.At(line, region["startColumn"].Number(), unit_),
              region["endColumn"].exists() ? text.At(end_line, region["endColumn"].Number(), unit_)
                                           : text.At(end_line, line_end, ColumnUnit::kBytes)};
    }
    const bool bytes = !region["charOffset"].exists();
    const int start = region[bytes ? "byteOffset" : "charOffset"].Number();
    const ColumnUnit unit = bytes ? ColumnUnit::kBytes : unit_;
    return {text.AtOffset(start, unit),
            text.AtOffset(start + region[bytes ? "byteLength" : "charLength"].Number(), unit)};
  }

  // Empty if it would also change another file.
  v1::CodeFix FixOf(const std::string& path, const JsonValue& source) {
    v1::CodeFix fix;
    for (const JsonValue& change : source["artifactChanges"].Elements()) {
      if (PathOf(change["artifactLocation"]) != path) return {};
      for (const JsonValue& edit : change["replacements"].Elements()) {
        const auto [start, end] = Range(path, edit["deletedRegion"]);
        AddEdit(fix, start.index, end.index, edit["insertedContent"]["text"].Text());
      }
    }
    return fix;
  }

  static std::string MessageText(const JsonValue& message, const JsonValue& rule) {
    std::vector<std::pair<std::string, std::string>> arguments;
    for (const JsonValue& argument : message["arguments"].Elements()) {
      arguments.emplace_back(absl::StrCat("{", arguments.size(), "}"), argument.Text());
    }
    const JsonValue shared = rule["messageStrings"][message["id"].Text().c_str()];
    return absl::StrReplaceAll((message["text"].exists() ? message : shared)["text"].Text(),
                               arguments);
  }

  void AddResult(const JsonValue& result, Report& report) {
    const auto named = rules_.find(result["ruleId"].Text());
    const JsonValue rule = named != rules_.end()
                               ? named->second
                               : run_["tool"]["driver"]["rules"].At(result["ruleIndex"].Number(-1));
    std::string level = result["level"].Text();
    if (level.empty()) level = rule["defaultConfiguration"]["level"].Text();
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
    const std::string code = (rule.exists() ? rule["id"] : result["ruleId"]).Text();
    Diagnostic& diagnostic = report.Add(sources_, path, start, severity, code, message).diagnostic;
    if (location["region"].exists()) SetEnd(diagnostic, end);
    SetLink(diagnostic, rule["helpUri"].Text());
    const Documents fixes = result["fixes"].Elements();
    for (const JsonValue& fix : fixes) {
      // SARIF cannot say that a fix is safe. One that needs no words and has no rival is taken so.
      if (fixes.size() == 1 && !fix["description"].exists()) {
        AddFix(diagnostic, FixOf(path, fix));
      } else {
        AddSuggestion(diagnostic, FixOf(path, fix), fix["description"]["text"].Text());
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
    AddEdit(fix, std::max(0, text.first_index() + source["range"].At(0).Number()),
            text.first_index() + source["range"].At(1).Number(), source["text"].Text());
  }
  return fix;
}

v1::CodeFix PlatformOsFix(const JsonValue& edits) {
  v1::CodeFix fix;
  for (const JsonValue& edit : edits.Elements()) {
    AddEdit(fix, edit["startIndex"].Number(), edit["endIndex"].Number(), edit["insert"].Text());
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
    const Documents children = entry["children"].Elements();
    entries.insert(entries.end(), children.rbegin(), children.rend());

    const std::string kind = entry["kind"].Text();
    const JsonValue location = entry["locations"].At(0);
    if (kind == "note" && !report.findings.empty()) {
      AddGccNote(sources, entry, report.findings.back());
      continue;
    }
    const auto severity = kind == "note" ? kInfo : kind == "warning" ? kWarning : kError;
    if (kind == "internal compiler error" || !location["caret"]["file"].exists()) {
      if (severity == kError) return absl::InternalError(sources.Tidy(entry["message"].Text()));
      continue;
    }
    const std::string path = sources.Locate(location["caret"]["file"].Text());
    const SourceText& text = sources.Text(path);
    Diagnostic& diagnostic =
        report
            .Add(sources, path, GccPosition(text, location["caret"]), severity,
                 WarningOption(entry["option"].Text()), entry["message"].Text())
            .diagnostic;
    if (location["finish"].exists()) SetEnd(diagnostic, GccPosition(text, location["finish"], 1));
    SetLink(diagnostic, entry["option_url"].Text());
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
    for (const JsonValue& run : log["runs"].Elements()) SarifRun(run, sources).AddTo(report);
  }
  return report;
}

absl::StatusOr<Report> ReadEslint(const CheckerOutput& output, Sources& sources) {
  Report report;
  // The formatter json-with-metadata adds the rules' links.
  const auto with_metadata =
      Find(output, "", [](const JsonValue& document) { return document["results"].is_list(); });
  ASSIGN_OR_RETURN(const Documents files, with_metadata.ok()
                                              ? with_metadata->front()["results"].Elements()
                                              : FindEntries(output, "ESLint JSON", "filePath"));
  for (const JsonValue& file : files) {
    const std::string path = sources.Locate(file["filePath"].Text());
    for (const JsonValue& entry : file["messages"].Elements()) {
      const std::string rule = entry["ruleId"].Text();
      if (rule.empty() && absl::StartsWith(entry["message"].Text(), "File ignored")) {
        report.files_ignored.insert(path);
        continue;
      }
      const SourceText& text = sources.Text(path);
      const auto position = [&](const char* line, const char* column) {
        return text.At(entry[line].Number(), entry[column].Number(), ColumnUnit::kUtf16);
      };
      Diagnostic& diagnostic = report
                                   .Add(sources, path, position("line", "column"),
                                        entry["severity"].Number() == 1 ? kWarning : kError, rule,
                                        entry["message"].Text())
                                   .diagnostic;
      if (entry["endLine"].exists()) SetEnd(diagnostic, position("endLine", "endColumn"));
      AddFix(diagnostic, EslintFix(text, entry["fix"]));
      for (const JsonValue& suggestion : entry["suggestions"].Elements()) {
        AddSuggestion(diagnostic, EslintFix(text, suggestion["fix"]), suggestion["desc"].Text());
      }
      if (!with_metadata.ok()) continue;
      SetLink(diagnostic,
              with_metadata->front()["metadata"]["rulesMeta"][rule.c_str()]["docs"]["url"].Text());
    }
  }
  return report;
}

absl::StatusOr<Report> ReadRuff(const CheckerOutput& output, Sources& sources) {
  ASSIGN_OR_RETURN(const Documents entries, FindEntries(output, "Ruff JSON", "filename"));
  Report report;
  for (const JsonValue& entry : entries) {
    const std::string path = sources.Locate(entry["filename"].Text());
    const auto position = [&](const JsonValue& point) {
      return sources.Text(path).At(point["row"].Number(), point["column"].Number(),
                                   ColumnUnit::kCharacters);
    };
    const std::string level = entry["severity"].Text();
    Diagnostic& diagnostic = report
                                 .Add(sources, path, position(entry["location"]),
                                      level == "warning" ? kWarning
                                      : level == "info"  ? kInfo
                                                         : kError,
                                      entry["code"].Text(), entry["message"].Text())
                                 .diagnostic;
    if (entry["end_location"].exists()) SetEnd(diagnostic, position(entry["end_location"]));
    SetLink(diagnostic, entry["url"].Text());
    v1::CodeFix fix;
    for (const JsonValue& edit : entry["fix"]["edits"].Elements()) {
      AddEdit(fix, position(edit["location"]).index, position(edit["end_location"]).index,
              edit["content"].Text());
    }
    if (entry["fix"]["applicability"].Text() == "safe") {
      AddFix(diagnostic, std::move(fix));
    } else {
      AddSuggestion(diagnostic, std::move(fix), entry["fix"]["message"].Text());
    }
  }
  return report;
}

absl::StatusOr<Report> ReadPlatformOs(const CheckerOutput& output, Sources& sources) {
  // The offenses come first. The configuration and the list of files may follow.
  const Documents documents = JsonValue::FindAll(CleanUtf8(output.out));
  const auto is_offense = [](const JsonValue& entry) { return entry["uri"].exists(); };
  if (documents.empty() || !documents[0].is_list() ||
      !absl::c_all_of(documents[0].Elements(), is_offense)) {
    return absl::DataLossError("it printed no list of offenses");
  }
  Report report;
  for (const JsonValue& offense : documents[0].Elements()) {
    const auto position = [](const JsonValue& point) {
      return Position{point["line"].Number() + 1, point["character"].Number() + 1};
    };
    const int level = offense["severity"].Number();
    Diagnostic& diagnostic =
        report
            .Add(sources, sources.Locate(offense["uri"].Text()), position(offense["start"]),
                 level == 0   ? kError
                 : level == 1 ? kWarning
                              : kInfo,
                 offense["check"].Text(), offense["message"].Text())
            .diagnostic;
    if (offense["end"].exists()) SetEnd(diagnostic, position(offense["end"]));
    AddFix(diagnostic, PlatformOsFix(offense["fix"]));
    for (const JsonValue& suggestion : offense["suggestions"].Elements()) {
      AddSuggestion(diagnostic, PlatformOsFix(suggestion["edits"]), suggestion["message"].Text());
    }
  }
  if (documents.size() < 3) return report;
  for (const JsonValue& name : documents[2].Elements()) {
    if (name.Text().empty()) continue;
    if (!report.files_seen) report.files_seen.emplace();
    report.files_seen->insert(sources.Locate(name.Text()));
  }
  return report;
}

}  // namespace platy::checks
