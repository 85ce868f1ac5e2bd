// What a new item's file says, whoever adds it.
#ifndef PLATY_COORDINATOR_BACKLOG_NEW_ITEM_H_
#define PLATY_COORDINATOR_BACKLOG_NEW_ITEM_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

// Gives out ids that no file has and no commit has closed.
class FreeIds {
 public:
  explicit FreeIds(const ProjectView& view);

  // An empty prefix stands for the project's.
  std::string Next(const std::string& prefix);
  // Next gives only higher ones from now on.
  void Note(const std::string& id);

 private:
  const ProjectView& view_;
  std::map<std::string, int64_t> highest_;
};

using ItemPreview = v1::CreateBacklogItemsResponse::Preview;

// Fills in the defaults.
absl::StatusOr<ItemPreview> PreviewOf(const v1::NewItem& source, const Strings& depends_on);

// It has a new uid.
v1::Item ComposeItem(const v1::NewItem& source, const ItemPreview& preview, const std::string& id);

// The file's text, once the loader has accepted it.
absl::StatusOr<std::string> CheckedText(const v1::Item& item, const std::string& path);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_NEW_ITEM_H_
