#ifndef PLATY_COORDINATOR_CODE_CHECKS_SUGGEST_H_
#define PLATY_COORDINATOR_CODE_CHECKS_SUGGEST_H_

#include <string>

namespace platy {

// YAML for platy.yaml, from the line `checks:` to a last newline, for the languages and linters
// that the project uses. "" if there is nothing to suggest.
std::string SuggestChecks(const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_CODE_CHECKS_SUGGEST_H_
