// The coordinators, and the network between them and their clients.
#ifndef PLATY_TESTS_SIMULATION_CLUSTER_H_
#define PLATY_TESTS_SIMULATION_CLUSTER_H_

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "tests/simulation/node.h"

namespace platy::simulation {

struct Reply {
  absl::Status status;
  // A run's id, or a job's base and the commit that it starts from.
  std::string id;
  v1::Work start;
  bool despite_setup = false;
  v1::HeartbeatResponse news;
};

struct Request {
  // At the coordinator, once for each copy that arrives.
  std::function<absl::Status(Rules&, Reply&)> handle;
  // At the coordinator, as it sends an OK: whether the disk has what that promises.
  std::function<bool()> is_on_disk;
  // At the caller, once.
  std::function<void(const Reply&)> on_reply;
};

class Cluster {
 public:
  Cluster(Stage& stage, Auditor& auditor) : stage_(stage), auditor_(auditor) { StartNode(); }

  // It may be dead or paused.
  Node& newest() { return nodes_.back(); }
  // The one that a client reaches, which may have been deposed.
  Node& Route();

  // Sends the request again and again until there is a reply, as the product's clients do.
  void Call(Process& caller, Request request);

 private:
  struct Pending {
    Process& caller;
    Request request;
    bool answered = false;
  };

  void StartNode();
  void Send(const std::shared_ptr<Pending>& call);
  void Serve(Node& node, const std::shared_ptr<Pending>& call);
  // How many copies of a message arrive.
  int Copies(Fault lost, Fault doubled);

  Stage& stage_;
  Auditor& auditor_;
  std::deque<Node> nodes_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_CLUSTER_H_
