#include "coordinator/milestones/review.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/bounded_command.h"
#include "common/process/linux.h"
#include "common/process/strict_shell.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/milestones/archive.h"
#include "coordinator/milestones/templates.h"

namespace platy::milestones {
namespace {

using Problem = v1::MilestoneProblem;
using Words = std::vector<std::string>;

constexpr int kMostOpenTasks = 100;
constexpr size_t kKeptOutputBytes = 1 << 20;
constexpr size_t kQuotedOutputBytes = 3000;
constexpr char kVersionKey[] = "pios_contract_version";
constexpr char kOldVersion[] = "0.4";

// In order. The last three are from older releases.
constexpr const char* kGates[] = {"Minimum Spec",
                                  "Spec Lock",
                                  "Plan Lock",
                                  "Task Lock",
                                  "Implementation",
                                  "Validation",
                                  "Release",
                                  "Execution Loop",
                                  "Contract Hardening",
                                  "Positioning and Contract Hardening"};
constexpr const char* kStatuses[] = {"Not Started", "In Progress", "Blocked", "Done"};

// The place of a gate in the order; -1 for one that has none.
ptrdiff_t RankOf(const std::string& gate) {
  const ptrdiff_t rank = absl::c_find(kGates, gate) - std::begin(kGates);
  return rank <= absl::c_find(kGates, std::string("Release")) - std::begin(kGates) ? rank : -1;
}

Problem MakeProblem(Problem::Code code, absl::string_view message) {
  Problem problem;
  problem.set_code(code);
  problem.set_message(CleanUtf8(message));
  return problem;
}

Problem& Fail(Review& review, Problem::Code code, absl::string_view message) {
  return *review.add_problems() = MakeProblem(code, message);
}

Problem Unreadable(const absl::Status& error) {
  return MakeProblem(
      absl::IsNotFound(error) ? Problem::CODE_MISSING_FILE : Problem::CODE_INVALID_FILE,
      error.message());
}

std::string Quote(const Box& box) {
  return absl::StrCat("line ", box.line + 1, ": ", OneLine(box.text, 200));
}

Words WordsOf(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

// Of no code if the file is written and its exit checklist is ticked.
Problem ProblemOf(const std::string& root, const PlanningFile& file) {
  const absl::StatusOr<Document> document = Document::Load(root, file.path);
  if (!document.ok()) return Unreadable(document.status());
  const Words words = WordsOf(absl::StrJoin(document->lines(), "\n"));
  if (words == WordsOf(file.blank)) {
    return MakeProblem(Problem::CODE_UNTOUCHED_TEMPLATE,
                       absl::StrCat(file.path, " is still the blank template"));
  }
  Problem problem;
  for (const Box& box : ReadOutline(*document).boxes) {
    const std::string heading = absl::AsciiStrToLower(box.heading);
    if (box.mark == Mark::kCompleted ||
        !(absl::StrContains(heading, "exit") || absl::StrContains(heading, "checklist")))
      continue;
    problem.set_code(Problem::CODE_OPEN_EXIT_CHECKLIST);
    problem.set_message(absl::StrCat("the exit checklist of ", file.path, " is not complete"));
    problem.add_details(Quote(box));
  }
  return problem;
}

absl::Status CheckVersion(const Document& tasks) {
  ASSIGN_OR_RETURN(const Words values, tasks.Values({kVersionKey}));
  if (values[0] == "1.0" || values[0] == kOldVersion) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(kTasksFile, ": ", kVersionKey,
                   values[0].empty() ? " is missing" : " is \"" + OneLine(values[0], 60) + "\"",
                   "; it must be \"1.0\" or \"0.4\""));
}

bool IsOldProject(const std::string& root) {
  const absl::StatusOr<Document> tasks = Document::Load(root, kTasksFile);
  return tasks.ok() && tasks->Values({kVersionKey}).value_or(Words()) == Words{kOldVersion};
}

Problem OpenItems(const Board& board) {
  Problem problem;
  const auto note = [&](const Entry& entry) {
    if (entry.done()) return;
    problem.add_details(
        absl::StrCat(Quote(entry.box), entry.state == Mark::kInProgress ? " [in progress]" : "",
                     entry.open_items.empty()
                         ? ""
                         : " [not closed in the backlog: " + ListSome(entry.open_items) + "]"));
  };
  for (const Task& task : board.tasks) {
    note(task.entry);
    absl::c_for_each(task.criteria, note);
  }
  if (problem.details().empty()) return problem;
  problem.set_code(Problem::CODE_OPEN_ITEMS);
  problem.set_message(
      absl::StrCat("found ", problem.details_size(), " unchecked or in-progress items in tasks"));
  return problem;
}

bool IsOpen(const std::string& id, const Board& board, const Backlog& backlog) {
  if (const Task* task = board.Find(id)) return !task->finished();
  return backlog.Find(id) != nullptr && !backlog.Find(id)->closed();
}

void ReviewDependencies(const std::string& root, const Board& board, const Backlog& backlog,
                        Review& review) {
  std::optional<std::set<std::string>> archived;
  Dependencies edges(board.tasks.size());
  for (size_t i = 0; i < board.tasks.size(); ++i) {
    const Task& task = board.tasks[i];
    const auto fail = [&](const std::string& id, const char* what) {
      Fail(review, Problem::CODE_BAD_DEPENDENCY,
           absl::StrCat(Quote(task.entry.box), " depends on ", id, ", which ", what));
    };
    for (const std::string& id : task.dependencies) {
      if (board.Find(id) != nullptr) edges[i].push_back(board.index.at(id));
      if (task.entry.done() && IsOpen(id, board, backlog))
        fail(id, "is not done, yet it is ticked");
      if (board.Find(id) != nullptr || backlog.Find(id) != nullptr) continue;
      if (!archived) archived = ArchivedTaskIds(root, backlog);
      if (archived->count(id) == 0) fail(id, "is no task, archived task or backlog item");
    }
  }
  for (const std::vector<int>& cycle : Order(edges).cycles) {
    const auto name = [&](std::string* out, int i) { out->append(board.tasks[i].id); };
    Fail(review, Problem::CODE_BAD_DEPENDENCY,
         "dependency cycle: " + absl::StrJoin(cycle, " -> ", name));
  }
}

absl::Status ReadStatusFile(const std::string& root, v1::GetMilestoneResponse& response) {
  const Words keys = {"pios_version", "current_phase", "current_gate", "status"};
  ASSIGN_OR_RETURN(const Document document, Document::Load(root, kStatusFile));
  ASSIGN_OR_RETURN(const Words values, document.Values(keys));
  for (size_t i = 0; i < keys.size(); ++i) {
    if (values[i].empty())
      return absl::InvalidArgumentError(
          absl::StrCat(kStatusFile, ": ", keys[i], " is missing or empty"));
  }
  const auto choose = [&](size_t i, absl::Span<const char* const> choices) {
    if (absl::c_linear_search(choices, values[i])) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(kStatusFile, ": ", keys[i], " is \"",
                                                   OneLine(values[i], 60), "\", not one of ",
                                                   absl::StrJoin(choices, ", ")));
  };
  RETURN_IF_ERROR(choose(2, kGates));
  RETURN_IF_ERROR(choose(3, kStatuses));
  response.set_current_phase(values[1]);
  response.set_current_gate(values[2]);
  response.set_status(values[3]);
  return absl::OkStatus();
}

void CountBoxes(const Board& board, v1::GetMilestoneResponse& response) {
  using Counts = v1::GetMilestoneResponse::Counts;
  Counts* all = response.mutable_tasks();
  Counts* tasks = response.mutable_top_level_tasks();
  Counts* criteria = response.mutable_criteria();
  const auto count = [&](const Entry& entry, Counts* kind) {
    for (Counts* counts : {all, kind}) {
      if (entry.state == Mark::kCompleted) counts->set_completed(counts->completed() + 1);
      if (entry.state == Mark::kInProgress) counts->set_in_progress(counts->in_progress() + 1);
      if (entry.state == Mark::kPending) counts->set_pending(counts->pending() + 1);
    }
  };
  for (const Task& task : board.tasks) {
    count(task.entry, tasks);
    for (const Entry& criterion : task.criteria) count(criterion, criteria);
  }
}

// The gates that have been passed without what they ask for.
void WarnOfSkippedGates(const std::string& root, v1::GetMilestoneResponse& response) {
  const std::string& gate = response.current_gate();
  for (const PlanningFile& file : PlanningFiles()) {
    if (RankOf(gate) <= RankOf(file.gate)) break;
    if (const Problem problem = ProblemOf(root, file); problem.code() != 0) {
      response.add_warnings(absl::StrCat("the gate is ", gate, ", but ", problem.message()));
    }
  }
  if (RankOf(gate) > RankOf("Implementation") && !response.open_tasks().empty()) {
    response.add_warnings(absl::StrCat("the gate is ", gate, ", but tasks are open"));
  }
}

void ReviewSyntax(const Board& board, Review& review) {
  const auto number = [](std::string* out, int line) { absl::StrAppend(out, line + 1); };
  if (!board.malformed_lines.empty()) {
    Fail(review, Problem::CODE_MALFORMED_CHECKBOX,
         absl::StrCat("malformed checkbox syntax at lines [",
                      absl::StrJoin(board.malformed_lines, " ", number), "]"));
  }
  if (board.unclosed) {
    Fail(
        review, Problem::CODE_INVALID_FILE,
        absl::StrCat(
            kTasksFile,
            " has a code fence or a comment that is never closed, which hides the boxes after it"));
  }
}

}  // namespace

absl::StatusOr<v1::GetMilestoneResponse> DescribeMilestone(const std::string& root,
                                                           const Backlog& backlog) {
  v1::GetMilestoneResponse response;
  RETURN_IF_ERROR(ReadStatusFile(root, response));
  const absl::StatusOr<Document> tasks = Document::Load(root, kTasksFile);
  if (!absl::IsNotFound(tasks.status())) RETURN_IF_ERROR(tasks.status());
  const Board board = tasks.ok() ? ReadBoard(*tasks, backlog) : Board();
  CountBoxes(board, response);
  for (const Task& task : board.tasks) {
    if (task.finished() || response.open_tasks_size() == kMostOpenTasks) continue;
    auto& open = *response.add_open_tasks();
    open.set_title(OneLine(task.entry.box.text));
    open.set_line(task.entry.box.line + 1);
    open.set_milestone(OneLine(task.entry.box.heading));
    open.set_open_criteria(static_cast<int>(
        task.criteria.size() - absl::c_count_if(task.criteria, std::mem_fn(&Entry::done))));
    for (const std::string& id : task.dependencies) {
      if (IsOpen(id, board, backlog)) open.add_waiting_for(id);
    }
    for (const std::string& id : task.entry.open_items) open.add_waiting_for(id);
  }
  Review syntax;
  ReviewSyntax(board, syntax);
  for (const Problem& problem : syntax.problems()) response.add_warnings(problem.message());
  WarnOfSkippedGates(root, response);
  return response;
}

void ReviewPlanning(const std::string& root, Review& review) {
  // Version 0.4 asked only that these files exist.
  const bool lenient = IsOldProject(root);
  for (const PlanningFile& file : PlanningFiles()) {
    const Problem problem = ProblemOf(root, file);
    if (problem.code() == 0) continue;
    if (lenient && problem.code() != Problem::CODE_MISSING_FILE) {
      review.add_warnings(problem.message());
    } else {
      *review.add_problems() = problem;
    }
  }
}

void ReviewTasks(const std::string& root, const absl::StatusOr<Document>& tasks,
                 const Backlog& backlog, Review& review) {
  const absl::Status readable = tasks.ok() ? CheckVersion(*tasks) : tasks.status();
  if (!readable.ok()) *review.add_problems() = Unreadable(readable);
  if (!tasks.ok()) return;
  const Board board = ReadBoard(*tasks, backlog);
  ReviewSyntax(board, review);
  if (const Problem open = OpenItems(board); open.code() != 0) *review.add_problems() = open;
  if (board.tasks.empty()) {
    Fail(review, Problem::CODE_NO_TASKS,
         absl::StrCat(kTasksFile, " has no tasks, so nothing has been done"));
  }
  ReviewDependencies(root, board, backlog, review);
}

void Verify(const std::string& project_root, const Config& config, Environment env,
            const Latch& stop, Review& review) {
  for (const Strings* problems : {&config.problems, &config.run_problems}) {
    for (const std::string& problem : *problems) Fail(review, Problem::CODE_INVALID_FILE, problem);
  }
  if (!review.problems().empty()) return;
  if (config.run.verify().empty()) {
    return review.add_warnings("nothing was run, because platy.yaml has no run.verify");
  }
  const absl::StatusOr<ReservedPort> port = ReservePort();
  if (port.ok()) env["PLATY_PORT"] = absl::StrCat(port->number);
  const Bounds bounds = {absl::Milliseconds(config.run.timeout_ms()), kKeptOutputBytes, stop.fd(),
                         /*keep_end=*/true};
  for (const std::string& command : config.run.verify()) {
    const absl::StatusOr<BoundedOutput> output =
        RunBounded({StrictShell("exec 2>&1\n" + command), project_root, env}, bounds);
    if (output.ok() && !output->cut_short && output->exit_status == 0) {
      review.add_verified(command);
      continue;
    }
    const std::string outcome = !output.ok() ? MessageOf(output.status())
                                : output->cut_short
                                    ? "it was ended after " + FormatMillis(config.run.timeout_ms())
                                    : absl::StrCat("exit status ", output->exit_status);
    Problem& problem =
        Fail(review, Problem::CODE_VERIFY_FAILED,
             absl::StrCat("the run.verify command `", OneLine(command), "` failed: ", outcome));
    const std::string tail = output.ok() ? Tail(output->out + output->err, kQuotedOutputBytes) : "";
    for (const absl::string_view line : absl::StrSplit(tail, '\n', absl::SkipWhitespace())) {
      problem.add_details(OneLine(line));
    }
    return;
  }
}

std::string DescribeProblems(const Review& review) {
  return absl::StrJoin(review.problems(), "\n", [](std::string* out, const Problem& problem) {
    out->append(problem.message());
    for (const std::string& detail : problem.details()) absl::StrAppend(out, "\n  ", detail);
  });
}

}  // namespace platy::milestones
