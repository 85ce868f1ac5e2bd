// The agents of platy.yaml.
#ifndef PLATY_COORDINATOR_BACKLOG_AGENT_CONFIG_H_
#define PLATY_COORDINATOR_BACKLOG_AGENT_CONFIG_H_

#include <string>

#include "coordinator/backlog/config.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy {

// Zero if it is not set.
double ReadDollars(Fields& fields, const std::string& key, bool may_be_zero);

// Reads `agent`, `agents` and `ask` from the section `run`.
void ReadAgents(Fields& fields, Config& config);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_AGENT_CONFIG_H_
