#include "coordinator/milestones/import.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/milestones/archive.h"
#include "coordinator/milestones/templates.h"

namespace platy::milestones {
namespace {

constexpr char kProvider[] = "pios";

std::string TitleOf(const Task& task) { return OneLine(task.title.empty() ? task.id : task.title); }

std::string KeyOf(const Task& task) {
  return task.id.empty() ? absl::StrCat("line ", task.entry.box.line + 1) : task.id;
}

class Import {
 public:
  Import(const ProjectView& view, const Board& board, const std::string& root,
         const std::string& project_root)
      : view_(view), board_(board), root_(root) {
    absl::string_view folder = root;
    if (absl::ConsumePrefix(&folder, project_root + "/")) folder_ = CleanUtf8(folder) + "/";
    for (const BacklogItem& item : view.backlog->items()) {
      for (const v1::ExternalRef& ref : item.file->external_refs()) {
        if (!item.closed() && ref.provider() == kProvider &&
            ref.locator() == folder_ + kTasksFile) {
          unlinked_[{ref.id(), item.file->title()}] = item.id();
        }
      }
    }
  }

  // The item that an earlier import made but did not get to name in the box, or "".
  std::string UnlinkedItem(const Task& task) const {
    const auto found = unlinked_.find({KeyOf(task), TitleOf(task)});
    return found == unlinked_.end() ? "" : found->second;
  }

  // Why an open task gets no item, or "".
  std::string ReasonToSkip(const Task& task) const {
    if (task.entry.item != nullptr) return "it is " + task.entry.item->id() + " already";
    if (task.title.empty() && task.id.empty()) return "it has no text";
    if (absl::StartsWith(task.title, "TASK-<")) return "it is an example of the format";
    const Task* first = board_.Find(task.id);
    return first != nullptr && first != &task ? "an earlier task has its id" : "";
  }

  absl::StatusOr<v1::NewItem> ItemFor(const Task& task) {
    const Backlog& backlog = *view_.backlog;
    v1::NewItem item;
    item.set_client_key(KeyOf(task));
    item.set_title(TitleOf(task));
    // Under another number, the item would be taken for a different task's.
    if (IsNumberedId(task.id) && absl::StartsWith(task.id, view_.config.id_prefix + "-"))
      item.set_id(task.id);
    if (!task.description.empty())
      item.set_goal(absl::StrCat(item.title(), "\n\n", task.description));
    if (!backlog.CheckEpic(kGeneral).empty()) item.set_epic(*backlog.epics().begin());
    for (const Entry& criterion : task.criteria) item.add_acceptance(criterion.box.text);
    std::vector<std::string> plans;
    for (const PlanningFile& file : PlanningFiles()) {
      if (Exists(absl::StrCat(root_, "/", file.path))) plans.push_back(folder_ + file.path);
    }
    item.set_implementation_contract(absl::StrCat(
        plans.empty() ? "" : "Follow " + absl::StrJoin(plans, ", ") + ". ", "Leave ", folder_,
        kTasksFile, " alone: its box counts as done once this item is closed."));
    v1::ExternalRef& ref = *item.add_external_refs();
    ref.set_provider(kProvider);
    ref.set_kind("task");
    ref.set_id(KeyOf(task));
    ref.set_locator(folder_ + kTasksFile);
    for (const std::string& id : task.dependencies)
      RETURN_IF_ERROR(InContext(KeyOf(task), Depend(id, item)));
    return item;
  }

 private:
  absl::Status Depend(const std::string& id, v1::NewItem& item) {
    const Task* task = board_.Find(id);
    if (task == nullptr && view_.backlog->Find(id) != nullptr) {
      item.add_depends_on(id);
    } else if (task == nullptr) {
      if (!archived_) archived_ = ArchivedTaskIds(root_, *view_.backlog);
      if (archived_->count(id) != 0) return absl::OkStatus();
      return absl::InvalidArgumentError(
          absl::StrCat("it depends on ", id, ", which is no task, archived task or backlog item"));
    } else if (task->entry.item != nullptr) {
      item.add_depends_on(task->entry.item->id());
    } else if (const std::string earlier = UnlinkedItem(*task); !earlier.empty()) {
      item.add_depends_on(earlier);
    } else if (!task->finished()) {
      item.add_depends_on_keys(id);
    }
    return absl::OkStatus();
  }

  const ProjectView& view_;
  const Board& board_;
  const std::string& root_;
  // Of the milestone, as the start of a path in the project.
  std::string folder_;
  // Item ids by the task's key and title.
  std::map<std::pair<std::string, std::string>, std::string> unlinked_;
  std::optional<std::set<std::string>> archived_;
};

}  // namespace

absl::StatusOr<v1::ImportMilestoneResponse> ImportTasks(Project& project, const std::string& root,
                                                        bool preview) {
  const ProjectView view = project.View();
  ASSIGN_OR_RETURN(Document tasks, Document::Load(root, kTasksFile));
  const Board board = ReadBoard(tasks, *view.backlog);
  Import import(view, board, root, project.layout().root);
  v1::ImportMilestoneResponse response;
  const auto link = [&](const Task& task, const std::string& item_id) {
    std::string& line = tasks.lines()[task.entry.box.line];
    if (item_id != task.id)
      line = absl::StrCat(absl::StripTrailingAsciiWhitespace(line), " (", item_id, ")");
  };

  v1::CreateBacklogItemsRequest request;
  request.set_preview(preview);
  std::vector<const Task*> sources;
  for (const Task& task : board.tasks) {
    if (task.finished()) continue;
    if (const std::string reason = import.ReasonToSkip(task); !reason.empty()) {
      response.add_skipped(absl::StrCat(KeyOf(task), ": ", reason));
    } else if (const std::string earlier = import.UnlinkedItem(task); !earlier.empty()) {
      response.add_skipped(absl::StrCat(KeyOf(task), ": it is ", earlier, " already"));
      link(task, earlier);
    } else {
      ASSIGN_OR_RETURN(*request.add_items(), import.ItemFor(task));
      sources.push_back(&task);
    }
  }
  for (const int line : board.malformed_lines) {
    response.add_skipped(absl::StrCat("line ", line + 1, ": its checkbox is malformed"));
  }
  if (!sources.empty()) {
    ASSIGN_OR_RETURN(const auto created, CreateItems(project, request));
    for (const auto& item : created.items()) {
      const Task& task = *sources[response.items_size()];
      auto& entry = *response.add_items();
      entry.set_item_id(item.item_id());
      entry.set_task_id(task.id);
      entry.set_title(item.preview().title());
      *entry.mutable_depends_on() = item.depends_on();
      link(task, item.item_id());
    }
  }
  if (preview || (sources.empty() && tasks.Encode() == tasks.bytes())) return response;
  RETURN_IF_ERROR(InContext(
      "the items are created; import again to name them in the task list",
      ReplaceIfUnchanged(absl::StrCat(root, "/", kTasksFile), tasks.bytes(), tasks.Encode())));
  return response;
}

}  // namespace platy::milestones
