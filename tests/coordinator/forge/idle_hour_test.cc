// The real rules, rounds and GitHub client, with a clock that is wound forward.
#include <cstdio>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "coordinator/forge/api.h"
#include "coordinator/forge/round.h"
#include "coordinator/rules/rules.h"
#include "tests/coordinator/forge/test_server.h"
#include "tests/support/test_project.h"

namespace platy::forge {
namespace {

using Json = nlohmann::json;

constexpr int kPulls = 100;
constexpr int64_t kHourMs = 3'600'000;
constexpr int kAllowance = 5000;

// The store after a night that has left so many pull requests open.
Loaded OpenPulls(const std::string& head, std::vector<ItemWork>& items) {
  Loaded loaded;
  for (int number = 1; number <= kPulls; ++number) {
    v1::Task task;
    task.mutable_spec()->set_item_id(absl::StrCat("T-", 100 + number));
    task.mutable_spec()->set_id(task.spec().item_id() + "-T001");
    task.set_state(v1::TASK_STATE_BLOCKED);
    task.set_proposed(true);
    task.mutable_pull_request()->set_number(number);
    task.mutable_pull_request()->set_base("main");
    task.mutable_pull_request()->set_head(head);
    v1::Landing landing;
    landing.set_task_id(task.spec().id());
    landing.set_branch("main");
    landing.set_ticket(number);
    landing.set_state(v1::LANDING_STATE_PROPOSED);
    landing.mutable_proposal()->set_is_last(true);
    loaded.rows.push_back({RowKind::kTask, "", "", true, task.SerializeAsString()});
    loaded.rows.push_back({RowKind::kLanding, "", "", true, landing.SerializeAsString()});
    items.push_back({task.spec().item_id(), "", {task.spec()}});
  }
  return loaded;
}

Json AnswerOfGithub(absl::string_view path, const std::string& head) {
  const auto pull = [&](int number) {
    return Json{{"number", number},
                {"state", "open"},
                {"head", {{"sha", head}}},
                {"base", {{"ref", "main"}}}};
  };
  absl::ConsumePrefix(&path, "/api/v3/repos/team/shop");
  Json list = Json::array();
  for (int number = 1; path == "/pulls" && number <= kPulls; ++number) list.push_back(pull(number));
  if (int number = 0; absl::SimpleAtoi(absl::StripPrefix(path, "/pulls/"), &number))
    return pull(number);
  if (absl::StartsWith(path, "/pulls") || absl::StartsWith(path, "/rules")) return list;
  list.push_back({{"context", "ci"}, {"state", "success"}});
  return {{"full_name", "team/shop"}, {"statuses", list}, {"check_runs", Json::array()}};
}

TEST(IdleHourTest, AHundredOpenPullRequestsUseUnderAFifthOfGithubsAllowance) {
  const TestProject folder;
  const std::string head = folder.Sh("git remote add origin .; git rev-parse HEAD");
  const TestServer server([&](const http::Request& request) {
    return http::Response{200, AnswerOfGithub(request.path, head).dump()};
  });
  const std::unique_ptr<Forge> github = NewGithub(server.connection());
  Project project(Layout{folder.root()});

  int64_t now_ms = 8 * kHourMs;
  std::vector<ItemWork> items;
  const auto state = Must(State::Restore("e", OpenPulls(head, items), {now_ms, now_ms}));
  v1::Run run;
  run.set_wait(true);
  run.set_pull_requests(true);
  run.mutable_settings()->set_branch("main");
  run.mutable_settings()->set_remote("origin");
  Rules rules(*state);
  const RunEntry& entry = *state->runs.FindActive(Must(rules.runs.Start(run, items)));
  while (now_ms < 9 * kHourMs) {
    state->Begin({now_ms, now_ms});
    state->Settle();
    for (const Effect& effect : state->ledger.TakeChanges().effects) {
      const AskForge& ask = std::get<AskForge>(effect);
      Round round(project, *github, ask.run);
      for (const PullOrder& order : ask.orders) rules.queue.Heard(order, round.CarryOut(order));
      rules.queue.RoundEnded(ask);
    }
    now_ms = std::max(state->NextDeadline().value(), now_ms + 1);
  }
  EXPECT_EQ(entry.count[v1::TASK_STATE_BLOCKED], kPulls);
  EXPECT_THAT(state->tasks.Find("T-200-T001")->record.reason(), HasSubstr("a person to merge"));
  std::printf("An idle hour: %d requests, of which %d were answered with 304.\n", server.requests(),
              server.unchanged());
  // Even on a forge that counts every request.
  EXPECT_LT(server.requests(), kAllowance / 5);
}

}  // namespace
}  // namespace platy::forge
