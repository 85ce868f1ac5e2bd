// What a commit's message says about items, tasks and other commits.
#ifndef PLATY_COORDINATOR_BACKLOG_TRAILERS_H_
#define PLATY_COORDINATOR_BACKLOG_TRAILERS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "platy/v1/closure.pb.h"

namespace platy {

inline constexpr absl::string_view kClosesTrailer = "Platypus-Closes";
inline constexpr absl::string_view kTaskTrailer = "Platypus-Task";
inline constexpr absl::string_view kItemTrailer = "Platypus-Item";
inline constexpr absl::string_view kVerificationTrailer = "Platypus-Verification";

// A trailer counts in the last paragraph, or in one that holds nothing but trailers. One in the
// subject, in prose, indented or in a code fence is a quotation, except in the list of commits that
// `git merge --squash` writes. `commit` is left empty, and so is all else if nothing is marked.
v1::MarkedCommit ReadMarks(absl::string_view message);

// Which item the commit means by `item_id`, in upper case. Empty if it does not say.
const v1::ItemIdentity& IdentityIn(const v1::MarkedCommit& commit, absl::string_view item_id);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_TRAILERS_H_
