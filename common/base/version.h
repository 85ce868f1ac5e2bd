#ifndef PLATY_COMMON_BASE_VERSION_H_
#define PLATY_COMMON_BASE_VERSION_H_

namespace platy {

inline constexpr char kVersion[] = "0.1.0";
// Machines work together if this is the same. Raise it when an older peer would go wrong.
inline constexpr char kProtocol[] = "1";

}  // namespace platy

#endif  // PLATY_COMMON_BASE_VERSION_H_
