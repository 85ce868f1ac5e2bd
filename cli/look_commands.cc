#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "platy/v1/inspect.pb.h"

namespace platy::cli {
namespace {

struct StatusArguments : Arguments {
  int limit = 50;
};

struct FollowArguments : ItemArguments {
  bool follow = false;
  int64_t after = 0;
};

constexpr size_t kTitleWidth = 40;
constexpr size_t kFailureDetailBytes = 2000;
constexpr int kLargestPatch = 32'000'000;

std::string PaintState(v1::ItemState state) {
  switch (state) {
    case v1::ITEM_STATE_RUNNING:
    case v1::ITEM_STATE_MERGING:
      return Paint(STDOUT_FILENO, Color::kCyan, Spell(state));
    case v1::ITEM_STATE_FAILED:
    case v1::ITEM_STATE_CANCELLED:
      return Paint(STDOUT_FILENO, Color::kRed, Spell(state));
    case v1::ITEM_STATE_BLOCKED:
      return Paint(STDOUT_FILENO, Color::kYellow, Spell(state));
    case v1::ITEM_STATE_CLOSED:
      return Paint(STDOUT_FILENO, Color::kGreen, Spell(state));
    default:
      return Spell(state);
  }
}

// What became of an attempt, in the merge queue too.
std::string FateOf(const v1::Attempt& attempt, const v1::ExplainItemResponse& explained) {
  if (!attempt.has_ended_at()) return "running";
  if (attempt.has_failure()) return attempt.failure().summary();
  if (attempt.ending() != v1::ENDING_UNSPECIFIED && attempt.ending() != v1::ENDING_DONE &&
      attempt.ending() != v1::ENDING_ALREADY_DONE) {
    return absl::StrCat(Spell(attempt.ending()), ": ", OneLine(attempt.answer(), 200));
  }
  if (!attempt.reviewed_commit().empty()) return "no verdict";
  for (const v1::Landing& landing : explained.landings()) {
    if (landing.id() != attempt.lease().token()) continue;
    if (landing.has_failure()) return "sent back: " + landing.failure().summary();
    return landing.state() == v1::LANDING_STATE_QUEUED ? "in the merge queue"
                                                       : Spell(landing.state());
  }
  return "finished";
}

Result Status(const StatusArguments& arguments) {
  v1::GetStatusRequest request;
  request.set_limit(arguments.limit);
  ASSIGN_OR_RETURN(const auto status, Ask<v1::GetStatusResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(status);
  Warn(status.warnings());
  if (status.open_count() + status.closed_count() == 0) {
    Print(
        "The backlog is empty. Start with `platy init`, and add work with `platy add \"What to "
        "do\"`.\n");
    return kDone;
  }
  Print(absl::StrCat(status.branch(), status.branch().empty() ? "" : ": ",
                     status.outcome().summary(), "\n"));
  for (const v1::RunProgress& run : status.runs()) {
    Print(absl::StrCat("\n", run.run_id(), " is ", Spell(run.state()), ": ", run.landed(), " of ",
                       Count(run.total(), "task"), " landed",
                       run.has_usage() ? "; " + DescribeUsage(run.usage()) : "",
                       run.has_waiting_for() ? "; waiting for " + run.waiting_for() : "", "\n",
                       Table(JobRows(run), "  ")));
  }
  std::vector<std::vector<std::string>> rows;
  for (const v1::ItemStatus& item : status.items()) {
    rows.push_back(
        {item.item_id(), PaintState(item.state()), OneLine(item.title(), kTitleWidth),
         absl::StrCat(item.reason(),
                      item.has_usage() ? " (" + DescribeUsage(item.usage()) + ")" : "")});
    if (item.has_answer()) rows.push_back({"", "", "", "the agent said: " + item.answer()});
  }
  if (!rows.empty()) Print("\n" + Table(rows));
  if (status.truncated()) {
    Print(absl::StrCat("and ", status.open_count() - status.items_size(),
                       " more; --limit lists them\n"));
  }
  return kDone;
}

Result Why(const ItemArguments& arguments) {
  v1::ExplainItemRequest request;
  request.set_item_id(arguments.id);
  ASSIGN_OR_RETURN(const auto explained, Ask<v1::ExplainItemResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(explained);
  const v1::ItemStatus& item = explained.item();
  Print(absl::StrCat(item.item_id(), " ", item.title(), "\n", PaintState(item.state()), ": ",
                     item.reason(), "\n"));

  std::vector<std::vector<std::string>> rows;
  for (const v1::TaskStatus& task : explained.tasks())
    rows.push_back({task.task_id(), Spell(task.state()), task.reason()});
  if (rows.size() > 1) Print("\nTasks:\n" + Table(rows, "  "));
  rows.clear();
  for (const v1::Attempt& attempt : explained.attempts()) {
    const std::string usage = DescribeUsage(attempt.usage());
    rows.push_back(
        {attempt.task_id(),
         absl::StrCat(attempt.reviewed_commit().empty() ? "#" : "review of #", attempt.number()),
         attempt.agent(),
         attempt.has_ended_at() ? FormatMillis(attempt.ended_at() - attempt.started_at()) : "",
         FateOf(attempt, explained) + (usage.empty() ? "" : " (" + usage + ")")});
  }
  if (!rows.empty()) Print("\nAttempts:\n" + Table(rows, "  "));
  const auto& attempts = explained.attempts();
  const auto last =
      std::find_if(attempts.rbegin(), attempts.rend(),
                   [](const v1::Attempt& attempt) { return attempt.reviewed_commit().empty(); });
  if (last != attempts.rend() && !last->answer().empty())
    Print("\nThe agent's last words:\n" + Indented(last->answer(), "  "));
  if (last != attempts.rend() && !last->ignored_files().empty()) {
    Print("\nNew files that an ignore rule left out:\n" +
          Indented(absl::StrJoin(last->ignored_files(), "\n"), "  "));
  }
  for (const v1::TaskStatus& task : explained.tasks()) {
    if (!task.failure().detail().empty()) {
      Print(absl::StrCat("\nLast failure of ", task.task_id(), ":\n",
                         Indented(Tail(task.failure().detail(), kFailureDetailBytes), "  ")));
    }
    if (task.has_saved_ref()) {
      Print(absl::StrCat("\nIts work is saved as ", task.saved_ref(), "; `platy diff ",
                         item.item_id(), "` shows it.\n"));
    }
  }
  return kDone;
}

Result Logs(const FollowArguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  Connection connection(layout);
  ASSIGN_OR_RETURN(const std::shared_ptr<rpc::Client> client, connection.Reconnect());
  v1::StreamLogRequest request;
  request.set_item_id(arguments.id);
  request.set_follow(arguments.follow);
  const std::unique_ptr<rpc::Stream> stream = client->Open(request);
  // As JSON, one object holds a whole log; one that is followed comes as an object for each piece.
  v1::ReadLogResponse whole;
  std::string task_id;
  for (v1::LogChunk chunk; stream->Read(chunk);) {
    const bool new_task = std::exchange(task_id, chunk.task_id()) != chunk.task_id();
    const std::string text = absl::StrCat(new_task ? "=== " + task_id + "\n" : "", chunk.text());
    if (!arguments.json) {
      Print(text);
    } else if (arguments.follow) {
      PrintJson(chunk);
    } else {
      whole.mutable_text()->append(text);
    }
  }
  RETURN_IF_ERROR(stream->Finish());
  if (arguments.json && !arguments.follow) return PrintJson(whole);
  if (task_id.empty()) Say(arguments.id + " has no log yet.");
  return kDone;
}

Result Diff(const ItemArguments& arguments) {
  v1::GetDiffRequest request;
  request.set_item_id(arguments.id);
  request.set_max_bytes(kLargestPatch);
  ASSIGN_OR_RETURN(const auto diff, Ask<v1::GetDiffResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(diff);
  Print(diff.patch());
  if (diff.patch().empty()) Say(diff.outcome().summary());
  if (diff.patch().size() < kLargestPatch) return kDone;
  return absl::ResourceExhaustedError(
      "the patch was cut at 32 MB; `platy why` names the commit to show with git");
}

Result Events(const FollowArguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  Connection connection(layout);
  v1::ListEventsRequest request;
  request.set_item_id(arguments.id);
  request.set_cursor(arguments.after);
  request.set_limit(1000);
  request.set_wait_seconds(arguments.follow ? 50 : 0);
  for (bool more = true; more;) {
    v1::ListEventsResponse page;
    // A follower does not bring back a coordinator that was stopped.
    ASSIGN_OR_RETURN(const std::shared_ptr<rpc::Client> client, connection.Client());
    const absl::Status status = client->Call(request, page);
    if (absl::IsUnavailable(status) && arguments.follow) {
      Say(absl::StrCat("The coordinator stopped; go on with `platy events -f --after ",
                       request.cursor(), "`."));
      return kDone;
    }
    RETURN_IF_ERROR(status);
    for (const v1::Event& event : page.events()) {
      if (arguments.json) {
        PrintJson(event);
        continue;
      }
      const absl::Time time = absl::FromUnixMillis(event.time());
      Print(absl::StrFormat("%-5d %s  %-20s %s  %s\n", event.sequence(),
                            absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::LocalTimeZone()),
                            event.type(),
                            event.has_task_id()   ? event.task_id()
                            : event.has_item_id() ? event.item_id()
                                                  : event.run_id(),
                            event.summary()));
    }
    request.set_cursor(page.next_cursor());
    more = page.has_more() || arguments.follow;
  }
  return kDone;
}

}  // namespace

void AddLookCommands(const Command& platy) {
  const Command status = platy.Add("status", "Show runs, agents and open items",
                                   "Items that are moving or need attention come first.");
  StatusArguments& listing = status.Runs(Status);
  status.Value("--limit", &listing.limit, "Items to list. Default: 50").Between(1, 100000);
  status.JsonFlag(listing);
  RunsOnItem(
      platy.Add(
          "why", "Explain where an item stands",
          "Shows what it waits for, each attempt, the last failure and where its work is saved."),
      Why);
  const Command logs = platy.Add("logs", "Print the output of an item's agents and checks",
                                 "The newest 4 to 8 MB of each task are kept.");
  logs.Flag("-f,--follow", RunsOnItem(logs, Logs).follow, "Go on while a run works the item");
  RunsOnItem(platy.Add("diff", "Print an item's landed or saved change",
                       "The output is a patch that `git apply` takes."),
             Diff);
  const Command events =
      platy.Add("events", "Print the event log",
                "Each event has a sequence number; pass the last one seen to --after to go on.");
  FollowArguments& flags = events.Runs(Events);
  events.Value("id", &flags.id, "Only this item's events").Named("ID").Text();
  events.Value("--after", &flags.after, "Start after this sequence number");
  events.Flag("-f,--follow", flags.follow, "Go on as events happen");
  events.Flag("--json", flags.json, "Print one JSON object a line");
}

}  // namespace platy::cli
