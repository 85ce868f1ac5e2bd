#include "coordinator/service/services.h"

namespace platy {

void AddPlannerService(Services&, rpc::Handlers&) {}

}  // namespace platy
