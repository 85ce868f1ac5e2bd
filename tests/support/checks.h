// What nearly every test uses.
#ifndef PLATY_TESTS_SUPPORT_CHECKS_H_
#define PLATY_TESTS_SUPPORT_CHECKS_H_

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"

namespace platy {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

// These end the test by an exception, so that they also work inside helpers.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline void WaitUntil(const std::string& what, absl::FunctionRef<bool()> condition) {
  for (const absl::Time deadline = absl::Now() + absl::Seconds(60); !condition();) {
    if (absl::Now() > deadline) throw std::runtime_error("gave up waiting until " + what);
    absl::SleepFor(absl::Milliseconds(10));
  }
}

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_CHECKS_H_
