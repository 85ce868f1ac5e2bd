#include "coordinator/code_checks/check_config.h"

#include <re2/re2.h>

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy::code_checks {
namespace {

using Words = std::vector<std::string>;

void AppendPatterns(Fields& fields, const char* key, Words& patterns) {
  const Strings written = fields.Paths(key);
  const Words expanded = ExpandBraces({written.begin(), written.end()}, /*need_comma=*/false);
  if (expanded.empty() && !written.empty()) {
    fields.Complain(key, absl::StrCat("stands for more than ", kMostPatterns, " patterns"));
  }
  patterns.insert(patterns.end(), expanded.begin(), expanded.end());
}

Check PlatformOsPreset(const std::string& root) {
  constexpr char kScript[] = "node_modules/@platformos/platformos-check-node/dist/cli.js";
  Check check = {.name = "platformos",
                 .files = {"*.liquid", "*.graphql"},
                 .homes = {"app", "marketplace_builder", "modules/*/public", "modules/*/private"},
                 .command = {"platformos-check", "{root}"},
                 .reader = ReadPlatformOs,
                 .blocking = Words{"LiquidHTMLSyntaxError", "YAMLSyntaxError", "MissingPartial",
                                   "UnknownFilter", "FilterArity", "JsonLiteralQuoteStyle",
                                   "GraphQLCheck", "GraphQLVariablesCheck", "InvalidWriteTarget",
                                   "MissingRenderPartialArguments", "MissingContentForLayout"},
                 .timeout = absl::Seconds(120)};
  if (Exists(absl::StrCat(root, "/", kScript))) check.command = {"node", kScript, "{root}"};
  for (const std::string& home : check.homes) {
    // YAML elsewhere belongs to other tools, so it is not misplaced.
    check.files.push_back(home + "/*.yml");
    check.ignore.push_back(home + "/assets");
  }
  // What is wrong with its own configuration is for the engine to say.
  Strings unheard;
  const Problems problems = {"", &unheard};
  const std::string bytes =
      ReadFile(root + "/.platformos-check.yml", kMaxProjectFileBytes).value_or("");
  if (auto fields = Fields::Parse(DecodeFile(bytes, problems).value_or(""), problems)) {
    AppendPatterns(*fields, "ignore", check.ignore);
  }
  return check;
}

void ReadCommand(Fields& fields, Check& check) {
  static const LazyRE2 kPlaceholder = {R"((?:^|[^$])\{(\w+)\})"};
  static const Words kPlaceholders = {"file", "files", "root", "compile_flags"};
  if (fields.Has("command")) {
    check.command = fields.IsText("command") ? Words{"sh", "-c"} : Words();
    for (const std::string& word : fields.List("command")) check.command.push_back(word);
  }
  if (check.command.empty()) return fields.Complain("command", "is missing");
  const std::string line = absl::StrJoin(check.command, " ");
  std::string name;
  for (re2::StringPiece rest(line); RE2::FindAndConsume(&rest, *kPlaceholder, &name);) {
    // Braces are also shell and awk, so only a near miss is a mistake.
    if (absl::c_linear_search(kPlaceholders, name) || Closest(name, kPlaceholders).empty())
      continue;
    fields.Complain("command", absl::StrCat("has no placeholder {", name, "}",
                                            Suggestion(name, kPlaceholders)));
  }
  const auto uses = [&](const char* placeholder) { return absl::StrContains(line, placeholder); };
  check.scope = uses("{file}")    ? Check::Scope::kOneFile
                : uses("{files}") ? Check::Scope::kSomeFiles
                                  : Check::Scope::kProject;
  if (uses("{file}") && uses("{files}")) fields.Complain("command", "has both {file} and {files}");
  if (uses("{compile_flags}") && !uses("{file}")) {
    fields.Complain("command", "has {compile_flags}, which needs {file}");
  }
}

ColumnUnit ReadColumns(Fields& fields, const Check& check) {
  static const LazyRE2 kGcc = {R"((?:^|[\s/-])(?:gcc|g\+\+|cc|c\+\+|gfortran)(?:-[\d.]+)?\s)"};
  const Words names = {"bytes", "characters", "utf16", "display"};
  if (const auto choice = fields.Choice("columns", names)) {
    if (check.reader != ReadGcc) fields.Complain("columns", "is only for `format: gcc`");
    return static_cast<ColumnUnit>(absl::c_find(names, *choice) - names.begin());
  }
  return RE2::PartialMatch(absl::StrJoin(check.command, " "), *kGcc) ? ColumnUnit::kDisplay
                                                                     : ColumnUnit::kBytes;
}

Check ReadCheck(Fields& fields, const std::string& root) {
  const bool is_preset = fields.Choice("preset", {"platformos"}).has_value();
  Check check = is_preset ? PlatformOsPreset(root) : Check();
  if (!is_preset || fields.Has("name")) check.name = OneLine(fields.RequiredText("name"), 100);
  if (fields.Has("files")) check.files.clear();
  AppendPatterns(fields, "files", check.files);
  if (check.files.empty())
    fields.Complain("files", "must name the files to check, such as \"**/*.c\"");
  AppendPatterns(fields, "ignore", check.ignore);
  ReadCommand(fields, check);
  if (!is_preset) fields.Require("format");
  if (const auto format = fields.Choice("format", FormatNames()))
    check.reader = FindReader(*format);
  check.columns = ReadColumns(fields, check);
  if (fields.Has("blocking")) {
    const Strings codes = fields.List("blocking");
    check.blocking.emplace(codes.begin(), codes.end());
  }
  if (const auto ms = fields.Millis("timeout")) check.timeout = absl::Milliseconds(*ms);
  if (const auto ms = fields.Millis("impact_timeout"))
    check.impact_timeout = absl::Milliseconds(*ms);
  check.compile_commands = fields.Text("compile_commands").value_or("");
  fields.RejectUnknown();
  return check;
}

}  // namespace

v1::CodeVerdict::Reason Check::Declines(const std::string& path) const {
  if (!AnyCovers(files, path)) return v1::CodeVerdict::REASON_UNSUPPORTED_TYPE;
  if (AnyCovers(ignore, path)) return v1::CodeVerdict::REASON_IGNORED;
  if (!homes.empty() && !AnyCovers(homes, path)) return v1::CodeVerdict::REASON_MISPLACED_SOURCE;
  return v1::CodeVerdict::REASON_UNSPECIFIED;
}

bool Check::Blocks(const Diagnostic& diagnostic) const {
  return diagnostic.severity() == Diagnostic::SEVERITY_ERROR &&
         (!blocking || absl::c_linear_search(*blocking, diagnostic.check()));
}

CheckConfig ParseChecks(absl::string_view bytes, const std::string& root) {
  CheckConfig config;
  const Problems problems = {"platy.yaml", &config.problems};
  std::optional<Fields> top = Fields::Parse(DecodeFile(bytes, problems).value_or(""), problems);
  if (!top) return config;
  std::set<std::string> names;
  for (Fields& fields : top->Sections("checks")) {
    const Check& check = config.checks.emplace_back(ReadCheck(fields, root));
    if (!check.name.empty() && !names.insert(check.name).second) {
      fields.Complain("name", absl::StrCat("\"", check.name, "\" is used twice"));
    }
  }
  top->RejectMisspelt();
  return config;
}

}  // namespace platy::code_checks
