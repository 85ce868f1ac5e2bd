// The folders in which agent CLIs keep their sign-in and their state.
#ifndef PLATY_WORKER_AGENT_AGENTS_STATE_FOLDERS_H_
#define PLATY_WORKER_AGENT_AGENTS_STATE_FOLDERS_H_

#include <vector>

#include "platy/v1/project.pb.h"

namespace platy {

// Where a CLI keeps its state: under `variable` if that is set, else under `usual` in the home.
struct StateFolder {
  const char* variable;
  const char* usual;
  const char* below;
  // Those of its entries that hold or name code, separated by spaces.
  const char* settings;
};

std::vector<StateFolder> StateFoldersOf(const v1::Agent& agent);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_STATE_FOLDERS_H_
