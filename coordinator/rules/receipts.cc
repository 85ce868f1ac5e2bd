#include "coordinator/rules/receipts.h"

namespace platy {
namespace {

constexpr size_t kKept = 4096;
constexpr size_t kMostBytes = 32 << 20;

}  // namespace

bool Receipts::Recall(const std::string& request_id, google::protobuf::Message& response) const {
  const auto found = responses_.find(request_id);
  return found != responses_.end() && response.ParseFromString(found->second);
}

void Receipts::Keep(const std::string& request_id, const google::protobuf::Message& response) {
  if (request_id.empty()) return;
  v1::Receipt receipt;
  receipt.set_request_id(request_id);
  receipt.set_response(response.SerializeAsString());
  ledger_.Put({RowKind::kReceipt, request_id, "", true, receipt.SerializeAsString()});
  Restore(std::move(receipt));
  for (; order_.size() > kKept || (bytes_ > kMostBytes && order_.size() > 1); order_.pop_front()) {
    bytes_ -= responses_[order_.front()].size();
    responses_.erase(order_.front());
    ledger_.Put({RowKind::kReceipt, order_.front()});
  }
}

void Receipts::KeepUntilRestart(const std::string& request_id) {
  if (recent_.size() == kKept) older_ = std::exchange(recent_, {});
  if (!request_id.empty()) recent_.insert(request_id);
}

void Receipts::Restore(v1::Receipt receipt) {
  const auto [entry, is_new] = responses_.try_emplace(receipt.request_id());
  bytes_ += receipt.response().size() - entry->second.size();
  entry->second = std::move(*receipt.mutable_response());
  if (is_new) order_.push_back(receipt.request_id());
}

}  // namespace platy
