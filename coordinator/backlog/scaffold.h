// The files that set a project up for Platy.
#ifndef PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
#define PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

enum class ScaffoldSize {
  // platy.yaml, and a copy of the pre-commit hook if jobs need one.
  kSmall,
  // Also templates, guidance for agents and starting points for documents.
  kWhole,
};

// Creates what a project lacks, and commits nothing. Fills all of the response but its outcome.
// `checks` is YAML for platy.yaml, from the line `checks:` on, or "". A coding CLI is looked for on
// this process's PATH.
absl::StatusOr<v1::InitProjectResponse> Scaffold(const std::string& root,
                                                 const v1::InitProjectRequest& request,
                                                 const std::string& checks,
                                                 ScaffoldSize size = ScaffoldSize::kWhole);

// The command that the folder's build files suggest for its tests, or "". `with_setup` puts the
// installing of its dependencies before it; without, it uses what is installed.
std::string GuessTestCommand(const std::string& dir, bool with_setup);

// The files that the whole scaffold would add. Git keeps no empty folder, so folders do not count.
std::vector<std::string> MissingFromScaffold(const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
