// The groups of commands. Each is declared and carried out in the file of its name.
#ifndef PLATY_CLI_COMMANDS_H_
#define PLATY_CLI_COMMANDS_H_

#include <string>

#include "cli/grammar.h"
#include "common/base/enums.h"
#include "common/base/status.h"

namespace platy::cli {

void AddBacklogCommands(const Command& platy);
void AddRunCommand(const Command& platy);
void AddLookCommands(const Command& platy);
void AddReportCommand(const Command& platy);
void AddSteerCommands(const Command& platy);
void AddCheckCommand(const Command& platy);
void AddMilestoneCommands(const Command& platy);
void AddPddlCommands(const Command& platy);
void AddPlatoCommands(const Command& platy);
void AddToolCommands(const Command& platy);
void AddBootstrapCommand(const Command& platy);
void AddCoordinatorCommand(const Command& platy);
void AddCompletionCommands(const Command& platy);
void AddProcessCommands(const Command& platy);

struct ItemArguments : Arguments {
  std::string id;
};

// Makes `command` one about a single item, which can print JSON.
template <typename Flags>
Flags& RunsOnItem(const Command& command, Result (*handler)(const Flags&)) {
  Flags& flags = command.Runs(handler);
  command.Value("id", &flags.id, "An item, or one of its tasks").Named("ID").Required().Text();
  command.JsonFlag(flags);
  return flags;
}

// The value that a flag's text names; unspecified if the text is empty.
template <typename Enum>
absl::StatusOr<Enum> EnumFlag(const char* flag, const std::string& text) {
  if (text.empty()) return Enum{};
  const absl::StatusOr<int> number = ParseEnum(google::protobuf::GetEnumDescriptor<Enum>(), text);
  RETURN_IF_ERROR(InContext(flag, number.status()));
  return static_cast<Enum>(*number);
}

}  // namespace platy::cli

#endif  // PLATY_CLI_COMMANDS_H_
