// Finds the JSON in a checker's output.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_FIND_JSON_H_
#define PLATY_COORDINATOR_CODE_CHECKS_FIND_JSON_H_

#include <vector>

#include "common/base/json.h"

namespace platy::code_checks {

// Each list or object that starts a line of the text, or follows another. Other text is skipped.
std::vector<JsonValue> FindJson(absl::string_view text);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_FIND_JSON_H_
