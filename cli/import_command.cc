#include "cli/import_command.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "platy/v1/imports.pb.h"

namespace platy::cli {
namespace {

struct ImportArguments : Arguments {
  std::string path;
  bool dry_run = false;
};

Result Import(const ImportArguments& arguments) {
  v1::ImportBacklogRequest request;
  request.set_dry_run(arguments.dry_run);
  if (!arguments.path.empty()) {
    ASSIGN_OR_RETURN(const std::string path, RealPath(arguments.path));
    request.set_path(CleanUtf8(path));
  }
  ASSIGN_OR_RETURN(const auto response, Ask<v1::ImportResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(response);
  for (const std::string& line : response.lines()) Print(line + "\n");
  Warn(response.warnings());
  Print(response.outcome().summary() + "\n");
  return kDone;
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
}

}  // namespace platy::cli
