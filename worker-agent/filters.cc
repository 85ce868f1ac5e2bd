#include "worker-agent/filters.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

namespace fs = std::filesystem;

absl::Status CheckOutAgain(const git::Git& git, const std::string& dir, const Filter& filter) {
  for (const std::string& path : filter.paths()) unlink(absl::StrCat(dir, "/", path).c_str());
  return git.Do({"checkout-index", "--force", "--index", "-z", "--stdin"},
                git::NulSeparated({filter.paths().begin(), filter.paths().end()}));
}

}  // namespace

Filters FiltersOf(const v1::CloneFacts& clone) {
  std::map<std::string, Filter> by_name;
  for (const auto& [key, value] : clone.filters()) {
    const absl::string_view rest = absl::StripPrefix(key, "filter.");
    const size_t dot = rest.rfind('.');
    if (dot == absl::string_view::npos) continue;
    const std::string name(rest.substr(0, dot));
    const absl::string_view setting = rest.substr(dot + 1);
    Filter& filter = by_name[name];
    filter.set_name(name);
    if (setting == "clean") filter.set_clean(value);
    if (setting == "smudge") filter.set_smudge(value);
    if (setting == "process") filter.set_process(value);
  }
  Filters filters;
  for (auto& [name, filter] : by_name) {
    const auto required = clone.filters().find(absl::StrCat("filter.", name, ".required"));
    bool is_required = required != clone.filters().end();
    if (bool value = false; is_required && absl::SimpleAtob(required->second, &value))
      is_required = value;
    if (is_required && filter.clean().empty() && filter.process().empty())
      filter.set_failure("it is required, and has no clean command");
    *filters.Add() = std::move(filter);
  }
  return filters;
}

std::vector<std::pair<std::string, std::string>> SettingsOf(const Filter& filter) {
  if (!filter.failure().empty())
    return {{"clean", ""}, {"smudge", ""}, {"process", ""}, {"required", "false"}};
  if (!filter.process().empty()) return {{"process", filter.process()}, {"required", "true"}};
  return {{"clean", filter.clean().empty() ? "cat" : filter.clean()},
          {"smudge", filter.smudge().empty() ? "cat" : filter.smudge()},
          {"required", "true"}};
}

git::Git WithFilters(const git::Git& git, const Filters& filters) {
  if (filters.empty()) return git;
  int count = 0;
  if (!absl::SimpleAtoi(GetEnv("GIT_CONFIG_COUNT"), &count)) count = 0;
  git::Git result = git;
  for (const Filter& filter : filters) {
    for (const auto& [name, value] : SettingsOf(filter)) {
      result = result
                   .With(absl::StrCat("GIT_CONFIG_KEY_", count),
                         absl::StrCat("filter.", filter.name(), ".", name))
                   .With(absl::StrCat("GIT_CONFIG_VALUE_", count), value);
      ++count;
    }
  }
  return result.With("GIT_CONFIG_COUNT", absl::StrCat(count));
}

git::Git WithoutFilters(const git::Git& git, Filters filters) {
  for (Filter& filter : filters) filter.set_failure("off");
  return WithFilters(git, filters);
}

absl::StatusOr<std::map<std::string, std::string>> FiltersAt(
    const git::Git& git, const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const std::string output, git.Run({"check-attr", "-z", "--stdin", "filter"},
                                                     {.input = git::NulSeparated(paths)}));
  // The path, the attribute and its value.
  const std::vector<std::string> fields = absl::StrSplit(output, '\0');
  std::map<std::string, std::string> names;
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    if (fields[i + 2] != "unspecified") names[fields[i]] = fields[i + 2];
  }
  return names;
}

absl::Status ApplyFilters(const git::Git& plain, const git::Git& confined, const std::string& dir,
                          Filters& filters) {
  if (filters.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> tracked, plain.List({"ls-files", "-z"}));
  ASSIGN_OR_RETURN(const auto names, FiltersAt(plain, tracked));
  for (Filter& filter : filters) {
    std::string sample;
    for (const auto& [path, name] : names) {
      if (name != filter.name()) continue;
      filter.add_paths(path);
      if (std::error_code error; sample.empty() && fs::is_regular_file(fs::symlink_status(
                                                       absl::StrCat(dir, "/", path), error)))
        sample = path;
    }
    if (sample.empty()) continue;
    if (filter.failure().empty()) {
      const git::Git git = WithFilters(confined, filters);
      absl::Status works = CheckOutAgain(git, dir, filter);
      if (works.ok()) works = git.Do({"hash-object", "--", sample});
      if (works.ok()) continue;
      filter.set_failure(OneLine(works.message()));
    }
    RETURN_IF_ERROR(CheckOutAgain(plain, dir, filter));
  }
  return absl::OkStatus();
}

}  // namespace platy
