// The sanitizers' options. They are compiled in, because tests start programs with an environment
// of their own, and reports go to files, because most of those programs run in the background.
#include <sys/resource.h>

#ifndef PLATY_REPORTS
#define PLATY_REPORTS "."
#endif

extern "C" {

// abseil's tables poison their empty slots in instrumented code only, but the system's libraries
// share that code.
const char* __asan_default_options() {
  return "allow_user_poisoning=0:log_path=" PLATY_REPORTS "/asan";
}

const char* __ubsan_default_options() {
  return "print_stacktrace=1:log_path=" PLATY_REPORTS "/ubsan";
}

// The planner's cap on its memory would count ASan's terabytes of shadow.
int setrlimit(__rlimit_resource_t resource, const rlimit* limit) noexcept {  // NOLINT: libc's name.
  if (resource == RLIMIT_DATA) return 0;
  return prlimit(0, static_cast<__rlimit_resource>(resource), limit, nullptr);
}

// Of the system's libraries TSan would see only their calls of memcpy, free and the like, and none
// of what orders those.
const char* __tsan_default_options() {
  return "ignore_interceptors_accesses=1:log_path=" PLATY_REPORTS "/tsan";
}
}
