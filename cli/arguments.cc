// The only file that includes CLI11, which is slow to compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace platy::cli {
namespace {

constexpr int kMostSlots = 1024;

class Grammar {
 public:
  explicit Grammar(Parsed& parsed) : parsed_(parsed), to_(parsed.arguments) {
    app_.set_version_flag("--version", std::string("platy ") + kVersion);
    app_.require_subcommand(0, 1);
    AddRoot(app_);
    app_.footer(
        "Start with: platy init, platy add \"What to do\", platy run. `platy COMMAND --help` says "
        "more.\n"
        "Exit status: 0 done; 1 something failed or is blocked; 2 bad usage or configuration.");
    AddBacklogCommands();
    AddRunCommand();
    AddLookCommands();
    AddSteerCommands();
    AddToolCommands();
    AddProcessCommands();
  }

  void Parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (parsed_.handler != nullptr) return;
      std::cerr << app_.help();
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return;
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      if (chosen.empty() && !app_.remaining().empty() && app_.remaining()[0][0] != '-') {
        const std::string word = app_.remaining()[0];
        std::cerr << "platy: there is no command \"" << OneLine(word) << "\""
                  << Suggestion(word, names_);
      } else {
        std::cerr << "platy: " << error.what();
      }
      std::cerr << "\nSee `platy " << (chosen.empty() ? "" : chosen[0]->get_name() + " ")
                << "--help`.\n";
    }
    parsed_.handler = nullptr;
    parsed_.exit_status = kBadUsage;
  }

 private:
  void AddRoot(CLI::App& app) {
    app.add_option("--root", to_.root,
                   "The project. Default: $PLATYPUS_MCP_ROOT, else the git top level")
        ->type_name("DIR");
  }

  CLI::App& Command(const char* name, Handler handler, const char* summary, const char* more) {
    CLI::App& command = *app_.add_subcommand(name, summary)->group(group_)->footer(more);
    command.callback([this, handler] { parsed_.handler = handler; });
    AddRoot(command);
    names_.emplace_back(name);
    return command;
  }

  // A command about one item, which can print JSON.
  CLI::App& ItemCommand(const char* name, Handler handler, const char* summary, const char* more) {
    CLI::App& command = Command(name, handler, summary, more);
    command.add_option("id", to_.id, "An item, or one of its tasks")
        ->required()
        ->transform(CleanUtf8Value);
    command.add_flag("--json", to_.json, "Print JSON");
    return command;
  }

  static std::string CleanUtf8Value(const std::string& value) { return CleanUtf8(value); }

  void AddBacklogCommands() {
    group_ = "Plan";
    CLI::App& init = Command(
        "init", Init, "Set a repository up for Platy",
        "Writes platy.yaml, backlog/ and guidance for agents, keeping files that exist, and\n"
        "suggests run.verify from the build files. On a terminal it offers to commit them.");
    init.add_option("--name", to_.init.name, "The project's name. Default: the folder's");
    init.add_flag_callback(
        "--commit", [this] { to_.init.commit = true; }, "Commit the new files without asking");
    init.add_flag_callback(
        "--no-commit", [this] { to_.init.commit = false; }, "Do not offer to");

    CLI::App& add =
        Command("add", Add, "Add an item to the backlog",
                "Example: platy add \"Parse dates\" --after PROJ-001 --surface src/dates \\\n"
                "           --accept \"ISO 8601 dates are read\"");
    auto& item = to_.add;
    add.add_option("title", item.title, "What to do, in a line")->required();
    add.add_option("--goal", item.goal, "What it is for. Default: the title");
    add.add_option("--contract", item.contract, "How it must be built");
    add.add_option("--accept", item.acceptance, "An acceptance criterion; repeatable")
        ->allow_extra_args(false);
    add.add_option("--after,--depends-on", item.after, "An item that must close first; repeatable")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->type_name("ID");
    add.add_option("--surface", item.surfaces,
                   "A file or folder that it may change; repeatable. Default: any")
        ->allow_extra_args(false)
        ->type_name("PATH");
    add.add_option("--priority", item.priority, "P0, P1 or P2. Default: P1");
    add.add_option("--type", item.type,
                   "foundation, feature, safety, ux, test or docs. Default: feature");
    add.add_option("--area", item.area, "Default: tooling");
    add.add_option("--epic", item.epic, "Default: general");
    add.add_option("--gate", item.gate, "none, task_plan or approved_task_plan");
    add.add_option("--id", item.id, "Default: the next free one");
    add.add_flag("--json", to_.json, "Print JSON");
  }

  void AddRunCommand() {
    group_ = "Work";
    CLI::App& run =
        Command("run", Run, "Have agents work the backlog, and land what passes",
                "Runs until nothing more can move. Ctrl-C saves the agents' work, and the same\n"
                "command goes on from there.");
    run.add_option("items", to_.run.items,
                   "These and their open dependencies. Default: all open items");
    run.add_option("-j,--workers", to_.run.workers,
                   "Agents at once; 0 uses only workers that have joined")
        ->check(CLI::Range(0, kMostSlots));
    run.add_option("--agent", to_.run.agent, "claude, or a name under run.agents")
        ->type_name("NAME");
    run.add_flag("--dry-run", to_.run.dry_run, "Only show what would be worked, in order");
    run.add_flag("--wait", to_.run.wait, "Keep going while items wait for a person");
    run.add_flag("--json", to_.json, "Print the result as JSON");
  }

  void AddLookCommands() {
    group_ = "Look";
    CLI::App& status = Command("status", Status, "Show runs, agents and open items",
                               "Items that are moving or need attention come first.");
    status.add_option("--limit", to_.limit, "Items to list. Default: 50")
        ->check(CLI::Range(1, 100000));
    status.add_flag("--json", to_.json, "Print JSON");
    ItemCommand(
        "why", Why, "Explain where an item stands",
        "Shows what it waits for, each attempt, the last failure and where its work is saved.");
    ItemCommand("logs", Logs, "Print the output of an item's agents and checks",
                "The newest 4 to 8 MB of each task are kept.")
        .add_flag("-f,--follow", to_.follow, "Go on while a run works the item");
    ItemCommand("diff", Diff, "Print an item's landed or saved change",
                "The output is a patch that `git apply` takes.");
    CLI::App& events =
        Command("events", Events, "Print the event log",
                "Each event has a sequence number; pass the last one seen to --after to go on.");
    events.add_option("id", to_.id, "Only this item's events")->transform(CleanUtf8Value);
    events.add_option("--after", to_.after, "Start after this sequence number");
    events.add_flag("-f,--follow", to_.follow, "Go on as events happen");
    events.add_flag("--json", to_.json, "Print one JSON object a line");
  }

  void AddSteerCommands() {
    group_ = "Steer";
    ItemCommand("retry", Retry, "Give a failed, cancelled or blocked item back to its agent",
                "It gets a new allowance of attempts, in the run that has it or else the next one.")
        .add_flag("--fresh", to_.fresh, "Start from the branch, not from the saved work");
    ItemCommand(
        "cancel", Cancel, "Stop working an item",
        "Its processes end and its work is saved. It stays open, so a later run takes it again.");
    ItemCommand("approve", Approve, "Approve an item's task plan",
                "Meets the gate approved_task_plan. The approval lapses if the plan changes.");
  }

  void AddToolCommands() {
    group_ = "MCP";
    Command("mcp", Mcp, "Serve MCP on stdin and stdout",
            "For Claude Code: claude mcp add platy -- platy mcp");
    CLI::App& tool = Command("tool", Tool, "Call an MCP tool and print its result",
                             "Example: platy tool inspect_work_queue '{\"limit\": 5}'");
    tool.add_option("name", to_.tool.name, "The tool. Without it, all are listed");
    tool.add_option("json", to_.tool.json, "Its arguments, as an object; - reads them from stdin");
  }

  void AddProcessCommands() {
    group_ = "Processes";
    Command("coordinator", ServeCoordinator, "Run the coordinator in the foreground",
            "Other commands start one when they need it. It serves gRPC, with reflection, on the\n"
            "socket .platy/coordinator.sock.")
        .add_flag("--on-demand", to_.on_demand)
        ->group("");
    CLI::App& worker = Command(
        "worker", ServeWorker, "Run a worker in the foreground",
        "It takes work from any run, with its own environment. `platy run` starts a worker\n"
        "of its own unless it is given --workers 0.");
    worker.add_option("--slots", to_.worker.slots, "Agents at once. Default: 4")
        ->check(CLI::Range(1, kMostSlots));
    worker
        .add_option("--verify-slots", to_.worker.verify_slots,
                    "Verifications at once. Default: as --slots")
        ->check(CLI::Range(1, kMostSlots));
    worker
        .add_option("--dir", to_.worker.dir,
                    "For its mirror and worktrees. Default: under .platy/workers")
        ->type_name("DIR");
    worker.add_option("--run", to_.worker.run_id)->group("");
    worker.add_flag("--until-input-ends", to_.worker.until_input_ends)->group("");
    Command("worker-agent", ServeWorkerAgent, "Supervise one attempt in one worktree",
            "A worker starts one for each job, and tells it the job on stdin.");
    Command("stop", Stop, "Stop this project's runs, workers and coordinator",
            "Agents' work is saved first, and the next run goes on from there.");
  }

  Parsed& parsed_;
  Arguments& to_;
  CLI::App app_{
      "Platy turns a backlog kept in git into verified commits, using many coding agents.",
      "platy"};
  std::string group_;
  std::vector<std::string> names_;
};

}  // namespace

Parsed ParseCommandLine(int argc, char** argv) {
  Parsed parsed;
  Grammar(parsed).Parse(argc, argv);
  return parsed;
}

}  // namespace platy::cli
