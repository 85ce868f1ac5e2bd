// What a fuzz target is. `make fuzz` runs each NAME_fuzzer.cc from the inputs in seeds/NAME/. The
// short strings in the files that its "Words:" line names are the fuzzer's dictionary.
#ifndef PLATY_TESTS_FUZZ_FUZZER_H_
#define PLATY_TESTS_FUZZ_FUZZER_H_

#include <cstdlib>

#include "absl/strings/string_view.h"

namespace platy {

// Each target defines it.
void Fuzz(absl::string_view input);

// libFuzzer prints the stack and keeps the input.
inline void Require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace platy

#endif  // PLATY_TESTS_FUZZ_FUZZER_H_
