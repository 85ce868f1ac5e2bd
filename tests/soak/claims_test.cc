// Many clients race for one task of a real coordinator, each on a connection of its own.
#include <atomic>
#include <barrier>
#include <thread>

#include "common/base/text.h"
#include "common/rpc/client.h"
#include "platy/v1/dispatch.pb.h"
#include "platy/v1/run.pb.h"
#include "tests/soak/scale.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr int kClients = 64;
constexpr int kNames = 8;

template <typename Response, typename Request>
v1::OutcomeStatus Outcome(const rpc::Client& client, Request request) {
  request.set_request_id(RandomId());
  Response response;
  client.Call(request, response).IgnoreError();
  return response.outcome().status();
}

TEST(SoakTest, SixtyFourClientsClaimOneTaskAndOneWinsEachRound) {
  const int rounds = NumberFromEnvironment("PLATY_SOAK_ROUNDS", 50);
  const TestProject project;
  project.AddItem("T-001", "execution_path: worker_handoff\nplanning_gate: none");
  project.Configure();
  project.Ask({"status"});
  const std::string socket = project.root() + "/.platy/coordinator.sock";

  std::barrier gate(kClients + 1);
  std::atomic<int> won = 0, lost = 0;
  std::vector<std::jthread> clients;
  for (int number = 0; number < kClients; ++number) {
    clients.emplace_back([&, number] {
      const rpc::Client client(socket);
      v1::ClaimNextTaskRequest claim;
      claim.set_claimant(absl::StrCat("agent-", number % kNames));
      for (int round = 0; round < rounds; ++round) {
        gate.arrive_and_wait();
        const v1::OutcomeStatus outcome = Outcome<v1::TaskResponse>(client, claim);
        won += outcome == v1::OUTCOME_STATUS_COMPLETED ? 1 : 0;
        lost += outcome == v1::OUTCOME_STATUS_SKIPPED ? 1 : 0;
        gate.arrive_and_wait();
      }
    });
  }

  const rpc::Client host(socket);
  v1::CancelItemRequest cancel;
  cancel.set_item_id("T-001");
  int rounds_with_one_winner = 0;
  for (int round = 0; round < rounds; ++round) {
    Outcome<v1::DispatchNextWorkResponse>(host, v1::DispatchNextWorkRequest());
    gate.arrive_and_wait();
    gate.arrive_and_wait();
    const int winners = won.exchange(0), losers = lost.exchange(0);
    if (winners == 1 && losers == kClients - 1) ++rounds_with_one_winner;
    Outcome<v1::CancelItemResponse>(host, cancel);
  }
  EXPECT_EQ(rounds_with_one_winner, rounds);
  std::cout << rounds_with_one_winner << " of " << rounds << " rounds had one winner\n";
}

}  // namespace
}  // namespace platy
