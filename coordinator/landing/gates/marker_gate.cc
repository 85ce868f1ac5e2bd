// A change leaves no conflict unresolved, and no gap where a secret was taken out.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/git/command.h"
#include "coordinator/landing/gates/gate.h"

namespace platy {
namespace {

// Larger files are data, which nobody merges by hand.
constexpr size_t kLargestText = 8 << 20;

struct Markers {
  int starts = 0;
  int ends = 0;
  // Those that name a commit by its whole id, as the ones that Platy hands to an agent do.
  int from_platy = 0;
  // Lines from which a worker has taken a secret.
  int gaps = 0;
};

absl::StatusOr<Markers> MarkersIn(const git::Repository& repository, const git::Entry& entry) {
  Markers markers;
  if (!IsFile(entry)) return markers;
  ASSIGN_OR_RETURN(const size_t size, repository.BlobSize(entry.id));
  if (size > kLargestText) return markers;
  ASSIGN_OR_RETURN(const std::string text, repository.ReadBlob(entry.id));
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::StrContains(line, "[secret removed: ")) ++markers.gaps;
    const bool starts = absl::StartsWith(line, "<<<<<<<"), ends = absl::StartsWith(line, ">>>>>>>");
    const size_t space = line.find_first_not_of("<>");
    if ((!starts && !ends) || space == line.npos || line[space] != ' ') continue;
    ++(starts ? markers.starts : markers.ends);
    if (git::IsObjectId(line.substr(space + 1, 40))) ++markers.from_platy;
  }
  return markers;
}

// Git moves a file aside like this when a folder takes its place.
bool WasMovedAside(const git::Change& change) {
  const size_t tilde = change.path.rfind('~');
  return change.before.mode == 0 && tilde != std::string::npos &&
         git::IsObjectId(change.path.substr(tilde + 1));
}

}  // namespace

absl::StatusOr<Objection> MarkerGate(Proposal& proposal) {
  std::vector<std::string> marked, moved, gapped;
  for (const git::Change& change : proposal.changes) {
    if (WasMovedAside(change)) moved.push_back(change.path);
    ASSIGN_OR_RETURN(const Markers now, MarkersIn(proposal.repository, change.after));
    if (now.starts + now.ends + now.gaps == 0) continue;
    ASSIGN_OR_RETURN(const Markers before, MarkersIn(proposal.repository, change.before));
    // A file that has such lines already, or that is named for them, is likely to be about them.
    const bool is_meant = absl::c_linear_search(proposal.order.task.surfaces(), change.path) ||
                          absl::c_any_of(proposal.changes, [&](const git::Change& other) {
                            return other.before.id == change.after.id;
                          });
    if (now.gaps > 0 && before.gaps == 0 && !is_meant) gapped.push_back(change.path);
    const bool may_have_them = before.starts > 0 || is_meant;
    if (now.from_platy > before.from_platy || (now.starts > 0 && now.ends > 0 && !may_have_them))
      marked.push_back(change.path);
  }
  if (!marked.empty())
    return FailureAbout(v1::FAILURE_KIND_CONFLICT, "it left conflict markers in", marked);
  if (!gapped.empty())
    return FailureAbout(v1::FAILURE_KIND_SECRET, "it left `[secret removed: ...]` in", gapped);
  if (!moved.empty())
    return FailureAbout(v1::FAILURE_KIND_CONFLICT, "it left files that a conflict had moved aside",
                        moved);
  return std::nullopt;
}

}  // namespace platy
