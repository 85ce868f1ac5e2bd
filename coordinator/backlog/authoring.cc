#include "coordinator/backlog/authoring.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/new_item.h"

namespace platy {
namespace {

using Entry = v1::CreateBacklogItemsResponse::Entry;

constexpr int kLargestBatch = 1000;

// The ids of one batch, and what its keys stand for.
class Numbering {
 public:
  explicit Numbering(const ProjectView& view) : view_(view), free_ids_(view) {}

  absl::Status Assign(const v1::CreateBacklogItemsRequest& request) {
    ids_.resize(request.items_size());
    for (int i = 0; i < request.items_size(); ++i) {
      const v1::NewItem& item = request.items(i);
      if (!item.client_key().empty() && !by_key_.emplace(item.client_key(), i).second) {
        return Invalid("the client_key \"", OneLine(item.client_key(), 60), "\" is used twice");
      }
      if (!item.id().empty()) RETURN_IF_ERROR(Take(i, absl::AsciiStrToUpper(OneLine(item.id()))));
    }
    for (int i = 0; i < request.items_size(); ++i) {
      if (!ids_[i].empty()) continue;
      RETURN_IF_ERROR(
          Take(i, free_ids_.Next(Or(request.items(i).id_prefix(), request.id_prefix()))));
    }
    return absl::OkStatus();
  }

  const std::string& id(int index) const { return ids_[index]; }

  // Adds the item's dependencies to `ids`, and those within the batch to `in_batch`.
  absl::Status Resolve(const v1::NewItem& item, Strings& ids, std::vector<int>& in_batch) const {
    std::vector<std::string> wanted;
    for (const std::string& id : item.depends_on())
      wanted.push_back(absl::AsciiStrToUpper(OneLine(id)));
    for (const std::string& key : item.depends_on_keys()) {
      const auto found = by_key_.find(key);
      if (found == by_key_.end())
        return Invalid("no item has the client_key \"", OneLine(key, 60), "\"");
      wanted.push_back(ids_[found->second]);
    }
    for (const std::string& id : wanted) {
      if (const auto found = by_id_.find(id); found != by_id_.end()) {
        in_batch.push_back(found->second);
      } else if (view_.backlog->Find(id) == nullptr) {
        return Invalid("depends_on names ", id, ", which is no item");
      }
      if (std::count(ids.begin(), ids.end(), id) == 0) ids.Add(std::string(id));
    }
    return absl::OkStatus();
  }

 private:
  template <typename... Parts>
  static absl::Status Invalid(const Parts&... parts) {
    return absl::InvalidArgumentError(absl::StrCat(parts...));
  }

  absl::Status Take(int index, const std::string& id) {
    if (!IsNumberedId(id)) return Invalid("\"", id, "\" is not an id such as PROJ-001");
    if (view_.backlog->Find(id) != nullptr || view_.backlog->WasUsed(id) ||
        !by_id_.emplace(id, index).second) {
      return absl::AlreadyExistsError(
          absl::StrCat("the id ", id, " is taken; leave it out to get a free one"));
    }
    free_ids_.Note(ids_[index] = id);
    return absl::OkStatus();
  }

  const ProjectView& view_;
  FreeIds free_ids_;
  std::vector<std::string> ids_;
  std::map<std::string, int> by_id_, by_key_;
};

absl::Status WriteAllOrNone(const v1::CreateBacklogItemsResponse& response,
                            const std::vector<std::string>& paths) {
  for (size_t i = 0; i < paths.size(); ++i) {
    absl::Status status =
        CreateFile(paths[i], response.items(static_cast<int>(i)).preview().markdown());
    if (status.ok()) continue;
    while (i > 0) unlink(paths[--i].c_str());
    return status;
  }
  return absl::OkStatus();
}

}  // namespace

v1::Validation Validate(const ProjectView& view, const std::string& root) {
  constexpr int kMostErrors = 200;
  v1::Validation validation;
  const auto add = [&](const auto& problems) {
    if (validation.errors_size() < kMostErrors)
      validation.mutable_errors()->Add(problems.begin(), problems.end());
  };
  add(view.config.problems);
  for (const BacklogItem* item : view.backlog->invalid()) add(item->problems);
  for (const v1::Epic* epic : view.backlog->epic_files()) add(epic->problems());
  add(view.backlog->remarks());
  validation.set_root(CleanUtf8(root));
  validation.set_ok(validation.errors().empty());
  validation.set_item_count(static_cast<int>(view.backlog->items().size()));
  validation.set_epic_count(static_cast<int>(view.backlog->epics().size()));
  return validation;
}

absl::StatusOr<v1::CreateBacklogItemsResponse> CreateItems(
    Project& project, const v1::CreateBacklogItemsRequest& request) {
  if (request.items().empty() || request.items_size() > kLargestBatch) {
    return absl::InvalidArgumentError(
        absl::StrCat("items must hold 1 to ", kLargestBatch, " items"));
  }
  const std::string& root = project.layout().root;
  const ProjectView view = project.View();
  if (!view.config.problems.empty()) {
    return absl::InvalidArgumentError(absl::StrJoin(view.config.problems, "\n"));
  }
  Numbering numbering(view);
  RETURN_IF_ERROR(numbering.Assign(request));

  v1::CreateBacklogItemsResponse response;
  Dependencies in_batch(request.items_size());
  std::vector<std::string> paths;
  for (int i = 0; i < request.items_size(); ++i) {
    const v1::NewItem& source = request.items(i);
    Entry& entry = *response.add_items();
    const std::string path = absl::StrCat(view.config.items_dir, "/", numbering.id(i), ".md");
    paths.push_back(root + "/" + path);
    entry.set_item_id(numbering.id(i));
    entry.set_path(CleanUtf8(paths.back()));
    entry.set_created(!request.preview());
    if (!source.client_key().empty()) entry.set_client_key(source.client_key());
    const auto draft = [&]() -> absl::Status {
      RETURN_IF_ERROR(numbering.Resolve(source, *entry.mutable_depends_on(), in_batch[i]));
      ASSIGN_OR_RETURN(*entry.mutable_preview(), PreviewOf(source, entry.depends_on()));
      const std::string problem = view.backlog->CheckEpic(entry.preview().epic());
      if (!problem.empty()) return absl::InvalidArgumentError(problem);
      ASSIGN_OR_RETURN(*entry.mutable_preview()->mutable_markdown(),
                       CheckedText(ComposeItem(source, entry.preview(), entry.item_id()), path));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(request.items_size() == 1 ? draft()
                                              : InContext(absl::StrCat("items[", i, "]"), draft()));
  }
  if (const auto cycles = Order(in_batch).cycles; !cycles.empty()) {
    const auto name = [&](std::string* out, int i) {
      out->append(Or(OneLine(request.items(i).client_key(), 60), numbering.id(i)));
    };
    return absl::InvalidArgumentError("dependency cycle: " +
                                      absl::StrJoin(cycles[0], " -> ", name));
  }
  if (!request.preview()) RETURN_IF_ERROR(WriteAllOrNone(response, paths));

  const bool verbose = request.detail() == v1::DETAIL_VERBOSE;
  for (Entry& entry : *response.mutable_items()) {
    entry.mutable_preview()->set_markdown_included(verbose || request.preview());
    if (!entry.preview().markdown_included()) entry.mutable_preview()->clear_markdown();
  }
  response.set_root(CleanUtf8(root));
  response.set_created(request.preview() ? 0 : request.items_size());
  response.set_preview(request.preview());
  response.set_detail(verbose ? v1::DETAIL_VERBOSE : v1::DETAIL_COMPACT);
  *response.mutable_validation() = Validate(project.View(), root);
  return response;
}

}  // namespace platy
