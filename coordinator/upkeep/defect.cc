#include "coordinator/upkeep/defect.h"

#include <map>

#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "coordinator/readiness/setup_checks.h"
#include "coordinator/store/sqlite_store.h"

namespace platy::upkeep {
namespace {

constexpr int kMostListedAlike = 50;

}  // namespace

void Report(const char* name, const char* healthy, const absl::StatusOr<Defects>& found,
            bool repair, v1::Doctor& doctor) {
  if (!found.ok()) {
    return AddCheck(doctor, name, kFail, "could not be checked: " + MessageOf(found.status()));
  }
  if (found->empty()) return AddCheck(doctor, name, kPass, healthy);
  std::map<std::string, int> count;
  const auto add = [&](const char* status, const std::string& summary, const std::string& next) {
    if (++count[status] <= kMostListedAlike) AddCheck(doctor, name, status, summary, next);
  };
  for (const Defect& defect : *found) {
    if (!defect.repair) {
      add(kWarn, defect.summary, defect.remedy);
    } else if (!repair) {
      add(defect.harmless ? kWarn : kFail, defect.summary,
          absl::StrCat("`platy doctor --repair` ", defect.remedy, "."));
    } else if (const absl::StatusOr<std::string> done = defect.repair(); done.ok()) {
      add(kRepaired, absl::StrCat(defect.summary, ": ", *done), "");
    } else {
      add(kFail, defect.summary, "It could not be repaired: " + MessageOf(done.status()));
    }
  }
  for (const auto& [status, all] : count) {
    if (all <= kMostListedAlike) continue;
    AddCheck(doctor, name, status, absl::StrCat("and ", all - kMostListedAlike, " more"));
  }
}

void AddStoreFailure(const absl::Status& error, v1::Doctor& doctor) {
  const absl::Status advised = WithRepairAdvice(error);
  const std::pair<std::string, std::string> lines =
      absl::StrSplit(advised.message(), absl::MaxSplits('\n', 1));
  AddCheck(doctor, kStoreCheck, kFail, lines.first, lines.second.empty() ? "" : lines.second + ".");
}

}  // namespace platy::upkeep
