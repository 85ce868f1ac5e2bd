// Early returns for absl::Status and absl::StatusOr.
#ifndef PLATY_COMMON_BASE_STATUS_H_
#define PLATY_COMMON_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(expression)                                     \
  do {                                                                  \
    if (absl::Status platy_status = (expression); !platy_status.ok()) { \
      return platy_status;                                              \
    }                                                                   \
  } while (false)

#define PLATY_PASTE_TOKENS(a, b) a##b
#define PLATY_PASTE(a, b) PLATY_PASTE_TOKENS(a, b)
#define PLATY_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return std::move(result).status();     \
  target = *std::move(result)

#define ASSIGN_OR_RETURN(target, expression) \
  PLATY_ASSIGN_OR_RETURN(PLATY_PASTE(platy_result_, __LINE__), target, expression)

namespace platy {

// The same error with `context: ` before its message.
inline absl::Status InContext(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace platy

#endif  // PLATY_COMMON_BASE_STATUS_H_
