#include "coordinator/service/clone_facts.h"

namespace platy {

absl::StatusOr<v1::CloneFacts> DescribeClone(Project& project, const v1::RunSettings&) {
  v1::CloneFacts facts;
  facts.add_folders(project.layout().root);
  return facts;
}

}  // namespace platy
