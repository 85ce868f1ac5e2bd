#ifndef PLATY_COMMON_BASE_SLOTS_H_
#define PLATY_COMMON_BASE_SLOTS_H_

namespace platy {

// Of agents, and of verifiers, at once on one worker.
inline constexpr int kMostSlots = 1024;

}  // namespace platy

#endif  // PLATY_COMMON_BASE_SLOTS_H_
