#include "common/rpc/join.h"

#include <netdb.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::rpc {
namespace {

constexpr absl::string_view kPrefix = "platy1_";
constexpr int kTokenBytes = 32;
constexpr int kHighestPort = 65535;

}  // namespace

std::string FormatJoin(const v1::Join& join) {
  return absl::StrCat(kPrefix, absl::WebSafeBase64Escape(join.SerializeAsString()));
}

absl::StatusOr<v1::Join> ParseJoin(absl::string_view text) {
  std::string word = DecodeText(text).value_or("");
  std::erase_if(word, [](char letter) { return absl::ascii_isspace(letter); });
  if (!absl::StartsWith(word, kPrefix)) {
    return RE2::PartialMatch(word, R"(^platy\d+_)")
               ? absl::InvalidArgumentError(
                     "the join string is from a newer Platy; upgrade this one")
               : absl::NotFoundError(
                     "that is no join string: one starts with platy1_, and `platy invite` prints "
                     "it");
  }
  std::string bytes;
  v1::Join join;
  // The role is written last, so it is the first to go when the string is cut.
  if (!absl::WebSafeBase64Unescape(word.substr(kPrefix.size()), &bytes) ||
      !join.ParseFromString(bytes) || join.role() == v1::ROLE_UNSPECIFIED ||
      join.addresses().empty()) {
    return absl::InvalidArgumentError("the join string is damaged or cut short; copy all of it");
  }
  for (const std::string& address : join.addresses()) {
    RETURN_IF_ERROR(InContext("the join string is damaged", ParseAddress(address).status()));
  }
  return join;
}

absl::StatusOr<std::string> NewToken() {
  std::string bytes(kTokenBytes, 0);
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), kTokenBytes) != 1) {
    return absl::InternalError("the system gives no random numbers");
  }
  return absl::WebSafeBase64Escape(bytes);
}

std::string Sha256(absl::string_view bytes) {
  std::string hash(SHA256_DIGEST_LENGTH, 0);
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(hash.data()));
  return hash;
}

absl::StatusOr<Address> ParseAddress(const std::string& text) {
  Address address;
  if (!RE2::FullMatch(text, R"(([\w.-]{1,253}|\[[[:xdigit:]:.]+\]):(\d{1,5}))", &address.host,
                      &address.port) ||
      address.port > kHighestPort) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", OneLine(text, 80), "\" is no HOST:PORT, such as build.example.com:7420"));
  }
  return address;
}

bool CanListenOn(const Address& address) {
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  const addrinfo wanted = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), absl::StrCat(address.port).c_str(), &wanted, &found) != 0)
    return false;
  bool bound = false;
  for (const addrinfo* each = found; each != nullptr && !bound; each = each->ai_next) {
    const Fd probe(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    bound = bind(probe.get(), each->ai_addr, each->ai_addrlen) == 0;
  }
  freeaddrinfo(found);
  return bound;
}

}  // namespace platy::rpc
