#include "coordinator/code_checks/formats.h"

#include "absl/strings/str_replace.h"

namespace platy::code_checks {
namespace {

constexpr std::pair<const char*, Reader*> kFormats[] = {{"gcc", ReadGcc},
                                                        {"gcc-json", ReadGccJson},
                                                        {"sarif", ReadSarif},
                                                        {"eslint", ReadEslint},
                                                        {"ruff", ReadRuff},
                                                        {"tsc", ReadTsc},
                                                        {"platformos", ReadPlatformOs}};

}  // namespace

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const auto& [name, reader] : kFormats) names.emplace_back(name);
  return names;
}

Reader* FindReader(absl::string_view format) {
  for (const auto& [name, reader] : kFormats) {
    if (format == name) return reader;
  }
  return nullptr;
}

std::string WarningOption(absl::string_view option) {
  return absl::StrReplaceAll(option, {{"-Werror=", "-W"}, {"-Werror,", ""}});
}

}  // namespace platy::code_checks
