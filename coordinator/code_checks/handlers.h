// `validate_code`.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_HANDLERS_H_
#define PLATY_COORDINATOR_CODE_CHECKS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddCheckService(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_CODE_CHECKS_HANDLERS_H_
