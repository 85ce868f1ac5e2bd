// Writing for people and for scripts.
#ifndef PLATY_CLI_OUTPUT_H_
#define PLATY_CLI_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/grammar.h"
#include "platy/v1/run.pb.h"

namespace platy::cli {

// To stdout. The process ends quietly if nobody reads it any more.
void Print(absl::string_view text);
// One line to stderr.
void Say(absl::string_view line);
void Warn(const google::protobuf::RepeatedPtrField<std::string>& warnings);
ExitStatus PrintJson(const google::protobuf::Message& message);

// Prints the error, and returns the exit status that goes with it.
ExitStatus ReportError(const absl::Status& error);

enum class Color { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36, kDim = 2 };

bool IsTerminal(int fd);
// The text as it is, unless `fd` is a terminal that may show colour.
std::string Paint(int fd, Color color, absl::string_view text);

// Columns that line up, each line starting with `indent`. The last column is not padded.
std::string Table(const std::vector<std::vector<std::string>>& rows, absl::string_view indent = "");

// Text from an agent without what could steer a terminal, each line starting with `indent`.
std::string Indented(absl::string_view text, absl::string_view indent);

// The end of what the check printed when it last failed.
std::string LastOutputOf(const v1::FlakyCheck& flaky);

// The task's id, or just the item's where that says as much.
std::string ShortName(const std::string& item_id, const std::string& task_id);

// One row for each job: name, what it is, time and activity.
std::vector<std::vector<std::string>> JobRows(const v1::RunProgress& progress);

}  // namespace platy::cli

#endif  // PLATY_CLI_OUTPUT_H_
