// Declares commands and their flags. It hides CLI11, which is slow to compile.
#ifndef PLATY_CLI_GRAMMAR_H_
#define PLATY_CLI_GRAMMAR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

// NOLINTNEXTLINE(readability-identifier-naming)
namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace platy::cli {

enum ExitStatus { kDone = 0, kFailed = 1, kBadUsage = 2 };

// An error is printed, and decides the exit status by its code.
using Result = absl::StatusOr<ExitStatus>;

// What every command is told. One with more flags derives its own struct.
struct Arguments {
  std::string root;
  bool json = false;
};

// A command as it was declared, less what is hidden.
struct Syntax {
  struct Argument {
    std::vector<std::string> names, choices;
    // `kind` is what Option::Named was given.
    std::string help, kind;
    bool takes_value, repeats, split_at_commas;
  };

  std::vector<std::string> names;
  std::string summary;
  std::vector<Argument> flags, positionals;
  std::vector<Syntax> commands;
};

// Shared by all the commands of one parse.
struct ParseState;

// A flag or a positional argument.
class Option {
 public:
  Option(CLI::Option* option, ParseState* parse) : option_(option), parse_(parse) {}

  Option Required() const;
  Option Hidden() const;
  // The value's name in the help. A shell completes a DIR, a FILE, a PATH and an item's ID.
  Option Named(const char* name) const;
  Option Between(int64_t least, int64_t most) const;
  Option OneOf(const std::vector<std::string>& words) const;
  // Words for a shell to complete, where others are accepted too.
  Option Offers(std::vector<std::string> words) const;
  Option SplitAtCommas() const;
  // For a value that goes into a message, whose strings must be UTF-8.
  Option Text() const;

 private:
  CLI::Option* option_;
  ParseState* parse_;
};

// The program, a command or a subcommand. A cheap handle.
class Command {
 public:
  using Target = std::variant<std::string*, int*, int64_t*, double*, std::optional<int>*,
                              std::optional<int64_t>*, std::optional<double>*,
                              std::optional<std::string>*, std::vector<std::string>*>;

  Command(CLI::App* app, ParseState* parse) : app_(app), parse_(parse) {}

  // Each group is a heading, and the names of subcommands with spaces between. The help describes
  // those of the first, and only names the rest.
  void ArrangeHelp(std::vector<std::pair<std::string, std::string>> groups) const;
  // `names` is a name and any aliases, separated by commas. `more` ends its help. An empty summary
  // hides the command.
  Command Add(const std::string& names, const char* summary, const char* more = "") const;

  // Makes this command call `handler`, and returns the arguments that it will be given.
  template <typename Flags>
  Flags& Runs(Result (*handler)(const Flags&)) const {
    const auto flags = std::make_shared<Flags>();
    SetHandler(*flags, [flags, handler] { return handler(*flags); });
    return *flags;
  }

  // `names` is as in "-j,--workers"; one without a dash is positional. A list's flag is repeatable.
  Option Value(const char* names, Target target, const char* help) const;
  Option Flag(const char* names, bool& target, const char* help) const;
  // Sets the target to `value` if the flag is given.
  Option Flag(const char* names, std::optional<bool>& target, bool value, const char* help) const;
  void JsonFlag(Arguments& arguments) const { Flag("--json", arguments.json, "Print JSON"); }

  Syntax Describe() const;

 private:
  void SetHandler(Arguments& arguments, std::function<Result()> handler) const;

  CLI::App* app_;
  ParseState* parse_;
};

// Runs the command that the words name, or prints help or what is wrong with them.
Result RunCommandLine(const std::vector<std::string>& words, void (*declare)(const Command&));

}  // namespace platy::cli

#endif  // PLATY_CLI_GRAMMAR_H_
