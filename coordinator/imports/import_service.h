// `platy import`: finds and reads the backlogs that other tools keep in files.
#ifndef PLATY_COORDINATOR_IMPORTS_IMPORT_SERVICE_H_
#define PLATY_COORDINATOR_IMPORTS_IMPORT_SERVICE_H_

#include "common/rpc/handlers.h"
#include "coordinator/handlers/services.h"

namespace platy::imports {

void AddImportService(Services& services, rpc::Handlers& handlers);

}  // namespace platy::imports

#endif  // PLATY_COORDINATOR_IMPORTS_IMPORT_SERVICE_H_
