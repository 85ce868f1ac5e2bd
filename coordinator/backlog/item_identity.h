// Tells an item from another that has, or once had, the same id.
#ifndef PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_
#define PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_

#include <string>

#include "platy/v1/model.pb.h"

namespace platy {

// Stands for what the item asks for: its title and its body. Ticking a box, or changing white space
// or a key such as the priority, leaves it as it is.
std::string DigestOf(const v1::Item& item);

// The lines, each with its line end, that mark a commit as landing the task.
std::string LandingTrailers(const v1::TaskSpec& task, bool closes_item);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_
