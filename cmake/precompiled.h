// The headers that nearly every file needs, parsed once.
#ifndef PLATY_CMAKE_PRECOMPILED_H_
#define PLATY_CMAKE_PRECOMPILED_H_

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "platy/v1/model.pb.h"
#include "platy/v1/records.pb.h"
#include "platy/v1/run.pb.h"
#include "platy/v1/worker.pb.h"

#endif  // PLATY_CMAKE_PRECOMPILED_H_
