#ifndef PLATY_COMMON_BASE_VERSION_H_
#define PLATY_COMMON_BASE_VERSION_H_

namespace platy {

inline constexpr char kVersion[] = "0.1.0";

}  // namespace platy

#endif  // PLATY_COMMON_BASE_VERSION_H_
