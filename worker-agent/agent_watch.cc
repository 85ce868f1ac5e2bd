#include "worker-agent/agent_watch.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kRequestDetailBytes = 16 << 10;
constexpr double kTokensPerPrice = 1e6;

double CostAt(const v1::Price& price, const v1::Usage& usage) {
  const auto cached =
      static_cast<double>(std::min(usage.cached_input_tokens(), usage.input_tokens()));
  return ((static_cast<double>(usage.input_tokens()) - cached) * price.input() +
          cached * price.cached_input() +
          static_cast<double>(usage.output_tokens()) * price.output()) /
         kTokensPerPrice;
}

}  // namespace

AgentWatch::AgentWatch(Agent& agent, bool listens, const v1::Job& job, Link& link,
                       const Secrets& secrets, std::function<void(absl::string_view)> print)
    : agent_(agent),
      listens_(listens),
      job_(job),
      link_(link),
      secrets_(secrets),
      print_(std::move(print)),
      guidance_passed_(job.guidance_count()) {
  if (listens_) link_.Listen(job.guidance_count());
}

AgentWatch::~AgentWatch() { link_.StopListening(); }

Dialogue::Phase AgentWatch::Exchange(std::string& input) {
  TakeMessages();
  agent_.Tick(absl::Now());
  AgentProgress& progress = agent_.progress();
  print_(std::exchange(progress.log, ""));
  input += std::exchange(progress.input, "");

  std::vector<v1::ToolRequest> requests = progress.requests;
  for (v1::ToolRequest& request : requests) {
    std::string detail = secrets_.Mask(request.detail());
    // Whoever approves must know that there is more.
    if (detail.size() > kRequestDetailBytes) {
      detail = absl::StrCat("[cut; see the log] ", detail.substr(0, kRequestDetailBytes));
    }
    request.set_detail(CleanUtf8(detail));
  }
  const v1::Usage used = usage();
  link_.Report(used, std::move(requests), guidance_passed_);
  if (progress.concluded) return Phase::kConcluded;
  CheckSpending(used);
  if (objection_) return Phase::kMustEnd;
  return progress.requests.empty() ? Phase::kWorking : Phase::kWaiting;
}

v1::Usage AgentWatch::usage() const {
  v1::Usage usage = agent_.progress().usage;
  if (usage.cost_usd() == 0) usage.set_cost_usd(CostAt(job_.settings().agent().price(), usage));
  return usage;
}

void AgentWatch::TakeMessages() {
  const v1::HeartbeatResponse messages = link_.TakeMessages();
  guidance_.insert(guidance_.end(), messages.guidance().begin(), messages.guidance().end());
  for (; !guidance_.empty() && agent_.Say(guidance_.front()); guidance_.pop_front())
    ++guidance_passed_;
  for (const v1::ToolAnswer& answer : messages.answers()) agent_.Answer(answer);
}

void AgentWatch::CheckSpending(const v1::Usage& used) {
  const v1::Agent& settings = job_.settings().agent();
  // Claude Code keeps to its dollars by itself, and tells the cost at the end.
  const bool unpriced = job_.allowance().usd() > 0 && TokensOf(used) > 0 && used.cost_usd() == 0 &&
                        !settings.has_price() && settings.kind() != v1::AGENT_KIND_CLAUDE;
  if (objection_ || !(unpriced || IsSpent(job_.allowance(), used))) return;
  objection_.emplace().set_kind(unpriced ? v1::FAILURE_KIND_AGENT_UNUSABLE
                                         : v1::FAILURE_KIND_BUDGET);
  objection_->set_summary(
      unpriced ? absl::StrCat(
                     "the agent reports no cost for this model, so a budget in dollars cannot be "
                     "kept; set run.agents.",
                     settings.name(), ".price")
               : "stopped at its share of the budget");
}

}  // namespace platy
