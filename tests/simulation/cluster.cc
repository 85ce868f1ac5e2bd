#include "tests/simulation/cluster.h"

namespace platy::simulation {
namespace {

constexpr int kRetryAfterMs = kLeaseMs / 5;

}  // namespace

void Cluster::StartNode() {
  nodes_.emplace_back(stage_, auditor_, [this] {
    stage_.timeline.After(stage_.random.Between(1, 300), [this] { StartNode(); });
  });
}

Node& Cluster::Route() {
  Node& former = nodes_[nodes_.size() - std::min<size_t>(nodes_.size(), 2)];
  return former.alive() && stage_.random.OneIn(3) ? former : newest();
}

void Cluster::Call(Process& caller, Request request) {
  Send(std::make_shared<Pending>(Pending{caller, std::move(request)}));
}

int Cluster::Copies(Fault lost, Fault doubled) {
  if (stage_.faults.Strikes(lost)) return 0;
  return stage_.faults.Strikes(doubled) ? 2 : 1;
}

void Cluster::Send(const std::shared_ptr<Pending>& call) {
  Node& node = Route();
  const int copies = Copies(Fault::kRequestLost, Fault::kRequestDoubled);
  for (int copy = 0; copy < copies; ++copy) {
    node.After(copy == 0 ? stage_.Latency() : stage_.random.Below(kLeaseMs),
               [this, &node, call] { Serve(node, call); });
  }
  call->caller.After(kRetryAfterMs, [this, call] {
    if (!call->answered) Send(call);
  });
}

void Cluster::Serve(Node& node, const std::shared_ptr<Pending>& call) {
  const auto reply = std::make_shared<Reply>();
  const auto answer = [this, call, reply](const absl::Status& status) {
    if (absl::IsUnavailable(status)) return;
    Require(!status.ok() || !call->request.is_on_disk || call->request.is_on_disk(),
            "a write was acknowledged before it was on disk");
    reply->status = status;
    for (int copies = Copies(Fault::kReplyLost, Fault::kReplyDoubled); copies > 0; --copies) {
      call->caller.After(stage_.Latency(), [call, reply] {
        if (std::exchange(call->answered, true) || !call->request.on_reply) return;
        call->request.on_reply(*reply);
      });
    }
  };
  node.Post([&](Rules& rules) { return call->request.handle(rules, *reply); }, answer);
}

}  // namespace platy::simulation
