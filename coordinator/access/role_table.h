// Which role may call which RPC.
#ifndef PLATY_COORDINATOR_ACCESS_ROLE_TABLE_H_
#define PLATY_COORDINATOR_ACCESS_ROLE_TABLE_H_

#include "common/rpc/api.h"
#include "platy/v1/fleet.pb.h"

namespace platy {

// The owner may call all. What the table does not name, nobody else may.
bool MayCall(v1::Role role, const rpc::Method* method);

}  // namespace platy

#endif  // PLATY_COORDINATOR_ACCESS_ROLE_TABLE_H_
