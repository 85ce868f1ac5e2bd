#include "coordinator/engine/forge_runner.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "coordinator/backlog/inert_text.h"
#include "coordinator/engine/backlog_follower.h"
#include "coordinator/forge/access.h"
#include "coordinator/forge/merges.h"
#include "coordinator/forge/round.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/rules/scheduling/issue_notes.h"
#include "platy/v1/issues.pb.h"

namespace platy {
namespace {

constexpr absl::Duration kLongestPause = absl::Minutes(1);
// So that one issue that the forge cannot serve does not keep the others waiting for ever.
constexpr int kMostTries = 120;
constexpr size_t kLongestQuotation = 4000;

absl::Status Deliver(forge::Forge& forge, const v1::IssueNote& note) {
  const std::string prefix = note.forge().repository() + "#";
  const std::string marker = "<!-- platy report -->";
  std::string text =
      absl::StrCat(marker, "\nPlaty has this issue as `", note.item_id(), "`. ", note.text());
  if (!note.quotation().empty())
    absl::StrAppend(&text, "\n\n", InertQuotation(note.quotation(), kLongestQuotation));
  for (const std::string& name : note.issues()) {
    int64_t number = 0;
    if (!absl::StartsWithIgnoreCase(name, prefix) ||
        !absl::SimpleAtoi(name.substr(prefix.size()), &number)) {
      continue;
    }
    if (note.forge().report()) {
      RETURN_IF_ERROR(
          forge.Comment(number, marker, text, note.kind() == v1::IssueNote::KIND_STUCK));
    }
    if (!note.closes()) continue;
    ASSIGN_OR_RETURN(const forge::Issue issue, forge.GetIssue(number));
    if (issue.is_open) RETURN_IF_ERROR(forge.CloseIssue(number));
  }
  return absl::OkStatus();
}

}  // namespace

void ForgeRunner::NoteCaller(Environment env) {
  absl::MutexLock lock(&mutex_);
  env_ = std::move(env);
  ++caller_;
}

void ForgeRunner::Run(AskForge effect) {
  pulls_thread_.Run([this, ask = std::move(effect)] { Ask(ask); });
}

void ForgeRunner::Run(TellIssues effect) {
  issues_thread_.Run([this, effect = std::move(effect)] { Tell(effect); });
}

void ForgeRunner::Drain() {
  closing_.Raise();
  pulls_thread_.Drain();
  issues_thread_.Drain();
}

absl::StatusOr<forge::Forge*> ForgeRunner::Connect(Line& line, const v1::ForgeSettings& settings) {
  Environment env;
  {
    absl::MutexLock lock(&mutex_);
    if (line.forge != nullptr && line.caller == caller_ &&
        line.settings == settings.SerializeAsString()) {
      return line.forge.get();
    }
    env = env_;
    line = {nullptr, settings.SerializeAsString(), caller_};
  }
  ASSIGN_OR_RETURN(line.forge, forge::Connect(project_, settings, env));
  return line.forge.get();
}

void ForgeRunner::Ask(const AskForge& ask) {
  const absl::StatusOr<forge::Forge*> forge = Connect(pulls_line_, ask.run.forge());
  std::optional<forge::Round> round;
  if (forge.ok()) round.emplace(project_, **forge, ask.run);
  for (const PullOrder& order : ask.orders) {
    if (closing_.raised()) return;
    PullNews news;
    if (!round) {
      news = forge::Trouble(forge.status());
    } else if (order.step != PullOrder::kMerge || MayMerge(order)) {
      news = round->CarryOut(order);
    }
    if (const absl::Status kept = Prepare(order, news); !kept.ok()) news = forge::Trouble(kept);
    engine_.Post([&](Rules& rules) { rules.queue.Heard(order, news); });
  }
  // A helper may have a newer token by now.
  if (round && round->was_signed_out()) pulls_line_.forge.reset();
  engine_.Post([&](Rules& rules) { rules.queue.RoundEnded(ask); });
}

bool ForgeRunner::MayMerge(const PullOrder& order) {
  CatchUpWithBacklog(project_, engine_);
  return engine_.Peek([&](const State& state) {
    const TaskEntry* task = state.tasks.Find(order.landing.task_id());
    return task != nullptr && !task->record.outdated() && task->record.proposed();
  });
}

absl::Status ForgeRunner::Prepare(const PullOrder& order, const PullNews& news) {
  if (news.kind == PullNews::kPushedTo)
    return SetWorkRef(project_, order.landing.task_id(), news.work.commit());
  if (news.kind != PullNews::kMerged) return absl::OkStatus();
  on_merged_(order.landing, news.tip);
  const std::string item_id = forge::ItemClosedBy(order.task.spec());
  if (item_id.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_closed, project_.HasLanded(order.landing.branch(), item_id));
  if (is_closed) return absl::OkStatus();
  // The merge has left neither a trailer nor a change to go by.
  RETURN_IF_ERROR(
      engine_.Apply([&](Rules& rules) { rules.records.Complete(item_id, news.commit); }));
  project_.NoteCompleted(item_id, news.commit);
  return absl::OkStatus();
}

void ForgeRunner::Tell(const TellIssues& effect) {
  v1::IssueNote note;
  absl::Status told;
  absl::Duration pause = absl::Seconds(1);
  for (int tries = 0; tries < kMostTries && note.ParseFromString(effect.note); ++tries) {
    // The next coordinator finds the note in the store.
    if (closing_.raised()) return;
    const absl::StatusOr<forge::Forge*> forge = Connect(issues_line_, note.forge());
    // Without a token, the commit's own words close the issue.
    if (!forge.ok() && !note.forge().report()) break;
    told = forge.ok() ? Deliver(**forge, note) : forge.status();
    if (!absl::IsUnavailable(told)) break;
    closing_.WaitFor(std::exchange(pause, std::min(pause * 2, kLongestPause)));
  }
  if (absl::IsUnauthenticated(told)) issues_line_.forge.reset();
  engine_.Post([&](Rules& rules) { rules.queue.IssuesTold(effect, note.item_id(), told); });
}

}  // namespace platy
