// The soak tests are short in the test suite; `make soak` sets their full size.
#ifndef PLATY_TESTS_SOAK_SCALE_H_
#define PLATY_TESTS_SOAK_SCALE_H_

#include "absl/strings/numbers.h"
#include "common/process/subprocess.h"

namespace platy {

inline int NumberFromEnvironment(const char* name, int otherwise) {
  int number = 0;
  return absl::SimpleAtoi(GetEnv(name), &number) ? number : otherwise;
}

}  // namespace platy

#endif  // PLATY_TESTS_SOAK_SCALE_H_
