// Items and epics.
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/authoring/handlers.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_update.h"
#include "coordinator/backlog/sections.h"
#include "coordinator/work_queue/queue.h"

namespace platy {
namespace {

constexpr size_t kLongestEpicId = 100;

absl::Status CreateOne(ToolCall& call, const v1::NewItem& item,
                       v1::CreateBacklogItemResponse& response) {
  v1::CreateBacklogItemsRequest batch;
  *batch.add_items() = item;
  ASSIGN_OR_RETURN(const auto created, CreateItems(call.services().project, batch));
  response.set_item_id(created.items(0).item_id());
  response.set_path(created.items(0).path());
  response.set_created(true);
  *response.mutable_validation() = created.validation();
  return call.Done("Created " + response.item_id() + ".", "Call inspect_work_queue.");
}

absl::Status CreateBacklogItem(ToolCall& call, const v1::CreateBacklogItemRequest& request,
                               v1::CreateBacklogItemResponse& response) {
  return CreateOne(call, request.item(), response);
}

absl::Status QuickCreateBacklogItem(ToolCall& call,
                                    const v1::QuickCreateBacklogItemRequest& request,
                                    v1::CreateBacklogItemResponse& response) {
  v1::NewItem item;
  item.set_id(request.id());
  item.set_id_prefix(request.id_prefix());
  item.set_title(request.title());
  item.set_goal(request.goal());
  item.set_priority(request.priority());
  item.set_type(request.type());
  item.set_area(request.area());
  item.set_epic(request.epic());
  *item.mutable_depends_on() = request.depends_on();
  *item.mutable_owned_surfaces() = request.owned_surfaces();
  *item.mutable_acceptance() = request.acceptance();
  return CreateOne(call, item, response);
}

absl::Status UpdateBacklogItem(ToolCall& call, const v1::UpdateBacklogItemRequest& request,
                               v1::UpdateBacklogItemResponse& response) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  if (item->closed() && !request.force_closed()) {
    return NotNow(item->id(), " is closed; pass force_closed to change it all the same");
  }
  ASSIGN_OR_RETURN(*response.mutable_changed_fields(),
                   UpdateItem(call.root(), *call.view().backlog, *item, request));
  response.set_item_id(item->id());
  response.set_path(call.Shown(item->file->path()));
  response.set_closed(item->closed());
  call.Refresh();
  *response.mutable_validation() = Validate(call.view(), call.root());
  if (response.changed_fields().empty()) {
    return call.Skip(absl::AlreadyExistsError(response.item_id() + " is like that already."));
  }
  return call.Done(absl::StrCat("Changed ", absl::StrJoin(response.changed_fields(), ", "), " of ",
                                response.item_id(), "."));
}

absl::Status GetBacklogItem(ToolCall& call, const v1::GetBacklogItemRequest& request,
                            v1::GetBacklogItemResponse& response) {
  ASSIGN_OR_RETURN(const BacklogItem* item, call.Item(request.item_id()));
  const std::string path = call.root() + "/" + item->file->path();
  if (!absl::StartsWith(RealPath(path).value_or(""), call.root() + "/"))
    return NotNow(item->problems.at(0));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxProjectFileBytes));
  const std::string text = DecodeText(bytes).value_or(CleanUtf8(bytes));
  response.set_item_id(item->id());
  response.set_title(item->file->title());
  response.set_path(CleanUtf8(path));
  *response.mutable_sections() = HeadingsOf(*item);
  *response.mutable_external_refs() = item->file->external_refs();
  response.set_markdown_bytes(static_cast<int>(text.size()));
  response.set_max_markdown_bytes(request.max_markdown_bytes());
  if (!request.has_include_markdown() || request.include_markdown()) {
    response.set_markdown(Head(text, request.max_markdown_bytes()));
    response.set_markdown_truncated(response.markdown().size() < text.size());
  }
  return call.Done(absl::StrCat(item->id(), ": ", item->file->title()));
}

absl::Status ValidateBacklog(ToolCall& call, const v1::ValidateBacklogRequest& request,
                             v1::ValidateBacklogResponse& response) {
  v1::Validation& validation = *response.mutable_validation() = Validate(call.view(), call.root());
  const std::string errors = absl::StrJoin(validation.errors(), "\n");
  if (request.has_include_errors() && !request.include_errors()) validation.clear_errors();
  if (!validation.ok())
    return call.Fail(Invalid(errors), "Correct those files, then call validate_backlog again.");
  return call.Done(absl::StrCat(Count(validation.item_count(), "item"), " and ",
                                Count(validation.epic_count(), "epic"), " are valid."));
}

void Summarize(ToolCall& call, const v1::Epic& epic, v1::EpicSummary& summary) {
  const std::string name = BaseName(epic.path());
  summary.set_id(name.substr(0, name.rfind('.')));
  summary.set_title(epic.title());
  summary.set_status(epic.status());
  summary.set_priority(epic.priority());
  summary.set_area(epic.area());
  summary.set_path(call.Shown(epic.path()));
}

absl::Status CreateEpic(ToolCall& call, const v1::CreateEpicRequest& request,
                        v1::CreateEpicResponse& response) {
  RETURN_IF_ERROR(call.CheckConfig());
  const std::string id = Or(request.id(), "");
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (id.empty() || id.size() > kLongestEpicId || !std::all_of(id.begin(), id.end(), allowed) ||
      absl::EqualsIgnoreCase(id, "readme")) {
    return Invalid("the id must be up to ", kLongestEpicId,
                   " letters, digits, - and _, and not README");
  }
  if (call.view().backlog->epics().count(EpicId(id)) != 0) {
    return absl::AlreadyExistsError("there is an epic " + id + " already");
  }
  const std::string title = OneLine(request.title());
  const std::string description = Or(request.description(), "");
  const std::string text = absl::StrCat(
      "---\n", YamlText("id", id), YamlText("title", title),
      YamlText("status", absl::AsciiStrToLower(Or(request.status(), "active"))),
      "priority: ", Spell(request.priority() != 0 ? request.priority() : v1::PRIORITY_P1), "\n",
      YamlText("area", Or(OneLine(request.area()), id)), "---\n\n# ", title, "\n",
      description.empty() ? "" : "\n" + description + "\n");
  if (text.size() > kMaxProjectFileBytes) return Invalid("the epic is larger than 1 MB");
  const v1::Epic epic = ParseEpic(absl::StrCat(call.view().config.epics_dir, "/", id, ".md"), text);
  if (!epic.problems().empty()) return Invalid(epic.problems(0));
  RETURN_IF_ERROR(CreateFile(call.root() + "/" + epic.path(), text));
  Summarize(call, epic, *response.mutable_epic());
  response.set_created(true);
  return call.Done("Created the epic " + id + ".");
}

absl::Status ListEpics(ToolCall& call, const v1::ListEpicsRequest& request,
                       v1::ListEpicsResponse& response) {
  Pager pager(request, response.mutable_page());
  for (const v1::Epic* epic : call.view().backlog->epic_files()) {
    if (pager.Takes()) Summarize(call, *epic, *response.add_epics());
  }
  return response.page().total() == 0 ? call.Done("There are no epics.")
                                      : Listed(call, response.page(), "epic");
}

}  // namespace

void AddAuthoringTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, CreateBacklogItem);
  Serve(services, handlers, QuickCreateBacklogItem);
  Serve(services, handlers, UpdateBacklogItem);
  Serve(services, handlers, GetBacklogItem);
  Serve(services, handlers, ValidateBacklog);
  Serve(services, handlers, CreateEpic);
  Serve(services, handlers, ListEpics);
}

}  // namespace platy
