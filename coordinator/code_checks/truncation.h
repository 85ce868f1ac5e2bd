// Keeps a response within what a model can usefully read.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_TRUNCATION_H_
#define PLATY_COORDINATOR_CODE_CHECKS_TRUNCATION_H_

#include <vector>

#include "platy/v1/checks.pb.h"

namespace platy::code_checks {

inline constexpr size_t kMostDiagnosticBytes = 32'000;
inline constexpr size_t kMostBreakBytes = 16'000;

// The size of the message's compact JSON. It must show only the fields that are set.
size_t JsonBytes(const google::protobuf::Message& message);

// Shortens each list to a prefix: errors come first, then warnings, then infos, and the files take
// turns. A file's first error always stays. Breaks share a budget of their own in the same way.
void Truncate(const std::vector<v1::CodeVerdict*>& verdicts);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_TRUNCATION_H_
