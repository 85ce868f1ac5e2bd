// What the project's files say about pull requests, issues and commit subjects.
#ifndef PLATY_COORDINATOR_BACKLOG_FORGE_CONFIG_H_
#define PLATY_COORDINATOR_BACKLOG_FORGE_CONFIG_H_

#include <string>

#include "absl/strings/string_view.h"
#include "coordinator/backlog/yaml_fields.h"
#include "platy/v1/forge.pb.h"
#include "platy/v1/project.pb.h"

namespace platy {

// The `forge` section, as far as it is written.
v1::ForgeSettings ReadForge(Fields fields);

// `commit_subject` of the `run` section, or "".
std::string ReadCommitSubject(Fields& run);

// The issues on a forge that the item came from, each as "team/shop#12".
Strings IssuesOf(const v1::Item& item);

// Such as "team/shop", or "group/subgroup/shop".
bool IsRepositoryName(absl::string_view name);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_FORGE_CONFIG_H_
