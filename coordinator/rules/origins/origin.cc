#include "coordinator/rules/origins/origin.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace platy {
namespace {

constexpr char kLandingSuffix[] = "-LAND";

}  // namespace

std::string LandingIdOf(const std::string& graph_id) { return graph_id + kLandingSuffix; }

bool IsReservedId(absl::string_view id) {
  id = absl::StripSuffix(id, kLandingSuffix);
  return absl::ConsumePrefix(&id, kGraphPrefix) && !id.empty() &&
         absl::c_all_of(id, absl::ascii_isdigit);
}

void FillInOrigin(v1::TaskSpec& spec) {
  if (spec.origin() != v1::ORIGIN_UNSPECIFIED) return;
  spec.set_origin(!IsReservedId(spec.item_id())                    ? v1::ORIGIN_BACKLOG
                  : absl::EndsWith(spec.item_id(), kLandingSuffix) ? v1::ORIGIN_GRAPH_LANDING
                                                                   : v1::ORIGIN_GRAPH);
}

std::string CommandThatRuns(v1::Origin origin, const std::string& id) {
  switch (origin) {
    case v1::ORIGIN_GRAPH:
      return absl::StrCat("`platy task resume --task-id ", id, "`");
    case v1::ORIGIN_GRAPH_LANDING:
      return absl::StrCat("`platy land ", absl::StripSuffix(id, kLandingSuffix), "`");
    default:
      return "`platy run`";
  }
}

std::string CommandThatResumes(const v1::TaskSpec& spec) {
  return spec.origin() == v1::ORIGIN_BACKLOG ? absl::StrCat("`platy resume ", spec.id(), "`")
                                             : CommandThatRuns(spec);
}

}  // namespace platy
