#include "coordinator/dashboard/item_text.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/rpc/join.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/standing.h"

namespace platy::dashboard {
namespace {

constexpr int kMostRemarks = 100;
constexpr char kByteOrderMark[] = "\xEF\xBB\xBF";
// What the page is shown in place of a byte that is not UTF-8.
constexpr char kUnknownCharacter[] = "\xEF\xBF\xBD";

using Remarks = std::vector<v1::Remark>;

v1::Remark& AddRemark(v1::Remark::Kind kind, int64_t time_ms, const std::string& text,
                      Remarks& remarks) {
  v1::Remark& remark = remarks.emplace_back();
  remark.set_kind(kind);
  remark.set_time(time_ms);
  remark.set_text(text);
  return remark;
}

void AddRecords(const Records& records, const std::string& item_id, Remarks& remarks) {
  for (const v1::Approval& approval : records.approvals().all()) {
    const bool is_about_item =
        std::any_of(approval.subjects().begin(), approval.subjects().end(),
                    [&](const auto& subject) { return subject.item_id() == item_id; });
    if (!is_about_item || approval.response() != "deny") continue;
    AddRemark(v1::Remark::KIND_REJECTION, approval.responded_at(), approval.reason(), remarks)
        .set_subject(approval.title());
  }
  for (const v1::Evidence& evidence : records.evidence().all()) {
    if (evidence.source_item_id() == item_id && absl::StartsWith(evidence.id(), kRevertPrefix))
      AddRemark(v1::Remark::KIND_REVERT, evidence.created_at(), evidence.summary(), remarks);
  }
}

// The log has the first line's worth of every message. `whole` has those that a task still keeps,
// by that line.
absl::Status AddGuidance(Store& store, const std::string& item_id,
                         const std::map<std::string, std::string>& whole, Remarks& remarks) {
  std::set<std::pair<int64_t, std::string>> seen;
  for (int64_t cursor = 0; true;) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events,
                     store.Events(cursor, item_id, kEventsPerRead));
    for (const v1::Event& event : events) {
      // Each task of a plan logs the same message.
      if (event.type() != "guidance_given" || !seen.emplace(event.time(), event.summary()).second)
        continue;
      const auto kept = whole.find(event.summary());
      AddRemark(v1::Remark::KIND_GUIDANCE, event.time(),
                kept != whole.end() ? kept->second : event.summary(), remarks);
    }
    if (events.size() < kEventsPerRead) return absl::OkStatus();
    cursor = events.back().sequence();
  }
}

absl::StatusOr<std::string> ReadItem(const std::string& root, const v1::Item& item) {
  const std::string path = root + "/" + item.path();
  if (!absl::StartsWith(RealPath(path).value_or(""), root + "/"))
    return absl::FailedPreconditionError(item.path() + " is gone, or leads out of the project");
  return ReadFile(path, kMaxProjectFileBytes);
}

std::string VersionOf(const std::string& bytes) {
  return absl::BytesToHexString(rpc::Sha256(bytes));
}

// A browser gives every text LF line ends, so the file's own ends and its mark are put back.
std::string EncodeLike(const std::string& earlier, std::string text) {
  if (!absl::EndsWith(text, "\n")) text += '\n';
  if (absl::StrContains(earlier, "\r\n"))
    absl::StrReplaceAll({{"\r\n", "\r\n"}, {"\n", "\r\n"}}, &text);
  return absl::StartsWith(earlier, kByteOrderMark) ? kByteOrderMark + text : text;
}

// Whether `item` is the item `id`, or depends on it through open items.
bool LeadsTo(const BacklogItem& item, const std::string& id) {
  return std::ranges::any_of(WithOpenDependencies({&item}),
                             [&](const BacklogItem* each) { return each->id() == id; });
}

absl::Status CheckItem(const Backlog& backlog, const v1::Item& before, const std::string& bytes) {
  if (bytes.size() > kMaxProjectFileBytes)
    return absl::InvalidArgumentError(before.path() + " would be larger than 1 MB");
  const v1::Item after = ParseItem(before.path(), bytes);
  if (!after.problems().empty())
    return absl::InvalidArgumentError(absl::StrJoin(after.problems(), "\n"));
  for (const std::string& id : after.depends_on()) {
    const absl::StatusOr<const BacklogItem*> dependency = backlog.Resolve(id);
    RETURN_IF_ERROR(InContext("depends_on", dependency.status()));
    if (!(*dependency)->closed() && LeadsTo(**dependency, before.id()))
      return absl::InvalidArgumentError("depends_on: " + id + " would make a cycle");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::DescribeItemResponse> DescribeItem(Services& services,
                                                      const v1::DescribeItemRequest& request,
                                                      rpc::Call&) {
  const ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(const BacklogItem* item, view.backlog->Resolve(request.item_id()));
  v1::DescribeItemResponse response;
  response.set_path(item->file->path());
  response.set_body(item->file->body());
  // A standby coordinator may know the item without having its file.
  if (const auto bytes = ReadItem(services.project.layout().root, *item->file); bytes.ok()) {
    response.set_text(DecodeText(*bytes).value_or(CleanUtf8(*bytes)));
    response.set_version(VersionOf(*bytes));
  }

  Remarks remarks;
  std::map<std::string, std::string> guidance;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    AddRecords(state.records, item->id(), remarks);
    for (const TaskEntry* task : state.tasks.TasksOf(item->id())) {
      for (const std::string& text : task->record.guidance()) {
        const std::pair<std::string, std::string> parts =
            absl::StrSplit(text, absl::MaxSplits("\nThe answer: ", 1));
        guidance[OneLine(text)] = text;
        guidance[OneLine(parts.second)] = parts.second;
      }
    }
  }));
  RETURN_IF_ERROR(AddGuidance(services.store, item->id(), guidance, remarks));
  std::stable_sort(remarks.begin(), remarks.end(),
                   [](const auto& a, const auto& b) { return a.time() < b.time(); });
  response.mutable_remarks()->Add(
      remarks.end() - std::min<std::ptrdiff_t>(std::ssize(remarks), kMostRemarks), remarks.end());
  return response;
}

absl::StatusOr<v1::SaveItemResponse> SaveItem(Services& services,
                                              const v1::SaveItemRequest& request, rpc::Call&) {
  return WriteOnce<v1::SaveItemResponse>(
      services, request.request_id(), [&]() -> absl::StatusOr<v1::SaveItemResponse> {
        const ProjectView view = services.project.View();
        const std::string& root = services.project.layout().root;
        ASSIGN_OR_RETURN(const BacklogItem* item, view.backlog->Resolve(request.item_id()));
        const std::string& path = item->file->path();
        if (item->closed()) {
          return absl::FailedPreconditionError(item->id() +
                                               " is closed; revert it, or add another item");
        }
        ASSIGN_OR_RETURN(const std::string earlier, ReadItem(root, *item->file));
        if (VersionOf(earlier) != request.version()) {
          return absl::AbortedError(
              path + " has changed since you opened it; copy your text, and edit the item again");
        }
        if (!DecodeText(earlier).ok() && absl::StrContains(request.text(), kUnknownCharacter)) {
          return absl::InvalidArgumentError(absl::StrCat(path, " is not UTF-8; replace each ",
                                                         kUnknownCharacter,
                                                         " with the letter that is meant"));
        }
        const std::string bytes = EncodeLike(earlier, request.text());
        RETURN_IF_ERROR(CheckItem(*view.backlog, *item->file, bytes));
        RETURN_IF_ERROR(ReplaceIfUnchanged(root + "/" + path, earlier, bytes));
        v1::SaveItemResponse response;
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   "Saved " + path + ". It is not committed.");
        return response;
      });
}

}  // namespace platy::dashboard
