// Gives workers the project's submodules and Git LFS files, and takes new ones of the latter.
#ifndef PLATY_COORDINATOR_SERVICE_CONTENT_SERVICE_H_
#define PLATY_COORDINATOR_SERVICE_CONTENT_SERVICE_H_

#include "coordinator/service/services.h"

namespace platy {

void AddContentService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_CONTENT_SERVICE_H_
