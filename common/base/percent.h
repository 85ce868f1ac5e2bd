#ifndef PLATY_COMMON_BASE_PERCENT_H_
#define PLATY_COMMON_BASE_PERCENT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace platy {

// The bytes that a part of a URI stands for, which need not be UTF-8. A stray `%` stays.
std::string PercentDecoded(absl::string_view text);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_PERCENT_H_
