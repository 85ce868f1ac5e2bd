#include "coordinator/service/services.h"

namespace platy {

void AddCheckService(Services&, rpc::Handlers&) {}

}  // namespace platy
