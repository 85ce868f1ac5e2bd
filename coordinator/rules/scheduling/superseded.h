// The note that one snapshot went on from another, which lets `platy gc` drop the earlier one.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_SUPERSEDED_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_SUPERSEDED_H_

#include "coordinator/rules/ledger.h"

namespace platy {

// Goes before the earlier commit in the key of a mark, which is history.
inline constexpr char kSupersededMark[] = "superseded ";

inline void NoteSuperseded(Ledger& ledger, const v1::Work& earlier, const v1::Work& later) {
  if (earlier.commit().empty() || later.commit().empty() || earlier.commit() == later.commit()) {
    return;
  }
  ledger.Put({RowKind::kMark, kSupersededMark + earlier.commit(), "", false, later.commit()});
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_SUPERSEDED_H_
