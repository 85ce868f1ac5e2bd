// `platy smoke`: Plato's tools against a real coordinator, worker and repository.
#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "cli/output.h"
#include "cli/plato_commands.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/process/linux.h"
#include "mcp-bridge/calls.h"

namespace platy::cli {
namespace {

using mcp::Json;
using mcp::Member;

constexpr absl::Duration kPatience = absl::Seconds(60);

// The agent waits until the file that is its argument is there.
constexpr char kAgent[] = R"(until [ -e "$0" ]; do sleep 0.05; done
if grep -q 'Change no file'; then echo Read; else echo smoke > "$PLATY_TASK_ID.txt"; fi)";

absl::Status MakeRepository(const std::string& root, const std::string& gate) {
  Json config;
  config["run"]["agent"] = "scripted";
  config["run"]["agents"]["scripted"]["command"] = {"sh", "-c", kAgent, gate};
  config["run"]["verify"] = "true";
  config["run"]["sandbox_readable"] = DirName(gate);
  RETURN_IF_ERROR(WriteFile(root + "/platy.yaml", mcp::Dump(config, 1)));
  const git::Git git(root);
  for (const std::vector<std::string>& command :
       std::vector<std::vector<std::string>>{{"init", "-q"},
                                             {"config", "user.name", "Platy"},
                                             {"config", "user.email", "platy@example.invalid"},
                                             {"config", "commit.gpgsign", "false"},
                                             {"add", "platy.yaml"},
                                             {"commit", "-qm", "Start"}}) {
    RETURN_IF_ERROR(git.Do(command));
  }
  return absl::OkStatus();
}

class Trial {
 public:
  explicit Trial(const std::string& root) : root_(root), backend_(RouteToProjects(root, true)) {}

  Json Run(const std::string& gate) {
    const std::string task = "smoke-task", graph = "smoke-graph";
    Json checks;
    checks["started"] = Member(Start("start_task", task), "taskId") == task;
    checks["statusReadable"] = Reaches(task, "running");
    checks["interrupted"] =
        Member(Call("interrupt_task", task), "interrupted") == true && Reaches(task, "interrupted");
    WriteFile(gate, "").IgnoreError();
    checks["resumed"] = Call("resume_task", task).is_object() && Reaches(task, "completed");
    const Json events = EventTypes(task);
    checks["eventsReadable"] = Has(events, "task.started") && Has(events, "task.completed");
    checks["interruptResumeEventsReadable"] =
        Has(events, "task.interrupted") && Has(events, "task.resumed");
    checks["listed"] = Call("list_tasks", task).size() == 1;

    const Json delegated = Start("delegate_task", graph);
    checks["delegated"] = delegated.contains("plan");
    checks["delegateValidationReadable"] = Member(Member(delegated, "validation"), "valid") == true;
    checks["graphStarted"] = delegated.contains("graph");
    const bool finished = Reaches(graph, "awaiting_approval") &&
                          Call("approve_task_action", graph).is_object() &&
                          Reaches(graph, "completed");
    checks["graphStatusReadable"] =
        finished && Member(Call("get_task_graph", graph), "state") == "completed";
    const Json results = Call("get_task_graph_results", graph);
    checks["graphResultsReadable"] = Member(results, "results").size() == 3;
    checks["finalOutcomeReadable"] =
        Member(Member(results, "synthesis"), "classification") == "completed";
    const Json graph_events = EventTypes(graph);
    checks["graphEventsReadable"] = Has(graph_events, "task.graph.completed");
    checks["reviewReadable"] =
        Member(Member(Call("review_task_graph", graph), "finalSynthesis"), "readiness") == "ready";
    checks["landed"] = Member(Call("land_task_graph", graph), "state") == "landed";
    return {{"taskId", task},   {"graphTaskId", graph}, {"workspacePath", root_},
            {"checks", checks}, {"eventTypes", events}, {"graphEventTypes", graph_events}};
  }

  static bool Has(const Json& values, const Json& value) {
    return std::find(values.begin(), values.end(), value) != values.end();
  }

 private:
  // Null, after saying why, if the tool fails.
  Json Call(const std::string& tool, const std::string& id, Json arguments = Json::object()) {
    arguments["taskId"] = id;
    rpc::Cancellation never;
    const auto result = mcp::CallTool(backend_, {}, "plato_" + tool, arguments, never);
    const absl::Status error = result.ok() ? result->error : result.status();
    if (error.ok()) return result->value;
    Say(tool + ": " + MessageOf(error));
    return nullptr;
  }

  Json Start(const std::string& tool, const std::string& id) {
    return Call(tool, id, {{"workspacePath", root_}, {"prompt", "Write a file."}});
  }

  bool Reaches(const std::string& id, const char* wanted) {
    for (const absl::Time deadline = absl::Now() + kPatience; absl::Now() < deadline;) {
      const Json state = Member(Call("get_task", id), "state");
      if (state == wanted || state == "failed" || state.is_null()) return state == wanted;
      absl::SleepFor(absl::Milliseconds(20));
    }
    return false;
  }

  Json EventTypes(const std::string& id) {
    Json types = Json::array();
    for (const Json& event : Call("list_task_events", id)) types.push_back(Member(event, "type"));
    return types;
  }

  const std::string root_;
  const mcp::Backend backend_;
};

}  // namespace

Result Smoke(const Arguments&) {
  ASSIGN_OR_RETURN(const std::string temp, RealPath(Or(GetEnv("TMPDIR"), "/tmp")));
  ASSIGN_OR_RETURN(const std::string self, RealPath(OwnProgram()));
  const std::string base = temp + "/platy-smoke-" + RandomId();
  const std::string root = base + "/project", gate = base + "/go";
  const absl::Cleanup tidy = [&] {
    RunCommand({{self, "--root", root, "stop"}}).IgnoreError();
    RemoveTree(base).IgnoreError();
  };
  RETURN_IF_ERROR(MakeRepository(root, gate));
  const Json report = Trial(root).Run(gate);
  Print(mcp::Dump(report, 2) + "\n");
  return Trial::Has(report["checks"], false) ? kFailed : kDone;
}

}  // namespace platy::cli
