// The join string that this process was given, if any.
#ifndef PLATY_CLI_JOINED_H_
#define PLATY_CLI_JOINED_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/fleet.pb.h"

namespace platy::cli {

// Takes $PLATY_JOIN and $PLATY_JOIN_FILE out of the environment, so that no child inherits them and
// /proc does not show them. Call it before any thread starts.
void TakeJoinFromEnvironment();
// Goes before both of those, unless it is empty.
void UseJoinFile(const std::string& path);

bool HasJoin();
absl::StatusOr<v1::Join> GivenJoin();
// Absolute. Empty if the string came from no file.
std::string JoinFile();

}  // namespace platy::cli

#endif  // PLATY_CLI_JOINED_H_
