// The answers to recent requests, which make them safe to repeat.
#ifndef PLATY_COORDINATOR_RULES_RECEIPTS_H_
#define PLATY_COORDINATOR_RULES_RECEIPTS_H_

#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "coordinator/rules/ledger.h"

namespace platy {

class Receipts {
 public:
  explicit Receipts(Ledger& ledger) : ledger_(ledger) {}

  // Fills `response` and returns true if the request has been answered before.
  bool Recall(const std::string& request_id, google::protobuf::Message& response) const;

  // Goes into the same batch as the request's changes. An empty id is not kept.
  void Keep(const std::string& request_id, const google::protobuf::Message& response);

  // For a request whose retry after a restart is refused harmlessly. It costs no write.
  void KeepUntilRestart(const std::string& request_id);
  bool WasAnswered(const std::string& request_id) const {
    return recent_.contains(request_id) || older_.contains(request_id);
  }
  // From the store, oldest first.
  void Restore(v1::Receipt receipt);

 private:
  Ledger& ledger_;
  absl::flat_hash_set<std::string> recent_, older_;
  absl::flat_hash_map<std::string, std::string> responses_;
  std::deque<std::string> order_;
  size_t bytes_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RECEIPTS_H_
