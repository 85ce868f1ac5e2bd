// How large a JSON text would be as a tree, found before any memory is spent on that. The JSON
// library's own way to watch a parse takes quadratic time on a list of objects.
#ifndef PLATY_COMMON_BASE_JSON_SIZE_H_
#define PLATY_COMMON_BASE_JSON_SIZE_H_

#include <cstddef>

#include "absl/strings/string_view.h"

namespace platy {

inline constexpr size_t kMostJsonValues = 1'000'000;

struct JsonSize {
  // Of lists and objects within each other.
  size_t depth = 0;
  // An empty list or object counts twice.
  size_t values = 1;
  // Of the largest object.
  size_t keys = 0;
};

// Does not check the syntax, and stops once it is past kMostJsonValues.
JsonSize MeasureJson(absl::string_view text);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_JSON_SIZE_H_
