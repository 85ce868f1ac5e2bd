#include "coordinator/imports/import_service.h"

#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/imported_items.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/imports/open_work.h"
#include "platy/v1/imports.pb.h"

namespace platy::imports {
namespace {

// Where backlogs lie in a project, and in the folders that somebody might name.
constexpr char kUsualPlaces[] =
    "backlog/tasks .backlog/tasks .beads/issues.jsonl .taskmaster/tasks/tasks.json "
    "tasks/tasks.json "
    "specs/*/tasks.md .kiro/specs/*/tasks.md prd.json tasks/prd.json ralph/prd.json "
    "scripts/ralph/prd.json "
    "TODO.md todo.md Todo.md TASKS.md";
constexpr char kPlacesInFolder[] = "issues.jsonl tasks.json tasks.md */tasks.md";

void AddMatches(const std::string& folder, absl::string_view pattern,
                std::vector<std::string>& paths) {
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(pattern, '*');
  const std::string start = absl::StrCat(folder, "/", parts.first);
  for (const std::string& name :
       parts.second.empty() ? std::vector<std::string>{""} : ListDir(start)) {
    if (std::string path = absl::StrCat(start, name, parts.second); Exists(path))
      paths.push_back(std::move(path));
  }
}

std::vector<std::string> Matches(const std::string& folder, const char* patterns) {
  std::vector<std::string> paths;
  for (const absl::string_view pattern : absl::StrSplit(patterns, ' '))
    AddMatches(folder, pattern, paths);
  return paths;
}

std::vector<std::string> BacklogsAt(const std::string& path) {
  if (!IsDir(path)) return {path};
  for (const char* places : {kUsualPlaces, kPlacesInFolder}) {
    if (std::vector<std::string> paths = Matches(path, places); !paths.empty()) return paths;
  }
  if (BaseName(path) == "tasks") return {path};
  return Matches(path, "tasks");
}

SourceFile FileAt(const std::string& root, const std::string& path) {
  return {CleanUtf8(absl::StripPrefix(path, root + "/")), path};
}

absl::StatusOr<Source> Read(const SourceFile& file) {
  if (IsDir(file.path)) return ReadBacklogMd(file);
  if (absl::EndsWithIgnoreCase(file.path, ".jsonl")) return ReadBeads(file);
  return absl::EndsWithIgnoreCase(file.path, ".json") ? ReadJsonTasks(file)
                                                      : ReadMarkdownTasks(file);
}

class Import {
 public:
  Import(Project& project, bool dry_run) : project_(project), dry_run_(dry_run) {}

  absl::Status Add(const SourceFile& file, const Source& source) {
    const OpenWork work = OpenWorkOf(file, source);
    for (const std::string& warning : work.warnings) response_.add_warnings(warning);
    ImportOptions options = {.dry_run = dry_run_};
    for (const Entry& entry : source.entries) {
      if (source.numbers_by_place)
        options.titles.emplace(KeyOf(RefOf(file, source, entry.key)), OneLine(entry.title));
    }
    const ProjectView before = project_.View();
    ASSIGN_OR_RETURN(const std::vector<ImportedItem> items,
                     WriteImported(project_, work.records, options));
    WarnOfStaleItems(file, source, *before.backlog, items);
    for (size_t i = 0; i < items.size(); ++i) {
      const ImportedItem& item = items[i];
      const Entry& entry = *work.entries[i];
      if (item.fate == ImportedItem::kSkipped) {
        const bool is_known = absl::EndsWith(item.note, " already");
        Skip(entry, is_known ? "imported before" : "refused", item.note, /*warn=*/!is_known);
        continue;
      }
      const bool is_new = item.fate == ImportedItem::kCreated;
      *(is_new ? response_.add_created() : response_.add_updated()) = item.id;
      response_.add_lines(
          absl::StrCat(is_new ? "created  " : "updated  ", item.id, "  ", work.records[i].title()));
      if (!item.note.empty()) response_.add_warnings(absl::StrCat(entry.place, ": ", item.note));
    }
    for (const LeftOut& left : work.left_out)
      Skip(*left.entry, left.kind, left.reason, /*warn=*/left.kind == "broken");
    return absl::OkStatus();
  }

  v1::ImportResponse Finish() && {
    const std::string left_out =
        absl::StrJoin(counts_, ", ", [](std::string* out, const auto& count) {
          out->append(count.first == "parent" ? Count(count.second, "parent")
                                              : absl::StrCat(count.second, " ", count.first));
        });
    SetOutcome(response_.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
               absl::StrCat(dry_run_ ? "Would create " : "Created ",
                            Count(response_.created_size(), "item"),
                            dry_run_ ? " and update " : " and updated ", response_.updated_size(),
                            left_out.empty() ? "." : ". Left out: " + left_out + "."));
    return std::move(response_);
  }

 private:
  void Skip(const Entry& entry, const std::string& kind, const std::string& reason, bool warn) {
    ++counts_[kind];
    v1::ImportResponse::Skipped& skipped = *response_.add_skipped();
    skipped.set_source(entry.place);
    skipped.set_reason(OneLine(reason));
    if (warn)
      response_.add_warnings(
          absl::StrContains(reason, entry.place.substr(0, entry.place.rfind(':') + 1)) &&
                  reason == entry.problem
              ? OneLine(reason)
              : absl::StrCat(entry.place, ": ", OneLine(reason)));
  }

  void WarnOfStaleItems(const SourceFile& file, const Source& source, const Backlog& backlog,
                        const std::vector<ImportedItem>& imported) {
    absl::flat_hash_set<std::string> open_ids;
    for (const ImportedItem& item : imported) open_ids.insert(item.id);
    const std::string prefix = KeyOf(RefOf(file, source, ""));
    for (const BacklogItem& item : backlog.items()) {
      for (const v1::ExternalRef& ref : item.file->external_refs()) {
        if (item.closed() || !absl::StartsWith(KeyOf(ref), prefix) || open_ids.contains(item.id()))
          continue;
        response_.add_warnings(absl::StrCat(item.id(), " is no longer open work in ", file.name,
                                            "; delete its file or use `platy close`"));
      }
    }
  }

  Project& project_;
  const bool dry_run_;
  v1::ImportResponse response_;
  std::map<std::string, int> counts_;
};

v1::ImportResponse ListBacklogs(const std::string& root) {
  v1::ImportResponse response;
  for (const std::string& path : Matches(root, kUsualPlaces)) {
    const SourceFile file = FileAt(root, path);
    const absl::StatusOr<Source> source = Read(file);
    if (!source.ok()) response.add_warnings(OneLine(MessageOf(source.status())));
    if (!source.ok() || source->entries.empty()) continue;
    v1::ImportResponse::Found& found = *response.add_found();
    found.set_path(file.name);
    found.set_format(source->format);
    response.add_lines(
        absl::StrCat(file.name, "  (", source->format, ", ",
                     Count(std::ssize(OpenWorkOf(file, *source).records), "open task"), ")"));
  }
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
             response.found().empty()
                 ? "No backlog of another tool lies in its usual place; name its file."
                 : "To import one: platy import PATH");
  return response;
}

absl::StatusOr<v1::ImportResponse> ImportBacklog(Services& services,
                                                 const v1::ImportBacklogRequest& request,
                                                 rpc::Call&) {
  const std::string& root = services.project.layout().root;
  if (request.path().empty()) return ListBacklogs(root);
  ASSIGN_OR_RETURN(
      const std::string path,
      RealPath(request.path()[0] == '/' ? request.path() : root + "/" + request.path()));
  std::vector<std::pair<SourceFile, Source>> sources;
  for (const std::string& found : BacklogsAt(path)) {
    ASSIGN_OR_RETURN(Source source, Read(FileAt(root, found)));
    sources.emplace_back(FileAt(root, found), std::move(source));
  }
  if (sources.empty())
    return absl::NotFoundError(
        OneLine(request.path()) +
        " holds no backlog that Platy can read; `platy import` lists those that it finds");
  return WriteOnce<v1::ImportResponse>(services, request.request_id(),
                                       [&]() -> absl::StatusOr<v1::ImportResponse> {
                                         Import import(services.project, request.dry_run());
                                         for (const auto& [file, source] : sources)
                                           RETURN_IF_ERROR(import.Add(file, source));
                                         return std::move(import).Finish();
                                       });
}

}  // namespace

void AddImportService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, ImportBacklog);
}

}  // namespace platy::imports
