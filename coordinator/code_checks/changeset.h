// The files of a request, and the reasons to decline one before any checker runs.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_CHANGESET_H_
#define PLATY_COORDINATOR_CODE_CHECKS_CHANGESET_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/code_checks/check_config.h"
#include "platy/v1/checks.pb.h"

namespace platy::code_checks {

using Verdict = v1::CodeVerdict;

inline constexpr size_t kMostBufferBytes = 128 << 10;
inline constexpr size_t kMostBatchBytes = 266 << 10;
inline constexpr int kMostBatchFiles = 50;

struct Change {
  // Relative to the project, with links resolved. Empty if the file is not to be overlaid.
  std::string path;
  // Unset where there is no such file.
  std::optional<std::string> before, after;
  // Has no status until the file is declined or judged.
  Verdict verdict;

  bool declined() const { return verdict.status() == Verdict::STATUS_NOT_APPLICABLE; }
  bool differs() const { return !path.empty() && before != after; }
};

void Decline(Verdict& verdict, Verdict::Reason reason, absl::string_view next_step,
             Verdict::Cause cause = Verdict::CAUSE_UNSPECIFIED);

// The buffers of either form of request; none if it has both forms or neither. An error for what a
// schema would refuse.
absl::StatusOr<std::vector<v1::CodeBuffer>> BuffersOf(const v1::ValidateCodeRequest& request);

struct Changeset {
  // One for each buffer.
  std::vector<Change> changes;
  // If not empty, why all are declined.
  std::string refusal;
};

// A file that no check takes is declined but still overlaid, since others may need it.
Changeset Admit(const std::vector<v1::CodeBuffer>& buffers, const std::string& root,
                const std::vector<Check>& checks);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_CHANGESET_H_
