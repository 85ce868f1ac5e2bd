#ifndef PLATY_CLI_FLEET_COMMANDS_H_
#define PLATY_CLI_FLEET_COMMANDS_H_

#include <string>

#include "absl/time/time.h"
#include "cli/connection.h"
#include "cli/grammar.h"
#include "platy/v1/fleet.pb.h"

namespace platy::cli {

void AddFleetCommands(const Command& platy);

// Makes a token and has the coordinator keep its hash. The token and role are filled in in the
// response's `join`. With a zero lifetime it lasts until it is revoked.
absl::StatusOr<v1::InviteResponse> IssueToken(Connection& connection, v1::Role role,
                                              const std::string& name, absl::Duration lifetime);

}  // namespace platy::cli

#endif  // PLATY_CLI_FLEET_COMMANDS_H_
