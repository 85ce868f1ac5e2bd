#include "coordinator/code_checks/own_files.h"

#include <re2/re2.h>

#include <deque>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"

namespace platy::code_checks {
namespace {

constexpr char kName[] = "platy";
constexpr char kConfigFile[] = "platy.yaml";
constexpr size_t kMostNamesOfCycle = 50;

// The project's backlog with some of its files replaced.
class Draft {
 public:
  explicit Draft(Project& project)
      : project_(project),
        view_(project.View()),
        sources_(project.layout().root, project.layout().root),
        epics_(view_.backlog->epics()) {
    for (const BacklogItem& item : view_.backlog->items()) items_[item.id()] = item.file;
  }

  void Put(const std::string& path, const std::string* content) {
    const std::string text = content != nullptr ? *content : "";
    const std::string id = IdFromPath(path);
    sources_.Remember(path, text);
    Strings problems;
    if (path == kConfigFile) {
      const Config config = ParseConfig(text);
      problems = config.problems;
      problems.MergeFrom(config.run_problems);
      problems.MergeFrom(ParseChecks(text, project_.layout().root).problems);
    } else if (DirName(path) == view_.config.items_dir) {
      const v1::Item& item = parsed_.emplace_back(ParseItem(path, text));
      problems = item.problems();
      items_[id] = &item;
      if (content == nullptr) items_.erase(id);
    } else if (DirName(path) == view_.config.epics_dir) {
      const v1::Epic epic = ParseEpic(path, text);
      problems = epic.problems();
      epics_.insert(epic.id());
      if (content == nullptr) epics_.erase(epic.id());
    } else {
      problems = ParsePlan(path, text).problems();
      if (content != nullptr) plans_.push_back(path);
    }
    if (content == nullptr) return;
    // Both readers of platy.yaml report a fault of its YAML.
    for (const std::string& problem : std::set<std::string>(problems.begin(), problems.end())) {
      static const LazyRE2 kLine = {R"((?s):(\d{1,9}): (.*))"};
      int line = 1;
      std::string message = problem;
      RE2::FullMatch(std::string(absl::StripPrefix(problem, path)), *kLine, &line, &message);
      Complain(path, line, message);
    }
  }

  Report Finish() && {
    for (const std::string& path : plans_) {
      if (items_.count(IdFromPath(path)) == 0)
        Complain(path, 1, "there is no item " + IdFromPath(path));
    }
    std::vector<const v1::Item*> open;
    absl::flat_hash_map<absl::string_view, int> numbers;
    for (const auto& [id, item] : items_) {
      const BacklogItem* known = view_.backlog->Find(id);
      if (known != nullptr && known->closed()) continue;
      numbers[id] = static_cast<int>(open.size());
      open.push_back(item);
    }
    Dependencies dependencies(open.size());
    for (size_t i = 0; i < open.size(); ++i) {
      CheckReferences(*open[i]);
      for (const std::string& id : open[i]->depends_on()) {
        if (numbers.contains(id)) dependencies[i].push_back(numbers[id]);
      }
    }
    for (const std::vector<int>& cycle : Order(dependencies).cycles) {
      std::vector<std::string> names;
      for (const int i : cycle) names.push_back(open[i]->id());
      if (names.size() > kMostNamesOfCycle) names = {names[0], "...", names[0]};
      for (size_t i = 1; i < cycle.size(); ++i) {
        Complain(open[cycle[i]]->path(), open[cycle[i]]->depends_on_line(),
                 "dependency cycle: " + absl::StrJoin(names, " -> "));
      }
    }
    return std::move(report_);
  }

 private:
  void CheckReferences(const v1::Item& item) {
    if (!epics_.empty() && !item.epic().empty() && item.epic() != kGeneral &&
        epics_.count(absl::AsciiStrToLower(item.epic())) == 0) {
      Complain(item.path(), item.epic_line(), "there is no epic " + OneLine(item.epic(), 60));
    }
    for (const std::string& id : item.depends_on()) {
      if (items_.count(id) != 0 || project_.HasLanded(view_.branch, id).value_or(false)) continue;
      Complain(item.path(), item.depends_on_line(),
               absl::StrCat("depends_on names ", OneLine(id, 60), ", which is no item"));
    }
  }

  void Complain(const std::string& path, int line, const std::string& message) {
    report_.Add(sources_, path, {std::max(line, 1)}, Diagnostic::SEVERITY_ERROR, kName, message);
  }

  Project& project_;
  const ProjectView view_;
  Sources sources_;
  std::set<std::string> epics_;
  std::map<std::string, const v1::Item*> items_;
  std::deque<v1::Item> parsed_;
  std::vector<std::string> plans_;
  Report report_;
};

}  // namespace

Check OwnCheck(const Config& config) {
  Check check = {.name = kName,
                 .files = {kConfigFile, config.items_dir + "/*.md", config.epics_dir + "/*.md",
                           absl::StrCat(kPlansDir, "/*.yaml")}};
  for (const std::string& folder : {config.items_dir, config.epics_dir, std::string(kPlansDir)}) {
    for (const char* unread : {"/README.md", "/.*", "/*/*"})
      check.ignore.push_back(folder + unread);
  }
  return check;
}

Report CheckOwnFiles(Project& project, const std::map<std::string, const std::string*>& files) {
  Draft draft(project);
  for (const auto& [path, content] : files) draft.Put(path, content);
  return std::move(draft).Finish();
}

}  // namespace platy::code_checks
