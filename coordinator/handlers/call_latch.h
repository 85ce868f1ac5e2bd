#ifndef PLATY_COORDINATOR_HANDLERS_CALL_LATCH_H_
#define PLATY_COORDINATOR_HANDLERS_CALL_LATCH_H_

#include <memory>

#include "common/process/signals.h"
#include "common/rpc/handlers.h"

namespace platy {

// Raised when the call is over, so that the programs that are run for it can be ended.
inline std::shared_ptr<Latch> LatchOf(rpc::Call& call) {
  auto latch = std::make_shared<Latch>();
  call.OnClosed([latch] { latch->Raise(); });
  return latch;
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDLERS_CALL_LATCH_H_
