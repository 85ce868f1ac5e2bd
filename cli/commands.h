// The commands, by the file that holds them.
#ifndef PLATY_CLI_COMMANDS_H_
#define PLATY_CLI_COMMANDS_H_

#include "cli/arguments.h"

namespace platy::cli {

// backlog_commands.cc
Result Init(const Arguments& arguments);
Result Add(const Arguments& arguments);

// run_command.cc
Result Run(const Arguments& arguments);

// look_commands.cc
Result Status(const Arguments& arguments);
Result Why(const Arguments& arguments);
Result Logs(const Arguments& arguments);
Result Diff(const Arguments& arguments);
Result Events(const Arguments& arguments);

// steer_commands.cc
Result Retry(const Arguments& arguments);
Result Cancel(const Arguments& arguments);
Result Approve(const Arguments& arguments);

// tool_commands.cc
Result Tool(const Arguments& arguments);
Result Mcp(const Arguments& arguments);

// process_commands.cc
Result ServeCoordinator(const Arguments& arguments);
Result ServeWorker(const Arguments& arguments);
Result ServeWorkerAgent(const Arguments& arguments);
Result Stop(const Arguments& arguments);

}  // namespace platy::cli

#endif  // PLATY_CLI_COMMANDS_H_
