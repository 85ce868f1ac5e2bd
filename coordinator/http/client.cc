#include "coordinator/http/client.h"

#include <httplib.h>

#include <algorithm>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"

namespace platy::http {
namespace {

constexpr int kConnectSeconds = 10;
constexpr absl::Duration kHangUpCheck = absl::Milliseconds(100);

std::string Variable(const Environment& env, const std::string& name) {
  for (const std::string& spelling : {name, absl::AsciiStrToUpper(name)}) {
    if (const auto found = env.find(spelling); found != env.end()) return found->second;
  }
  return "";
}

bool IsExempt(const std::string& host, const std::string& no_proxy) {
  for (absl::string_view entry :
       absl::StrSplit(no_proxy, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    absl::ConsumePrefix(&entry, ".");
    if (entry == "*" || absl::EndsWithIgnoreCase("." + host, absl::StrCat(".", entry))) return true;
  }
  return false;
}

std::string Describe(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "cannot be reached";
    case httplib::Error::SSLServerVerification:
      return "has a certificate that this machine does not trust (see SSL_CERT_FILE)";
    case httplib::Error::SSLConnection:
      return "did not set up TLS";
    default:
      return "sent no whole reply";
  }
}

}  // namespace

std::optional<Url> Url::Parse(absl::string_view text) {
  Url url;
  url.is_secure = absl::ConsumePrefix(&text, "https://");
  if (!url.is_secure && !absl::ConsumePrefix(&text, "http://")) return std::nullopt;
  if (!std::all_of(text.begin(), text.end(), absl::ascii_isgraph)) return std::nullopt;
  text = text.substr(0, text.find('#'));
  absl::string_view host = text.substr(0, text.find_first_of("/?"));
  url.path = std::string(text.substr(host.size()));
  host.remove_prefix(host.rfind('@') + 1);
  if (const size_t colon = host.rfind(':'); colon != host.npos) {
    if (!absl::SimpleAtoi(host.substr(colon + 1), &url.port) || url.port < 1 || url.port > 65535)
      return std::nullopt;
    if (url.port == (url.is_secure ? 443 : 80)) url.port = 0;
    host = host.substr(0, colon);
  }
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (host.empty() || !std::all_of(host.begin(), host.end(), is_plain)) return std::nullopt;
  url.host = absl::AsciiStrToLower(host);
  return url;
}

std::string Url::origin() const {
  return absl::StrCat(is_secure ? "https://" : "http://", host,
                      port == 0 ? "" : absl::StrCat(":", port));
}

std::string Reply::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Client::Client(const Environment& env, const Latch& hang_up, Limits limits)
    : hang_up_(hang_up),
      limits_(limits),
      https_proxy_(Url::Parse(Variable(env, "https_proxy"))),
      no_proxy_(Variable(env, "no_proxy")) {}

Client::~Client() = default;

httplib::Client& Client::ConnectionTo(const Url& url) {
  if (connection_ != nullptr && origin_ == url.origin()) return *connection_;
  origin_ = url.origin();
  connection_ = std::make_unique<httplib::Client>(origin_);
  connection_->set_keep_alive(true);
  connection_->set_tcp_nodelay(true);
  connection_->set_url_encode(false);
  connection_->set_connection_timeout(kConnectSeconds);
  connection_->set_read_timeout(absl::ToInt64Seconds(limits_.time) + 1);
  // A proxy could read the token of a request without TLS, so it never gets one.
  if (url.is_secure && https_proxy_ && !IsExempt(url.host, no_proxy_)) {
    connection_->set_proxy(https_proxy_->host, https_proxy_->port == 0 ? 80 : https_proxy_->port);
  }
  return *connection_;
}

absl::StatusOr<Reply> Client::Send(const Outgoing& outgoing) {
  const auto unavailable = [&](absl::string_view why) {
    connection_.reset();
    return absl::UnavailableError(absl::StrCat(outgoing.url.origin(), " ", why));
  };
  if (hang_up_.raised()) return unavailable("was not asked, since the coordinator is stopping");
  // A server may close an idle connection just as it is used again. A read is then sent once more,
  // and a write never takes that risk.
  if (outgoing.method != "GET") connection_.reset();
  const bool is_reused = connection_ != nullptr;
  httplib::Client& connection = ConnectionTo(outgoing.url);
  httplib::Request request;
  request.method = outgoing.method;
  request.path = outgoing.url.path.empty() ? "/" : outgoing.url.path;
  request.headers.insert(outgoing.headers.begin(), outgoing.headers.end());
  request.body = outgoing.body;
  if (!outgoing.body.empty()) request.set_header("Content-Type", "application/json");

  Reply reply;
  bool is_too_long = false;
  // The library would wait for the body of a 304, which has none.
  request.response_handler = [&](const httplib::Response& response) {
    reply.status = response.status;
    for (const auto& [name, value] : response.headers)
      reply.headers[absl::AsciiStrToLower(name)] = value;
    return response.status != 304;
  };
  request.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
    reply.body.append(data, size);
    if (reply.body.size() <= limits_.bytes) return true;
    reply.body.erase(0, reply.body.size() - limits_.bytes / 2);
    is_too_long = !outgoing.keep_end;
    return !is_too_long;
  };

  // The library's own limits are for each read, so a reply that trickles in would never meet them.
  const absl::Time deadline = absl::Now() + limits_.time;
  Latch done;
  std::thread watchdog([&] {
    while (!done.WaitFor(kHangUpCheck)) {
      if (hang_up_.raised() || absl::Now() >= deadline) connection.stop();
    }
  });
  httplib::Response response;
  httplib::Error error = httplib::Error::Success;
  const bool is_whole = connection.send(request, response, error);
  done.Raise();
  watchdog.join();

  if (is_too_long)
    return unavailable(absl::StrCat("sent a reply of more than ", limits_.bytes >> 20, " MB"));
  if (hang_up_.raised() || absl::Now() >= deadline)
    return unavailable("did not answer within " + absl::FormatDuration(limits_.time));
  if (!is_whole && reply.status == 0 && is_reused) {
    connection_.reset();
    return Send(outgoing);
  }
  if (!is_whole && reply.status != 304) return unavailable(Describe(error));
  if (is_whole) reply.status = response.status;
  return reply;
}

}  // namespace platy::http
