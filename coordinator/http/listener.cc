#include "coordinator/http/listener.h"

#include <arpa/inet.h>
#include <httplib.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/host.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/thread_pool.h"

namespace platy::http {
namespace {

constexpr size_t kMostConnections = 256;
constexpr size_t kMostBodyBytes = 16 << 20;
constexpr size_t kLongestPath = 200;
// Closing a socket with input unread resets it, and the client may lose the refusal.
constexpr size_t kMostDiscardedBytes = 1 << 20;
// Browsers open connections that they never use, and stopping waits for those.
constexpr int kSecondsToBeginRequest = 2;
constexpr absl::Duration kLookForHangUp = absl::Milliseconds(250);
// Proxies drop a silent stream.
constexpr absl::Duration kLongestSilence = absl::Seconds(15);

// A stream holds its thread for as long as its page is open, so a fixed few would not do.
class GrowingQueue : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> job) override { pool_.Run(std::move(job)); }
  void shutdown() override { pool_.Drain(); }

 private:
  ThreadPool pool_{kMostConnections};
};

std::string WithoutBrackets(absl::string_view host) {
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(absl::StartsWith(host, "[") ? AF_INET6 : AF_INET, WithoutBrackets(host).c_str(),
                   &address) == 1;
}

std::string WithoutPort(const std::string& authority) {
  const size_t colon = authority.find_last_not_of("0123456789");
  return colon != std::string::npos && authority[colon] == ':' ? authority.substr(0, colon)
                                                               : authority;
}

bool UseCertificate(const v1::Certificate& certificate, SSL_CTX& context) {
  const auto reading = [](const std::string& pem) {
    return std::unique_ptr<BIO, decltype(&BIO_free)>(
        BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  };
  const auto chain = reading(certificate.chain());
  const std::unique_ptr<X509, decltype(&X509_free)> own(
      PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr), X509_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reading(certificate.key()).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  if (own == nullptr || key == nullptr ||
      SSL_CTX_use_cert_and_key(&context, own.get(), key.get(), nullptr, 1) != 1) {
    return false;
  }
  while (X509* issuer = PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr)) {
    SSL_CTX_add0_chain_cert(&context, issuer);
  }
  return SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION) == 1;
}

Request Translate(const httplib::Request& from) {
  Request request = {from.method, from.path, {from.params.begin(), from.params.end()}};
  for (const auto& [name, value] : from.headers) {
    std::string& all = request.headers[absl::AsciiStrToLower(name)];
    absl::StrAppend(&all, all.empty() ? "" : ", ", value);
  }
  return request;
}

void SendEvents(const std::shared_ptr<EventStream>& events, httplib::Response& to) {
  const auto send_some = [events, last = absl::Now()](size_t, httplib::DataSink& sink) mutable {
    std::optional<std::string> bytes = events->Take(kLookForHangUp);
    if (!bytes) {
      sink.done();
      return true;
    }
    if (bytes->empty() && absl::Now() - last < kLongestSilence) return sink.is_writable();
    if (bytes->empty()) *bytes = ":\n\n";
    last = absl::Now();
    return sink.write(bytes->data(), bytes->size());
  };
  to.set_chunked_content_provider(kEventsType, send_some);
}

void Send(const Response& response, httplib::Response& to) {
  to.status = response.status;
  for (const auto& [name, value] : response.headers) to.set_header(name, value);
  if (response.events != nullptr) {
    SendEvents(response.events, to);
  } else if (!response.body.empty()) {
    to.set_content(response.body, response.type);
  }
}

std::optional<Response> ReadJson(const httplib::ContentReader& read, Request& request) {
  if (!absl::StartsWithIgnoreCase(request.Header("content-type"), kJsonType)) {
    return Response{415, "Send the header Content-Type: application/json.\n"};
  }
  if (request.Header("content-length").empty() && request.Header("transfer-encoding").empty()) {
    return Response{411, "Send a body, such as {}.\n"};
  }
  size_t size = 0;
  const bool whole = read([&](const char* bytes, size_t count) {
    size += count;
    if (size <= kMostBodyBytes) request.body.append(bytes, count);
    return size <= kMostBodyBytes + kMostDiscardedBytes;
  });
  if (size > kMostBodyBytes) return Response{413, "The body is over the limit of 16 MB.\n"};
  if (!whole) return Response{400, "The body cannot be read.\n"};
  return std::nullopt;
}

class HttplibListener : public Listener {
 public:
  HttplibListener(rpc::Address address, Handler handler)
      : address_(std::move(address)), handler_(std::move(handler)) {}

  ~HttplibListener() override {
    if (!thread_.joinable()) return;
    server_->stop();
    thread_.join();
  }

  absl::Status Listen(const std::optional<v1::Certificate>& certificate) {
    if (certificate) {
      auto secure = std::make_unique<httplib::SSLServer>(
          [&](SSL_CTX& context) { return UseCertificate(*certificate, context); });
      if (!secure->is_valid()) return absl::InvalidArgumentError("the certificate cannot be used");
      certificate_ = SSL_CTX_get0_certificate(secure->ssl_context());
      server_ = std::move(secure);
    } else {
      server_ = std::make_unique<httplib::Server>();
    }
    Configure();
    RETURN_IF_ERROR(Bind());
    thread_ = std::thread([this] {
      server_->listen_after_bind();
      ended_ = true;
    });
    // Until then, `stop` would be ignored.
    while (!server_->is_running() && !ended_) absl::SleepFor(absl::Microseconds(200));
    return absl::OkStatus();
  }

  std::string origin() const override {
    const bool everywhere = address_.host == "0.0.0.0" || address_.host == "[::]";
    return absl::StrCat(scheme(), everywhere ? HostName() : address_.host, ":", address_.port);
  }

  int port() const override { return address_.port; }

 private:
  const char* scheme() const { return certificate_ != nullptr ? "https://" : "http://"; }

  void Configure() {
    server_->new_task_queue = [] { return new GrowingQueue; };
    server_->set_tcp_nodelay(true);
    // The unread body of a refused request must never pass for the next request.
    server_->set_keep_alive_max_count(1);
    server_->set_keep_alive_timeout(kSecondsToBeginRequest);
    // The library's own options would let another process share the port.
    server_->set_socket_options([this](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      socket_ = socket;
    });
    server_->set_pre_routing_handler([this](const httplib::Request& from, httplib::Response& to) {
      // The library would honour any number of ranges, and compress with Brotli at its slowest.
      auto& editable = const_cast<httplib::Request&>(from);
      editable.ranges.clear();
      editable.headers.erase("Accept-Encoding");
      if (from.method == "POST" && from.path.size() <= kLongestPath) {
        return httplib::Server::HandlerResponse::Unhandled;
      }
      Send(Answer(Translate(from), [] { return std::nullopt; }), to);
      return httplib::Server::HandlerResponse::Handled;
    });
    // A dot would miss a path with a line end, whose body the library would then read itself.
    server_->Post(R"([\s\S]*)",
                  [this](const httplib::Request& from, httplib::Response& to,
                         const httplib::ContentReader& read) { Post(from, to, read); });
  }

  absl::Status Bind() {
    const std::string host = WithoutBrackets(address_.host);
    const int port = address_.port == 0                           ? server_->bind_to_any_port(host)
                     : server_->bind_to_port(host, address_.port) ? address_.port
                                                                  : -1;
    if (port <= 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot serve HTTP on ", OneLine(address_.host), ":", address_.port,
                       ": the port is taken, or the host is not this one"));
    }
    address_.port = port;
    // The library lets only five connections wait, fewer than one page opens.
    listen(socket_, SOMAXCONN);
    return absl::OkStatus();
  }

  void Post(const httplib::Request& from, httplib::Response& to,
            const httplib::ContentReader& read) const {
    Request request = Translate(from);
    bool unread = true;
    const auto read_body = [&] {
      std::optional<Response> refusal = ReadJson(read, request);
      unread = refusal && refusal->status == 415;
      return refusal;
    };
    Send(Answer(request, read_body), to);
    if (size_t size = 0; unread && !from.is_multipart_form_data() &&
                         absl::SimpleAtoi(request.Header("content-length"), &size) &&
                         size <= kMostDiscardedBytes && !from.has_header("Content-Encoding")) {
      read([](const char*, size_t) { return true; });
    }
  }

  // Any port will do, because a tunnel may have its own.
  bool IsOwnHost(const std::string& host) const {
    if (IsLoopback(host)) return true;
    return certificate_ != nullptr && !host.empty() && host[0] != '.' &&
           (IsIpAddress(host) || absl::EqualsIgnoreCase(host, address_.host) ||
            absl::EqualsIgnoreCase(host, HostName()) ||
            X509_check_host(certificate_, host.data(), host.size(), 0, nullptr) == 1);
  }

  Response Answer(const Request& request, ReadBody read_body) const {
    const std::string authority = absl::AsciiStrToLower(request.Header("host"));
    if (!IsOwnHost(WithoutPort(authority))) {
      return {403,
              absl::StrCat("The Host header does not name this server; use ", origin(), ".\n")};
    }
    if (request.headers.count("origin") != 0 &&
        !absl::EqualsIgnoreCase(request.Header("origin"), scheme() + authority)) {
      return {403, "The Origin header names another site, whose pages may not call Platy.\n"};
    }
    return handler_(request, read_body);
  }

  rpc::Address address_;
  const Handler handler_;
  std::unique_ptr<httplib::Server> server_;
  // The server's. Null without TLS.
  X509* certificate_ = nullptr;
  int socket_ = -1;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" ||
         (absl::StartsWith(host, "127.") && IsIpAddress(host));
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(
    const rpc::Address& address, const std::optional<v1::Certificate>& certificate,
    Handler handler) {
  auto listener = std::make_unique<HttplibListener>(address, std::move(handler));
  RETURN_IF_ERROR(listener->Listen(certificate));
  return listener;
}

}  // namespace platy::http
