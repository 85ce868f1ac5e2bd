// The output formats of checkers. To add one, write its reader and list it in formats.cc.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_FORMATS_H_
#define PLATY_COORDINATOR_CODE_CHECKS_FORMATS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/code_checks/report.h"

namespace platy::code_checks {

struct CheckerOutput {
  absl::string_view out;
  absl::string_view err;
  // For formats that do not say what their columns count.
  ColumnUnit columns = ColumnUnit::kBytes;
};

// An error if the output is not of the format, or says that the checker itself failed.
using Reader = absl::StatusOr<Report>(const CheckerOutput& output, Sources& sources);

// text_formats.cc
Reader ReadGcc, ReadTsc;
// json_formats.cc
Reader ReadGccJson, ReadSarif, ReadEslint, ReadRuff, ReadPlatformOs;

std::vector<std::string> FormatNames();
// Null if there is no such format.
Reader* FindReader(absl::string_view format);

// "-Werror=unused" and "-Werror,-Wunused" are the warning "-Wunused".
std::string WarningOption(absl::string_view option);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_FORMATS_H_
