// The command line, parsed.
#ifndef PLATY_CLI_ARGUMENTS_H_
#define PLATY_CLI_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace platy::cli {

enum ExitStatus { kDone = 0, kFailed = 1, kBadUsage = 2 };

struct Arguments;

// An error is printed, and decides the exit status by its code.
using Result = absl::StatusOr<ExitStatus>;
using Handler = Result (*)(const Arguments&);

// Each command reads the fields of its own flags.
struct Arguments {
  std::string root;
  bool json = false;
  bool follow = false;
  std::string id;

  struct {
    std::string name;
    std::optional<bool> commit;
  } init;
  struct {
    std::string title, goal, contract, priority, type, area, epic, id, gate;
    std::vector<std::string> after, surfaces, acceptance;
  } add;
  struct {
    std::vector<std::string> items;
    std::optional<int> workers;
    std::string agent;
    bool dry_run = false;
    bool wait = false;
  } run;
  struct {
    std::string dir, run_id;
    int slots = 4;
    std::optional<int> verify_slots;
    bool until_input_ends = false;
  } worker;
  struct {
    std::string name, json = "{}";
  } tool;
  int limit = 50;
  int64_t after = 0;
  bool fresh = false;
  bool on_demand = false;
};

// Either a command to run, or the status to exit with after help or an error was printed.
struct Parsed {
  Handler handler = nullptr;
  Arguments arguments;
  ExitStatus exit_status = kDone;
};

Parsed ParseCommandLine(int argc, char** argv);

}  // namespace platy::cli

#endif  // PLATY_CLI_ARGUMENTS_H_
