// The `checks` of platy.yaml.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_CHECK_CONFIG_H_
#define PLATY_COORDINATOR_CODE_CHECKS_CHECK_CONFIG_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "coordinator/code_checks/formats.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy::code_checks {

struct Check {
  // How many files one run of the command is given.
  enum class Scope { kOneFile, kSomeFiles, kProject };

  std::string name;
  // Surfaces, with their braces expanded.
  std::vector<std::string> files;
  std::vector<std::string> ignore;
  // If not empty, the files that lie elsewhere are misplaced.
  std::vector<std::string> homes;
  std::vector<std::string> command;
  Scope scope = Scope::kProject;
  Reader* reader = nullptr;
  ColumnUnit columns = ColumnUnit::kBytes;
  // If unset, every error blocks.
  std::optional<std::vector<std::string>> blocking;
  absl::Duration timeout = absl::Seconds(60);
  absl::Duration impact_timeout = absl::Seconds(10);
  std::string compile_commands;

  // Why the check is not for this file; unspecified if it is.
  v1::CodeVerdict::Reason Declines(const std::string& path) const;
  bool Takes(const std::string& path) const { return Declines(path) == 0; }
  bool Blocks(const Diagnostic& diagnostic) const;
};

struct CheckConfig {
  std::vector<Check> checks;
  // Each is `platy.yaml:line: what is wrong`.
  Strings problems;
};

// `bytes` is the whole of platy.yaml. A preset may read further files under `root`.
CheckConfig ParseChecks(absl::string_view bytes, const std::string& root);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_CHECK_CONFIG_H_
