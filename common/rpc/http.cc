#include "common/rpc/http.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace platy::http {
namespace {

constexpr size_t kMostUnsentBytes = 1 << 20;

std::string ValueOf(const std::map<std::string, std::string>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

}  // namespace

std::string Request::Header(const std::string& name) const { return ValueOf(headers, name); }
std::string Request::Query(const std::string& name) const { return ValueOf(query, name); }

bool EventStream::Put(absl::string_view line, const char* type) {
  const auto has_room = [this] { return closed_ || unsent_.size() < kMostUnsentBytes; };
  absl::MutexLock lock(&mutex_, absl::Condition(&has_room));
  if (!closed_) absl::StrAppend(&unsent_, "event: ", type, "\ndata: ", line, "\n\n");
  return !closed_;
}

void EventStream::Close() {
  absl::MutexLock lock(&mutex_);
  closed_ = true;
}

std::optional<std::string> EventStream::Take(absl::Duration patience) {
  const auto has_news = [this] { return closed_ || !unsent_.empty(); };
  absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&has_news), patience);
  if (closed_ && unsent_.empty()) return std::nullopt;
  return std::exchange(unsent_, "");
}

}  // namespace platy::http
