// The headers that most handlers need, parsed once.
#ifndef PLATY_COORDINATOR_HANDLERS_PRECOMPILED_H_
#define PLATY_COORDINATOR_HANDLERS_PRECOMPILED_H_

#include "absl/algorithm/container.h"
#include "cmake/precompiled.h"
#include "coordinator/handlers/services.h"
#include "platy/v1/backlog.pb.h"
#include "platy/v1/dispatch.pb.h"
#include "platy/v1/handoff.pb.h"
#include "platy/v1/inspect.pb.h"
#include "platy/v1/recording.pb.h"

#endif  // PLATY_COORDINATOR_HANDLERS_PRECOMPILED_H_
