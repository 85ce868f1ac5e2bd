// Join strings, and the tokens in them.
#ifndef PLATY_COMMON_RPC_JOIN_H_
#define PLATY_COMMON_RPC_JOIN_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/fleet.pb.h"

namespace platy::rpc {

// One word of letters, digits, `-` and `_`, which any shell or unit file takes as it is.
std::string FormatJoin(const v1::Join& join);
// Ignores white space, with which mail and chat break long lines. No error quotes the text.
absl::StatusOr<v1::Join> ParseJoin(absl::string_view text);

// 256 random bits.
absl::StatusOr<std::string> NewToken();
std::string Sha256(absl::string_view bytes);

struct Address {
  // An IPv6 address keeps its brackets.
  std::string host;
  int port = 0;
};
// "HOST:PORT". Port 0 is accepted.
absl::StatusOr<Address> ParseAddress(const std::string& text);

// Whether a server could have the address at this moment.
bool CanListenOn(const Address& address);

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_JOIN_H_
