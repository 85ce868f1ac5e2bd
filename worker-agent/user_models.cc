#include "worker-agent/user_models.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/process/subprocess.h"

namespace platy {

std::string UserConfigPath() {
  const std::string chosen = GetEnv("XDG_CONFIG_HOME");
  return (chosen.empty() ? GetEnv("HOME") + "/.config" : chosen) + "/platy/config.json";
}

absl::StatusOr<UserModels> LoadUserModels() {
  UserModels models;
  if (!Exists(UserConfigPath())) return models;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(UserConfigPath(), 1 << 20));
  const std::optional<JsonValue> config = JsonValue::ParseObject(text);
  if (!config) {
    return absl::InvalidArgumentError(UserConfigPath() +
                                      " is not a JSON object; correct or remove it");
  }
  for (const AgentFacts& cli : AgentClis()) {
    const std::string model = (*config)["models"][cli.program].text();
    if (!model.empty()) models[cli.program] = model;
  }
  return models;
}

absl::Status SaveUserModels(const UserModels& models) {
  std::vector<std::string> entries;
  for (const auto& [cli, model] : models)
    entries.push_back(absl::StrCat(Quote(cli), ": ", Quote(model)));
  RETURN_IF_ERROR(MakeDirs(DirName(UserConfigPath())));
  return ReplaceFile(UserConfigPath(),
                     absl::StrCat("{\"models\": {", absl::StrJoin(entries, ", "), "}}\n"),
                     Sync::kYes);
}

}  // namespace platy
