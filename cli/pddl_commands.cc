#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/planning/planner_process.h"
#include "mcp-bridge/bridge.h"

namespace platy::cli {
namespace {

constexpr size_t kLargestFile = 16 << 20;

struct FileArguments : Arguments {
  std::string domain, problem, plan;
};

struct SearchArguments : FileArguments {
  std::string mode, search;
  int threads = 0;
  bool first = false;
  std::optional<double> time_limit;
  std::optional<int> max_memory_mb;
  std::optional<int64_t> max_evaluated;
};

struct GraphArguments : SearchArguments {
  std::string title, templates;
  bool preview = false;
};

absl::StatusOr<std::string> ReadText(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kLargestFile);
  if (!bytes.ok()) return absl::InvalidArgumentError(bytes.status().message());
  // Old domains have Latin-1 in their comments. Anywhere else the parser points at it.
  return DecodeText(*bytes).value_or(CleanUtf8(*bytes));
}

template <typename Request>
absl::Status ReadTask(const FileArguments& arguments, Request& request) {
  ASSIGN_OR_RETURN(*request.mutable_domain(), ReadText(arguments.domain));
  ASSIGN_OR_RETURN(*request.mutable_problem(), ReadText(arguments.problem));
  return absl::OkStatus();
}

template <typename Request>
absl::Status ReadSearch(const SearchArguments& arguments, Request& request) {
  v1::PlannerOptions& options = *request.mutable_options();
  ASSIGN_OR_RETURN(const auto mode, EnumFlag<v1::PlannerMode>("--mode", arguments.mode));
  ASSIGN_OR_RETURN(const auto search, EnumFlag<v1::PlannerSearch>("--search", arguments.search));
  options.set_mode(mode);
  options.set_search(search);
  options.set_threads(arguments.threads);
  options.set_optimize(!arguments.first);
  if (arguments.time_limit) options.set_time_limit_seconds(*arguments.time_limit);
  if (arguments.max_memory_mb) options.set_max_memory_mb(*arguments.max_memory_mb);
  if (arguments.max_evaluated) options.set_max_evaluated(*arguments.max_evaluated);
  return ReadTask(arguments, request);
}

// A job that touches no project needs no coordinator. Its process ends with this one.
absl::StatusOr<v1::PlannerAnswer> AnswerTo(const v1::PlannerJob& job) {
  return RunPlannerJob(job, Latch());
}

// As comments, so that the whole output of `solve` is a plan file.
void PrintRemarks(const v1::StepPlan& plan,
                  const google::protobuf::RepeatedPtrField<std::string>& notes,
                  const std::string& verdict) {
  if (verdict != "solved") Print("; no plan: " + verdict + "\n");
  if (plan.has_metric()) Print(absl::StrFormat("; metric %.13g\n", plan.metric()));
  if (plan.has_makespan()) Print(absl::StrFormat("; makespan %.13g\n", plan.makespan()));
  for (const std::string& note : notes) Print("; " + note + "\n");
}

Result Solve(const SearchArguments& arguments) {
  v1::PlannerJob job;
  RETURN_IF_ERROR(ReadSearch(arguments, *job.mutable_solve()));
  ASSIGN_OR_RETURN(const v1::PlannerAnswer answer, AnswerTo(job));
  const v1::Solution& solution = answer.solution();
  if (arguments.json) {
    PrintJson(solution);
  } else {
    Print(solution.plan_text());
    PrintRemarks(solution.plan(), solution.notes(), solution.verdict());
  }
  return solution.solved() ? kDone : kFailed;
}

std::string Summarize(const v1::ParseReport& report) {
  const v1::ParseReport::DomainSummary& domain = report.domain();
  const v1::ParseReport::ProblemSummary& problem = report.problem();
  if (report.has_domain()) {
    return absl::StrCat("domain ", report.name(), ": ",
                        Count(domain.predicates_size(), "predicate"), ", ",
                        Count(domain.actions_size() + domain.durative_actions_size(), "action"));
  }
  return absl::StrCat("problem ", report.name(), " for ", problem.domain(), ": ",
                      Count(problem.objects(), "object"), ", ",
                      Count(problem.init_facts(), "initial fact"));
}

// Here `problem` is the file to check, whichever kind it is.
Result Parse(const FileArguments& arguments) {
  v1::PlannerJob job;
  ASSIGN_OR_RETURN(*job.mutable_parse()->mutable_pddl(), ReadText(arguments.problem));
  if (!arguments.domain.empty()) {
    ASSIGN_OR_RETURN(*job.mutable_parse()->mutable_domain(), ReadText(arguments.domain));
  }
  ASSIGN_OR_RETURN(const v1::PlannerAnswer answer, AnswerTo(job));
  const v1::ParseReport& report = answer.report();
  if (arguments.json) {
    PrintJson(report);
  } else {
    report.ok() ? Print(Summarize(report) + "\n")
                : Say(absl::StrCat(arguments.problem, ": ", report.error()));
  }
  return report.ok() ? kDone : kFailed;
}

Result Validate(const FileArguments& arguments) {
  v1::PlannerJob job;
  RETURN_IF_ERROR(ReadTask(arguments, *job.mutable_validate()));
  ASSIGN_OR_RETURN(*job.mutable_validate()->mutable_plan(), ReadText(arguments.plan));
  ASSIGN_OR_RETURN(const v1::PlannerAnswer answer, AnswerTo(job));
  if (arguments.json) {
    PrintJson(answer.verdict());
  } else {
    Print(Indented(answer.verdict().text(), ""));
  }
  return answer.verdict().valid() ? kDone : kFailed;
}

Result Decompose(const SearchArguments& arguments) {
  v1::PlannerJob job;
  RETURN_IF_ERROR(ReadSearch(arguments, *job.mutable_decompose()));
  ASSIGN_OR_RETURN(const v1::PlannerAnswer answer, AnswerTo(job));
  const v1::Decomposition& parts = answer.decomposition();
  if (arguments.json) {
    PrintJson(parts);
  } else {
    for (const v1::Decomposition::Contract& contract : parts.contracts()) {
      Print(absl::StrCat("; contract ", contract.index(), ": ",
                         absl::AsciiStrToLower(contract.goal()), "\n"));
      Print(contract.plan_text());
    }
    PrintRemarks(parts.plan(), parts.notes(), parts.verdict());
  }
  return parts.solved() ? kDone : kFailed;
}

absl::Status ReadTemplates(const std::string& path, v1::PlanToTaskGraphRequest& request) {
  ASSIGN_OR_RETURN(const std::string list, ReadText(path));
  v1::ActionTemplates file;
  RETURN_IF_ERROR(InContext(path, mcp::FromJsonText(list, file)));
  *request.mutable_templates() = file.templates();
  return absl::OkStatus();
}

Result Graph(const GraphArguments& arguments) {
  v1::PlanToTaskGraphRequest request;
  RETURN_IF_ERROR(ReadSearch(arguments, request));
  RETURN_IF_ERROR(ReadTemplates(arguments.templates, request));
  request.set_title(arguments.title);
  request.set_preview(arguments.preview);
  if (!arguments.plan.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_plan(), ReadText(arguments.plan));
  }
  ASSIGN_OR_RETURN(const auto graph, Ask<v1::PlanToTaskGraphResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(graph);
  Warn(graph.warnings());
  std::vector<std::vector<std::string>> rows;
  for (const v1::PlanToTaskGraphResponse::Node& task : graph.tasks()) {
    rows.push_back({task.task_id(), task.title()});
    if (!task.depends_on().empty())
      rows.back().push_back("after " + absl::StrJoin(task.depends_on(), ", "));
  }
  Print(absl::StrCat(graph.outcome().summary(), "\n", Table(rows, "  ")));
  if (!arguments.preview) Print("Next: platy run " + graph.item_id() + "\n");
  return kDone;
}

Result Serve(const Arguments&) {
  RETURN_IF_ERROR(ServePlannerJob());
  return kDone;
}

void AddTaskFiles(const Command& command, FileArguments& flags) {
  command.Value("domain", &flags.domain, "The domain file").Named("FILE").Required();
  command.Value("problem", &flags.problem, "The problem file").Named("FILE").Required();
  command.JsonFlag(flags);
}

void AddSearchFlags(const Command& command, SearchArguments& flags) {
  AddTaskFiles(command, flags);
  command.Value("--time-limit", &flags.time_limit, "Then give the best plan so far. Default: 30")
      .Named("SECONDS");
  command.Flag("--first", flags.first, "Stop at the first plan");
  command.Value("--threads", &flags.threads, "Default: one for each core, up to 6");
  command.Value("--max-memory-mb", &flags.max_memory_mb, "Default: 2048");
  command.Value("--max-evaluated", &flags.max_evaluated, "States to evaluate. Default: 5000000");
  command.Value("--mode", &flags.mode, "auto, ff, partition, pddl3, temporal or portfolio");
  command.Value("--search", &flags.search, "auto, ehc or best-first");
}

}  // namespace

void AddPddlCommands(const Command& platy) {
  const Command pddl = platy.Add("pddl", "Find the order of work with a PDDL planner");

  const Command solve = pddl.Add("solve", "Find a plan, and print it as a plan file");
  AddSearchFlags(solve, solve.Runs(Solve));

  const Command parse = pddl.Add("parse", "Check a domain or a problem");
  FileArguments& parsed = parse.Runs(Parse);
  parse.Value("file", &parsed.problem, "The file to check").Named("FILE").Required();
  parse.Value("--domain", &parsed.domain, "A problem's domain, to check its names as well")
      .Named("FILE");
  parse.JsonFlag(parsed);

  const Command validate = pddl.Add("validate", "Check a plan");
  FileArguments& validated = validate.Runs(Validate);
  AddTaskFiles(validate, validated);
  validate.Value("plan", &validated.plan, "A plan file, or the JSON that solve prints")
      .Named("FILE")
      .Required();

  const Command decompose =
      pddl.Add("decompose", "Split the goal into contracts, and solve them in order");
  AddSearchFlags(decompose, decompose.Runs(Decompose));

  const Command graph = pddl.Add("graph", "Make a backlog item whose tasks are a plan's steps",
                                 "Only the orderings that the plan needs are kept, so that `platy "
                                 "run` works the rest in parallel.");
  GraphArguments& flags = graph.Runs(Graph);
  graph.Value("--title", &flags.title, "The item's title").Required().Text();
  graph.Value("--templates", &flags.templates, "JSON with a prompt and surfaces for each action")
      .Required()
      .Named("FILE");
  graph.Value("--plan", &flags.plan, "The plan to use. Default: solve for one").Named("FILE");
  graph.Flag("--preview", flags.preview, "Show the tasks and write nothing");
  AddSearchFlags(graph, flags);

  platy.Add(kPlannerCommand, "").Runs(Serve);
}

}  // namespace platy::cli
