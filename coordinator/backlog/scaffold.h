#ifndef PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
#define PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// Creates what a project lacks, and runs no git command. Fills all of the response but its outcome.
// `checks` is YAML for platy.yaml, from the line `checks:` on, or "".
absl::StatusOr<v1::InitProjectResponse> Scaffold(const std::string& root,
                                                 const v1::InitProjectRequest& request,
                                                 const std::string& checks);

// The command that the folder's build files suggest for its tests, or "". `with_setup` puts the
// installing of its dependencies before it.
std::string GuessTestCommand(const std::string& dir, bool with_setup);

// The files that Scaffold would write. Git keeps no empty folder, so folders do not count.
std::vector<std::string> MissingFromScaffold(const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_SCAFFOLD_H_
