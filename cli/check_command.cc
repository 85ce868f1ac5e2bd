#include <unistd.h>

#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/code_checks/changeset.h"

namespace platy::cli {
namespace {

using Diagnostic = v1::CodeDiagnostic;
using Verdict = v1::CodeVerdict;

struct CheckArguments : Arguments {
  std::vector<std::string> files, deletions;
  std::string from_stdin, task;
  bool no_impact = false;
};

// A name is relative to the current folder if that is in the project, and otherwise, as in a task's
// worktree, to the root.
absl::StatusOr<std::vector<v1::CodeBuffer>> BuffersFor(const CheckArguments& arguments,
                                                       const Layout& layout) {
  const std::string worktree = HandoffWorktreeAround(".");
  const std::string& top =
      absl::StartsWith(worktree, layout.state_dir() + "/") ? worktree : layout.root;
  const std::string folder = arguments.task.empty()
                                 ? code_checks::Inside(top, RealPath(".").value_or("")).value_or("")
                                 : "";
  std::vector<v1::CodeBuffer> buffers;
  const auto add = [&](const std::string& name) -> v1::CodeBuffer& {
    buffers.emplace_back().set_file_path(
        CleanUtf8((std::filesystem::path(folder) / name).string()));
    return buffers.back();
  };
  if (!arguments.from_stdin.empty()) {
    std::string content;
    while (ReadSome(STDIN_FILENO, content) > 0) {
      if (content.size() > code_checks::kMostBufferBytes) {
        return absl::InvalidArgumentError(
            "stdin is over the limit of 128 KiB; check a file instead");
      }
    }
    if (CleanUtf8(content) != content) return absl::InvalidArgumentError("stdin is not UTF-8 text");
    add(arguments.from_stdin).set_content(content);
  }
  for (const std::string& name : arguments.deletions) add(name).set_delete_(true);
  const bool overlays = !buffers.empty();
  std::set<std::string> seen;
  for (const std::string& name : arguments.files) {
    if (seen.insert(code_checks::AbsolutePath(layout.root + "/" + folder, name)).second)
      add(name).set_on_disk(true);
  }
  if (buffers.empty()) return absl::InvalidArgumentError("name the files to check");
  if (overlays && buffers.size() > code_checks::kMostBatchFiles) {
    return absl::InvalidArgumentError("with --stdin or --delete, at most 50 files can be checked");
  }
  return buffers;
}

void PrintDiagnostic(const std::string& path, const Diagnostic& diagnostic) {
  const Color color = diagnostic.severity() == Diagnostic::SEVERITY_ERROR     ? Color::kRed
                      : diagnostic.severity() == Diagnostic::SEVERITY_WARNING ? Color::kYellow
                                                                              : Color::kCyan;
  Print(absl::StrCat(OneLine(path), ":", diagnostic.line(), ":", diagnostic.column(), ": ",
                     Paint(STDOUT_FILENO, color, Spell(diagnostic.severity())), ": ",
                     OneLine(diagnostic.message(), 2000), " [", diagnostic.check(), "]",
                     diagnostic.preexisting() ? " (there before)\n" : "\n"));
  if (diagnostic.has_hint()) Print(Indented(diagnostic.hint(), "    "));
}

void PrintVerdict(const std::string& path, const Verdict& verdict) {
  for (const auto* list : {&verdict.errors(), &verdict.warnings(), &verdict.infos()}) {
    for (const Diagnostic& diagnostic : list->list()) PrintDiagnostic(path, diagnostic);
  }
  const auto say = [&](absl::string_view what) {
    Print(absl::StrCat(OneLine(path), ": ", what, "\n"));
  };
  if (verdict.status() == Verdict::STATUS_NOT_APPLICABLE) {
    return say("not checked. " + OneLine(verdict.next_step(), 2000));
  }
  say(absl::StrCat(
      verdict.must_fix_before_write()          ? "must be fixed"
      : verdict.status() == Verdict::STATUS_OK ? "ok"
                                               : "nothing that blocks",
      verdict.checks().empty() ? "" : " (" + absl::StrJoin(verdict.checks(), ", ") + ")"));
  if (verdict.has_next_step()) say(OneLine(verdict.next_step(), 2000));
  const v1::CodeImpact& impact = verdict.impact();
  if (!impact.breaks().empty())
    say("the change breaks " + Count(impact.breaks_size(), "other file") + ":");
  for (const auto& entry : impact.breaks()) {
    for (const Diagnostic& diagnostic : entry.diagnostics())
      PrintDiagnostic(entry.file(), diagnostic);
  }
  if (impact.has_reason()) say("its impact is not fully known. " + OneLine(impact.reason(), 2000));
  if (impact.has_unchecked_dependants()) {
    say(absl::StrCat(impact.unchecked_dependants().returned(), " of its ",
                     impact.unchecked_dependants().total(), " dependants were checked"));
  }
  if (verdict.has_truncated()) {
    say(verdict.truncated().note().substr(0, verdict.truncated().note().find('.')));
  }
}

// A file that no check is for passes, so that a hook can name every changed file.
ExitStatus ExitStatusOf(const Verdict& verdict) {
  if (verdict.cause() == Verdict::CAUSE_INVALID_REQUEST ||
      verdict.cause() == Verdict::CAUSE_INVALID_CONFIGURATION ||
      verdict.not_applicable_reason() == Verdict::REASON_OUTSIDE_PROJECT) {
    return kBadUsage;
  }
  const bool unchecked = verdict.status() == Verdict::STATUS_NOT_APPLICABLE &&
                         verdict.not_applicable_reason() != Verdict::REASON_UNSUPPORTED_TYPE &&
                         verdict.not_applicable_reason() != Verdict::REASON_IGNORED;
  return verdict.must_fix_before_write() || unchecked || !verdict.failed_checks().empty() ? kFailed
                                                                                          : kDone;
}

Result CheckFiles(const CheckArguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  ASSIGN_OR_RETURN(const std::vector<v1::CodeBuffer> buffers, BuffersFor(arguments, layout));
  Connection connection(layout);
  v1::ValidateCodeResponse all;
  ExitStatus exit_status = kDone;
  for (auto next = buffers.begin(); next != buffers.end();) {
    v1::ValidateCodeRequest request;
    request.set_task_id(arguments.task);
    request.set_no_impact(arguments.no_impact);
    while (next != buffers.end() && request.files().list_size() < code_checks::kMostBatchFiles) {
      *request.mutable_files()->add_list() = *next++;
    }
    v1::ValidateCodeResponse response;
    RETURN_IF_ERROR(connection.Call(request, response));
    for (const auto& file : response.files()) {
      if (!arguments.json) PrintVerdict(file.file_path(), file.result());
      exit_status = std::max(exit_status, ExitStatusOf(file.result()));
    }
    all.MergeFrom(response);
  }
  if (arguments.json) PrintJson(all);
  return exit_status;
}

}  // namespace

void AddCheckCommand(const Command& platy) {
  const Command check = platy.Add(
      "check", "Run the checks of platy.yaml on files, in a private copy",
      "Files are compared with the last commit, to mark old findings and to see what the change\n"
      "breaks elsewhere. Exits 1 if an error blocks, or a checker gave no verdict.\n"
      "Example: sed s/width/w/ src/area.h | platy check --stdin src/area.h");
  CheckArguments& flags = check.Runs(CheckFiles);
  check.Value("files", &flags.files, "The files, as they are on disk").Named("FILE");
  check.Value("--stdin", &flags.from_stdin, "Check stdin as if it were this file").Named("FILE");
  check.Value("--delete", &flags.deletions, "Check as if this file were gone; repeatable")
      .Named("FILE");
  check.Value("--task", &flags.task, "Check in this task's worktree").Named("ID").Text();
  check.Flag("--no-impact", flags.no_impact, "Do not look at other files");
  check.JsonFlag(flags);
}

}  // namespace platy::cli
