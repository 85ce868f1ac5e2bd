// The git filters of the user's clone, such as git-crypt's, in a job's worktree.
#ifndef PLATY_WORKER_AGENT_FILTERS_H_
#define PLATY_WORKER_AGENT_FILTERS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "platy/v1/slot.pb.h"
#include "platy/v1/worker.pb.h"

namespace platy {

using Filter = v1::ScreeningRules::Filter;
using Filters = google::protobuf::RepeatedPtrField<Filter>;

Filters FiltersOf(const v1::CloneFacts& clone);

// The filter's git settings, by their last names. One that has failed is turned off. Any other is
// required, since git would go on with the plain text if it failed.
std::vector<std::pair<std::string, std::string>> SettingsOf(const Filter& filter);

git::Git WithFilters(const git::Git& git, const Filters& filters);
// Whatever this machine's own configuration says of them.
git::Git WithoutFilters(const git::Git& git, Filters filters);

// The name of the filter of each of the paths that has one.
absl::StatusOr<std::map<std::string, std::string>> FiltersAt(const git::Git& git,
                                                             const std::vector<std::string>& paths);

// Checks the files in `dir` that have a filter out again through it, with `confined`. Notes each
// filter's paths, and its failure if it does not work both ways. Its files are then left as they
// are committed. `plain` runs no filter.
absl::Status ApplyFilters(const git::Git& plain, const git::Git& confined, const std::string& dir,
                          Filters& filters);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_FILTERS_H_
