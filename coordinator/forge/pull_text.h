// What a pull request says.
#ifndef PLATY_COORDINATOR_FORGE_PULL_TEXT_H_
#define PLATY_COORDINATOR_FORGE_PULL_TEXT_H_

#include <optional>
#include <string>

#include "coordinator/forge/forge.h"
#include "coordinator/rules/merge_queue/pull_orders.h"

namespace platy::forge {

// `item` is the file of the task's item, or null if it has none.
PullText TextOf(const v1::Run& run, const PullOrder& order, const v1::Item* item);

// A new body, with what people have written above and below Platy's part of the old one.
std::string WithPeoplesText(const std::string& body, const std::string& old_body);

// The first line of Platy's part of the body, which a forge does not show.
struct Marker {
  // The landing that wrote it last.
  std::string landing_id;
  // Of the item as it read then. It may be empty.
  std::string digest;
  // The commit that it pushed, if that has nothing of anybody else's.
  std::string own_head;
};

std::optional<Marker> MarkerIn(const std::string& body);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_PULL_TEXT_H_
