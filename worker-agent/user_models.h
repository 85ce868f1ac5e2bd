// The models that `platy config set-model` has chosen for this user on this machine.
#ifndef PLATY_WORKER_AGENT_USER_MODELS_H_
#define PLATY_WORKER_AGENT_USER_MODELS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace platy {

// By the name of the CLI. They hold where neither the run nor platy.yaml names a model.
using UserModels = std::map<std::string, std::string>;

std::string UserConfigPath();
// None if there is no such file.
absl::StatusOr<UserModels> LoadUserModels();
absl::Status SaveUserModels(const UserModels& models);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_USER_MODELS_H_
