// Large content on its way to and from workers, a piece at a time.
#ifndef PLATY_COORDINATOR_JOBS_TRANSFERS_H_
#define PLATY_COORDINATOR_JOBS_TRANSFERS_H_

#include <string>
#include <utility>
#include <vector>

#include "common/git/pack.h"
#include "common/rpc/handlers.h"
#include "platy/v1/worker.pb.h"

namespace platy {

// As git::SendPack. `shallow` goes with the first chunk.
inline absl::Status StreamPack(const git::Git& git, const std::string& want,
                               const std::vector<std::string>& have, std::string shallow,
                               rpc::Call& call) {
  v1::PackChunk chunk;
  chunk.set_shallow(std::move(shallow));
  return git::SendPack(git, want, have, [&](absl::string_view data) {
    chunk.set_data(data.data(), data.size());
    call.Send(chunk);
    chunk.clear_shallow();
    return call.Flush();
  });
}

// The `data` of a call's messages, starting with that of the first.
template <typename Request>
class Upload {
 public:
  Upload(Request first, rpc::Call& call, size_t most_bytes)
      : message_(std::move(first)), call_(call), most_bytes_(most_bytes) {}

  // "" at the end, and once there has been too much.
  std::string Next() {
    while (message_.data().empty() && call_.Read(message_)) continue;
    bytes_ += message_.data().size();
    return too_large() ? "" : std::exchange(*message_.mutable_data(), "");
  }

  bool too_large() const { return bytes_ > most_bytes_; }

 private:
  Request message_;
  rpc::Call& call_;
  const size_t most_bytes_;
  size_t bytes_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_TRANSFERS_H_
