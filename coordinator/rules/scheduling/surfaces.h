// Owned surfaces: the paths that a task may change. A surface is a file, a folder, a pattern in
// which `*` and `?` also match `/` and `{a,b}` is a choice, or "." for everything. Accents match
// however they are composed.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_SURFACES_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_SURFACES_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "google/protobuf/repeated_field.h"

namespace platy {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

// Drops `./` and slashes that say nothing. Refuses a path that leaves the project.
absl::StatusOr<std::string> NormalizePath(absl::string_view path);

inline constexpr size_t kMostPatterns = 1000;

// "*.{c,h}" is "*.c" and "*.h". None if there would be more than kMostPatterns. With `need_comma`,
// "{name}" stays as it is.
std::vector<std::string> ExpandBraces(const std::vector<std::string>& patterns, bool need_comma);

bool Covers(const std::string& surface, const std::string& path);

template <typename Surfaces>
bool AnyCovers(const Surfaces& surfaces, const std::string& path) {
  return std::any_of(surfaces.begin(), surfaces.end(),
                     [&](const std::string& surface) { return Covers(surface, path); });
}

// Whether a task with these surfaces may change `path`. With none it may change anything, but
// what lies within `guarded` always has to be named.
bool InScope(const Strings& surfaces, const Strings& guarded, const std::string& path);

// Whether the two could cover one file, leaving aside what lies within `shared`.
bool Overlap(const Strings& a, const Strings& b, const Strings& shared);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_SURFACES_H_
