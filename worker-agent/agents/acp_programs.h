// What Platy knows of single programs that speak the Agent Client Protocol. One that is not listed
// works too. Its state folders for the sandbox are in state_folders.cc, and a row in
// common/base/agent_kinds.cc makes it work by name.
#ifndef PLATY_WORKER_AGENT_AGENTS_ACP_PROGRAMS_H_
#define PLATY_WORKER_AGENT_AGENTS_ACP_PROGRAMS_H_

#include <string>
#include <vector>

#include "common/process/subprocess.h"
#include "platy/v1/project.pb.h"

namespace platy {

struct AcpProgram {
  // They make it speak the protocol. Empty if the command has them already.
  std::vector<std::string> arguments;
  // Set unless the user has set them.
  Environment variables;
  // The variable that names its model. Without one, the model is chosen through the protocol.
  std::string model_variable;
  // A `usage_update` follows each request to the model, and `used` is that request's tokens.
  bool updates_usage_for_each_request = false;
  // It also reports `end_turn` when the model's reply was empty, malformed or blocked.
  bool hides_bad_replies = false;
};

AcpProgram AcpProgramOf(const v1::Agent& agent);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_ACP_PROGRAMS_H_
