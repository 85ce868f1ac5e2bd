// Moving objects between repositories as a stream, in bounded memory.
#ifndef PLATY_COMMON_GIT_PACK_H_
#define PLATY_COMMON_GIT_PACK_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/git/command.h"

namespace platy::git {

// Gives `sink` a pack with all that `want`, which has one id a line, needs beyond the objects
// `have`. Those that do not exist here are ignored. The sink returns false to give up.
absl::Status SendPack(const Git& git, const std::string& want, const std::vector<std::string>& have,
                      std::function<bool(absl::string_view)> sink);

enum class Trust { kCheckObjects, kTrusted };

// Stores and syncs the pack that `source` gives piece by piece, ending with "".
absl::Status ReceivePack(const Git& git, Trust trust, std::function<std::string()> source);

}  // namespace platy::git

#endif  // PLATY_COMMON_GIT_PACK_H_
