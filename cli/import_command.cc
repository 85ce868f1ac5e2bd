#include "cli/import_command.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "platy/v1/imports.pb.h"
#include "platy/v1/issues.pb.h"

namespace platy::cli {
namespace {

struct ImportArguments : Arguments {
  std::string path;
  bool dry_run = false;
};

struct IssueArguments : Arguments {
  std::vector<std::string> labels, numbers;
  bool dry_run = false;
};

Result ShowImport(const Arguments& arguments, rpc::Message& request) {
  ASSIGN_OR_RETURN(const auto response, Ask<v1::ImportResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(response);
  for (const std::string& line : response.lines()) Print(line + "\n");
  Warn(response.warnings());
  Print(response.outcome().summary() + "\n");
  return kDone;
}

Result ImportIssues(const IssueArguments& arguments) {
  v1::ImportIssuesRequest request;
  request.set_dry_run(arguments.dry_run);
  for (const std::string& label : arguments.labels) request.add_labels(CleanUtf8(label));
  for (const std::string& text : arguments.numbers) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(absl::StripPrefix(text, "#"), &number) || number < 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          "\"", OneLine(text, 60), "\" is not an issue's number; a label goes after --label"));
    }
    request.add_numbers(number);
  }
  return ShowImport(arguments, request);
}

Result Import(const ImportArguments& arguments) {
  v1::ImportBacklogRequest request;
  request.set_dry_run(arguments.dry_run);
  if (!arguments.path.empty()) {
    ASSIGN_OR_RETURN(const std::string path, RealPath(arguments.path));
    request.set_path(CleanUtf8(path));
  }
  return ShowImport(arguments, request);
}

}  // namespace

void AddImportCommand(const Command& platy) {
  const Command import = platy.Add(
      "import", "Bring work from elsewhere into the backlog",
      "Reads Backlog.md, beads, task-master, spec-kit, Kiro, Ralph's prd.json and Markdown\n"
      "checklists. Doing it again updates the items that nobody has edited.");
  ImportArguments& arguments = import.Runs(Import);
  import.Value("path", &arguments.path, "Its file or folder. Default: list those that are found")
      .Named("PATH");
  import.Flag("--dry-run", arguments.dry_run, "Write nothing");
  import.JsonFlag(arguments);

  const Command issues = import.Add(
      "issues", "Write the forge's open issues as items",
      "Example: platy import issues --label agents\n"
      "An issue by somebody without write access is imported only if you name its number.");
  IssueArguments& chosen = issues.Runs(ImportIssues);
  issues.Value("numbers", &chosen.numbers, "Issues to import, whoever wrote them").Named("NUMBER");
  issues.Value("--label", &chosen.labels, "Import the issues with this label; repeatable")
      .Named("NAME");
  issues.Flag("--dry-run", chosen.dry_run, "Write nothing");
  issues.JsonFlag(chosen);
}

}  // namespace platy::cli
