// What agent CLIs say about their sign-in, and how to start one.
#ifndef PLATY_WORKER_AGENT_AGENTS_SIGN_IN_H_
#define PLATY_WORKER_AGENT_AGENTS_SIGN_IN_H_

#include <string>
#include <vector>

#include "common/process/subprocess.h"
#include "platy/v1/model.pb.h"
#include "platy/v1/user_config.pb.h"

namespace platy {

// The agent's program with these arguments.
Command Calling(const v1::Agent& agent, const std::vector<std::string>& words);

// Asks the CLI, which may take many seconds.
v1::ConfigStatus::Cli SignInOf(const v1::Agent& agent);

v1::ConfigStatus::CodexAuth CodexAuthFrom(const v1::ConfigStatus::Cli& codex);

// The arguments that start the CLI's own sign-in.
std::vector<std::string> LoginWords(const v1::Agent& agent);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_SIGN_IN_H_
