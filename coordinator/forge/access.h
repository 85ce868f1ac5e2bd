// Which forge a project is on, and the token for it.
#ifndef PLATY_COORDINATOR_FORGE_ACCESS_H_
#define PLATY_COORDINATOR_FORGE_ACCESS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "coordinator/forge/forge.h"

namespace platy::forge {

// Fills in what the `forge` section leaves out from the remote's address, which may be empty. The
// error names the keys that are still needed.
absl::StatusOr<v1::ForgeSettings> Complete(v1::ForgeSettings settings,
                                           const std::string& remote_url);

// The same with the address of `run.remote`, or else of origin.
absl::StatusOr<v1::ForgeSettings> ForgeOf(const std::string& root, const Config& config);

std::string GithubApiRoot(const std::string& url);

struct Token {
  std::string secret;
  // Where it was found, for a person.
  std::string source;
};

// From the environment, else from the forge's CLI, else from git's credentials. It asks nobody at
// a terminal.
absl::StatusOr<Token> FindToken(const v1::ForgeSettings& settings, const std::string& root,
                                const Environment& env);

// Finds the token, and sends nothing yet. `patience` is for each request.
absl::StatusOr<std::unique_ptr<Forge>> Connect(
    Project& project, const v1::ForgeSettings& settings, const Environment& env,
    absl::Duration patience = http::Client::Limits().time);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_ACCESS_H_
