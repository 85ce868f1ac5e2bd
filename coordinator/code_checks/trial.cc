#include "coordinator/code_checks/trial.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/git/repository.h"

namespace platy::code_checks {
namespace {

using Diagnostics = google::protobuf::RepeatedPtrField<Diagnostic>;
using Impact = v1::CodeImpact;

bool IsProjectWide(const Check& check) { return check.scope == Check::Scope::kProject; }

bool IsSubject(const Check& check, const Change& change) {
  return !change.declined() && check.Takes(change.path);
}

void Sort(Diagnostics& list) {
  std::sort(list.pointer_begin(), list.pointer_end(), [](const auto* a, const auto* b) {
    return std::forward_as_tuple(a->line(), a->column(), a->check(), a->message()) <
           std::forward_as_tuple(b->line(), b->column(), b->check(), b->message());
  });
}

Diagnostics& ListFor(Verdict& verdict, Diagnostic::Severity severity) {
  return *(severity == Diagnostic::SEVERITY_ERROR     ? verdict.mutable_errors()
           : severity == Diagnostic::SEVERITY_WARNING ? verdict.mutable_warnings()
                                                      : verdict.mutable_infos())
              ->mutable_list();
}

std::string Describe(const Check& check, const absl::Status& failure) {
  return CleanUtf8(
      absl::StrCat("The check \"", check.name, "\" gave no verdict: ", failure.message()));
}

void DeclineFor(Verdict& verdict, const absl::Status& failure) {
  if (absl::IsDeadlineExceeded(failure))
    return Decline(verdict, Verdict::REASON_TIMED_OUT, failure.message());
  Decline(verdict, Verdict::REASON_INTERNAL_ERROR, failure.message(),
          absl::IsNotFound(failure)             ? Verdict::CAUSE_CHECKER_MISSING
          : absl::IsFailedPrecondition(failure) ? Verdict::CAUSE_INVALID_CONFIGURATION
                                                : Verdict::CAUSE_CHECKER_FAILED);
}

// Whether the run shows all that is wrong with `path`, or at least an error. With "", whether it
// does so for all its files. An error's message names the check.
absl::Status Conclusive(const Run& run, const std::string& path) {
  absl::Status status = run.report.status();
  if (status.ok() && !run.report->incomplete.empty()) {
    const bool shows_error = absl::c_any_of(run.report->findings, [&](const Finding& finding) {
      return finding.is_error() &&
             (path.empty() ? !IsProjectWide(*run.check) : finding.path == path);
    });
    if (!shows_error) status = absl::InternalError(run.report->incomplete);
  }
  return status.ok() ? status : absl::Status(status.code(), Describe(*run.check, status));
}

bool Skipped(const Report& report, const std::string& path) {
  if (absl::c_any_of(report.findings, [&](const Finding& f) { return f.path == path; }))
    return false;
  return report.files_ignored.count(path) != 0 ||
         (report.files_seen && report.files_seen->count(path) == 0);
}

}  // namespace

const Change* Trial::ChangeAt(const std::string& path) const {
  const auto found =
      absl::c_find_if(changes_, [&](const Change& change) { return change.path == path; });
  return found == changes_.end() ? nullptr : &*found;
}

// A word in a file of another language is no dependency, but an include across languages is.
bool Trial::Follows(const Check& check, const Change& change, const std::string& dependant) const {
  return !IsProjectWide(check) && check.Takes(dependant) &&
         (check.Takes(change.path) || reaches_.at(&change).refer.count(dependant) != 0);
}

void Trial::FindDependants(MentionIndex& mentions, const std::string& root) {
  const auto spreads = [](const Change& change) { return !change.declined() && change.differs(); };
  if (!with_impact_ || absl::c_none_of(changes_, spreads)) return;
  std::string version;
  for (const Check& check : checks_)
    absl::StrAppend(&version, absl::StrJoin(check.files, "\n"), "\n");
  mentions.Update(version, [&](const std::string& path) {
    return absl::c_any_of(checks_, [&](const Check& check) {
      return check.reader != nullptr && check.Declines(path) != Verdict::REASON_UNSUPPORTED_TYPE;
    });
  });

  size_t longest = 0;
  for (const Change& change : changes_) {
    if (!spreads(change)) continue;
    Reach& reach = reaches_[&change];
    for (Dependant& dependant : mentions.Dependants(change.path)) {
      if (dependant.refers) reach.refer.insert(dependant.path);
      const auto follows = [&](const Check& check) {
        return Follows(check, change, dependant.path);
      };
      if (ChangeAt(dependant.path) == nullptr && absl::c_any_of(checks_, follows) &&
          Exists(JoinPath(root, dependant.path))) {
        reach.files.push_back(std::move(dependant.path));
      }
    }
    longest = std::max(longest, reach.files.size());
  }
  for (size_t rank = 0; rank < longest; ++rank) {
    for (const auto& [change, reach] : reaches_) {
      if (chosen_.size() == kMostDependants) return;
      if (rank < reach.files.size()) chosen_.insert(reach.files[rank]);
    }
  }
}

void Trial::AddRuns(const Check& check, std::vector<std::string> files, bool for_impact) {
  if (check.scope == Check::Scope::kOneFile) {
    for (const std::string& file : files) comparisons_.push_back({{&check, {file}, for_impact}});
  } else if (!files.empty()) {
    comparisons_.push_back({{&check, std::move(files), for_impact}});
  }
}

std::vector<Run*> Trial::PlanRuns() {
  for (const Check& check : checks_) {
    std::vector<std::string> files;
    for (const Change& change : changes_) {
      const bool needs_run = change.after || (IsProjectWide(check) && with_impact_);
      if (IsSubject(check, change) && needs_run) files.push_back(change.path);
    }
    AddRuns(check, std::move(files), /*for_impact=*/false);
  }
  for (const Check& check : checks_) {
    std::set<std::string> taken;
    std::vector<std::string> files;
    for (const auto& [change, reach] : reaches_) {
      for (const std::string& file : reach.files) {
        if (chosen_.count(file) != 0 && Follows(check, *change, file) &&
            taken.insert(file).second) {
          files.push_back(file);
        }
      }
    }
    AddRuns(check, std::move(files), /*for_impact=*/true);
  }
  std::vector<Run*> runs;
  for (Comparison& comparison : comparisons_) runs.push_back(&comparison.after);
  return runs;
}

std::vector<Run*> Trial::PlanBaselines() {
  const bool any_differs = absl::c_any_of(changes_, std::mem_fn(&Change::differs));
  std::vector<Run*> runs;
  for (Comparison& comparison : comparisons_) {
    const Run& after = comparison.after;
    if (!after.report.ok()) continue;
    std::set<std::string> files;
    for (const Finding& finding : after.report->findings) {
      const Change* change = ChangeAt(finding.path);
      if (change != nullptr ? change->before.has_value() : with_impact_) files.insert(finding.path);
    }
    if (files.empty()) continue;
    comparison.before =
        any_differs ? Run{after.check, {files.begin(), files.end()}, after.for_impact} : after;
    if (any_differs) runs.push_back(&*comparison.before);
  }
  return runs;
}

void Trial::Judge() {
  for (auto& [after, before] : comparisons_) {
    if (before && before->report.ok())
      MarkPreexisting(before->report->findings, after.report->findings);
  }
  for (Change& change : changes_) {
    if (!change.declined()) JudgeFile(change);
    if (!change.declined() && with_impact_) JudgeImpact(change);
    if (!with_impact_) change.verdict.mutable_impact()->set_status(Impact::STATUS_DISABLED);
  }
}

void Trial::JudgeFile(Change& change) const {
  Verdict& verdict = change.verdict;
  absl::Status failure;
  for (const auto& [run, before] : comparisons_) {
    if (run.for_impact || !change.after || !absl::c_linear_search(run.files, change.path)) continue;
    if (const absl::Status status = Conclusive(run, change.path); !status.ok()) {
      failure.Update(status);
      verdict.add_failed_checks(run.check->name);
      continue;
    }
    if (Skipped(*run.report, change.path)) continue;
    verdict.add_checks(run.check->name);
    for (const Finding& finding : run.report->findings) {
      if (finding.path != change.path) continue;
      *ListFor(verdict, finding.diagnostic.severity()).Add() = finding.diagnostic;
      if (run.check->Blocks(finding.diagnostic)) verdict.set_must_fix_before_write(true);
    }
  }
  for (auto* list :
       {verdict.mutable_errors(), verdict.mutable_warnings(), verdict.mutable_infos()}) {
    Sort(*list->mutable_list());
  }
  // One check's failure must not hide the errors that another has found.
  if (!failure.ok() && verdict.errors().list().empty()) return DeclineFor(verdict, failure);
  if (change.after && verdict.checks().empty()) {
    return Decline(verdict, Verdict::REASON_IGNORED,
                   "The checker's own configuration leaves this file out, so it was not checked.");
  }
  if (!failure.ok()) verdict.set_next_step(std::string(failure.message()));
  if (change.after) verdict.set_content_hash(git::HashBlob(*change.after));
  verdict.set_status(!verdict.errors().list().empty()     ? Verdict::STATUS_ERROR
                     : !verdict.warnings().list().empty() ? Verdict::STATUS_WARNING
                                                          : Verdict::STATUS_OK);
}

// Whether the run can show what the change does to other files.
bool Trial::Concerns(const Run& run, const Change& change) const {
  if (!change.differs()) return false;
  if (!run.for_impact)
    return IsProjectWide(*run.check) && absl::c_linear_search(run.files, change.path);
  const auto reach = reaches_.find(&change);
  return reach != reaches_.end() && absl::c_any_of(run.files, [&](const std::string& file) {
           return absl::c_linear_search(reach->second.files, file);
         });
}

// A check of the whole project does not say which change broke a file. It is those that the file
// refers to, or failing that all of them.
bool Trial::IsToBlame(const Run& run, const Change& change, const std::string& broken) const {
  if (run.for_impact) return absl::c_linear_search(reaches_.at(&change).files, broken);
  bool any = false;
  for (const auto& [other, reach] : reaches_) {
    if (reach.refer.count(broken) == 0 || !Concerns(run, *other)) continue;
    if (other == &change) return true;
    any = true;
  }
  return !any;
}

void Trial::JudgeImpact(Change& change) const {
  Verdict& verdict = change.verdict;
  absl::Status failure;
  std::set<std::string> unchecked;
  std::map<std::string, Diagnostics> breaks;
  for (const auto& [after, before] : comparisons_) {
    if (!Concerns(after, change)) continue;
    absl::Status status = Conclusive(after, "");
    if (status.ok() && before) status = Conclusive(*before, "");
    failure.Update(status);
    if (!status.ok()) {
      unchecked.insert(after.files.begin(), after.files.end());
      continue;
    }
    if (!change.after && !absl::c_linear_search(verdict.checks(), after.check->name)) {
      verdict.add_checks(after.check->name);
    }
    for (const Finding& finding : after.report->findings) {
      if (!finding.diagnostic.preexisting() && ChangeAt(finding.path) == nullptr &&
          IsToBlame(after, change, finding.path)) {
        *breaks[finding.path].Add() = finding.diagnostic;
      }
    }
  }
  // The files that remain are all there is to check of a removal.
  if (!change.after && !failure.ok() && breaks.empty()) return DeclineFor(verdict, failure);

  Impact& impact = *verdict.mutable_impact();
  impact.set_status(failure.ok() ? Impact::STATUS_COMPUTED : Impact::STATUS_UNAVAILABLE);
  if (!failure.ok()) impact.set_reason(std::string(failure.message()));
  for (auto& [file, diagnostics] : breaks) {
    Sort(diagnostics);
    Impact::Break& entry = *impact.add_breaks();
    entry.set_file(CleanUtf8(file));
    *entry.mutable_diagnostics() = std::move(diagnostics);
  }
  const auto reach = reaches_.find(&change);
  if (reach == reaches_.end()) return;
  const std::vector<std::string>& files = reach->second.files;
  const auto checked = absl::c_count_if(
      files, [&](const std::string& file) { return chosen_.count(file) > unchecked.count(file); });
  if (checked == std::ssize(files)) return;
  impact.mutable_unchecked_dependants()->set_returned(static_cast<int>(checked));
  impact.mutable_unchecked_dependants()->set_total(static_cast<int>(files.size()));
}

}  // namespace platy::code_checks
