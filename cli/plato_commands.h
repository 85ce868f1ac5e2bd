// What the files of the commands for task graphs share.
#ifndef PLATY_CLI_PLATO_COMMANDS_H_
#define PLATY_CLI_PLATO_COMMANDS_H_

#include <string>

#include "cli/grammar.h"
#include "cli/projects.h"
#include "common/base/status.h"

namespace platy::cli {

// One call, to the project of the request's workspace if it names one.
template <typename Response>
absl::StatusOr<Response> AskGraphs(const std::string& root, rpc::Message& request) {
  Response response;
  rpc::Cancellation never;
  RETURN_IF_ERROR(RouteToProjects(root, /*confined=*/false)("", request, response, never));
  return response;
}

Result Smoke(const Arguments& arguments);

}  // namespace platy::cli

#endif  // PLATY_CLI_PLATO_COMMANDS_H_
