#include "coordinator/service/services.h"

namespace platy {

void AddMilestoneService(Services&, rpc::Handlers&) {}

}  // namespace platy
