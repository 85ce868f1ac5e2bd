// Tells an item from another that has, or once had, the same id.
#ifndef PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_
#define PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_

#include <string>

#include "platy/v1/closure.pb.h"
#include "platy/v1/model.pb.h"

namespace platy {

// Stands for what the item asks for: its title and its body. Ticking a box, or changing white space
// or a key such as the priority, leaves it as it is. Digests are in users' histories, so what this
// returns for an item must never change.
std::string DigestOf(const v1::Item& item);

bool HaveSameTitle(const std::string& digest, const std::string& other_digest);

// The uid itself, or a hash of one that holds more than letters, digits, `-` and `_`.
std::string UidInTrailers(const std::string& uid);

v1::ItemIdentity IdentityOf(const v1::Item& item);

// The line, with its line end, that says which item a commit's other trailers mean.
std::string IdentityTrailer(const v1::Item& item);

// The lines, each with its line end, that mark a commit as landing the task.
std::string LandingTrailers(const v1::TaskSpec& task, bool closes_item);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_ITEM_IDENTITY_H_
