#include "coordinator/dashboard/site.h"

#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/dashboard/page_files.h"
#include "platy/v1/run.pb.h"

namespace platy::dashboard {
namespace {

constexpr absl::string_view kApiPrefix = "/api/";
constexpr absl::string_view kBearer = "Bearer ";
constexpr char kMetricsType[] = "text/plain; version=0.0.4; charset=utf-8";

// The last rule makes a browser refuse to parse any string of the page's script as HTML.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kUnimplemented:
      return 404;
    case absl::StatusCode::kAborted:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kCancelled:
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

http::Response Refusal(const absl::Status& error) {
  http::Response response = {HttpStatusOf(error.code()), MessageOf(error) + "\n"};
  if (absl::IsUnauthenticated(error)) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

http::Response OnlyMethod(const char* method) {
  return {405, absl::StrCat("Use ", method, ".\n"), http::kTextType, {{"Allow", method}}};
}

// A whole join string stands for the token in it.
std::string TokenOf(const http::Request& request) {
  const std::string header = request.Header("authorization");
  std::string text = absl::StartsWithIgnoreCase(header, kBearer) ? header.substr(kBearer.size())
                                                                 : request.Query("token");
  const absl::StatusOr<v1::Join> join = rpc::ParseJoin(text);
  return join.ok() ? join->token() : text;
}

absl::StatusOr<v1::Credential> Identify(const rpc::Client& client, const std::string& token) {
  if (token.empty()) {
    return absl::UnauthenticatedError(
        "this needs a token: open the address that `platy ui` prints, or send the header "
        "`Authorization: Bearer` with a join string from `platy invite`");
  }
  v1::WhoAmIResponse who;
  RETURN_IF_ERROR(client.Call(v1::WhoAmIRequest(), who));
  if (who.credential().role() == v1::ROLE_WORKER) {
    return absl::PermissionDeniedError("this needs an operator's or a viewer's join string");
  }
  return who.credential();
}

// For a name such as "InspectService.GetStatus". Null if there is none that HTTP can carry.
const rpc::Method* MethodNamed(absl::string_view name) {
  const std::string full_name = absl::StrCat("platy.v1.", name);
  for (const rpc::Method* method : rpc::AllMethods()) {
    if (method->full_name() == full_name && !method->client_streaming()) return method;
  }
  return nullptr;
}

// A streaming RPC's messages as events. If it fails, the last one is of the type `error`.
class Relay : public http::EventStream {
 public:
  Relay(std::unique_ptr<rpc::Stream> stream, const rpc::Method* method,
        const http::Interpreter& interpreter)
      : stream_(std::move(stream)), thread_([this, method, &interpreter] {
          const std::unique_ptr<rpc::Message> message = rpc::NewMessage(method->output_type());
          while (stream_->Read(*message)) Put(interpreter.ToJson(*message));
          const absl::Status status = stream_->Finish();
          if (!status.ok()) Put(OneLine(status.message()), "error");
          Close();
        }) {}

  ~Relay() override {
    Close();
    stream_->Cancel();
    thread_.join();
  }

 private:
  const std::unique_ptr<rpc::Stream> stream_;
  std::thread thread_;
};

}  // namespace

http::Response Site::Answer(const http::Request& request, http::Listener::ReadBody read_body) {
  http::Response response = Route(request, read_body);
  response.headers.insert({{"Cache-Control", "no-store"},
                           {"Content-Security-Policy", kContentPolicy},
                           {"Cross-Origin-Opener-Policy", "same-origin"},
                           {"Cross-Origin-Resource-Policy", "same-origin"},
                           {"Referrer-Policy", "no-referrer"},
                           {"X-Content-Type-Options", "nosniff"}});
  return response;
}

http::Response Site::Route(const http::Request& request, http::Listener::ReadBody read_body) {
  const bool reads = request.method == "GET" || request.method == "HEAD";
  std::optional<http::Response> file = reads ? PageFile(request.path) : std::nullopt;
  // Scripts and styles say nothing of the project. A cookie could guard them, but a browser would
  // send that to every other port of this host too.
  if (file && request.path != "/") return *std::move(file);

  const std::string token = TokenOf(request);
  const rpc::Client client = coordinator_.WithToken(token);
  const absl::StatusOr<v1::Credential> caller = Identify(client, token);
  if (file) {
    // Without a token the page asks for one, unless its tab remembers one from before a reload.
    if (!caller.ok()) {
      const http::Response refusal = Refusal(caller.status());
      file->status = refusal.status;
      file->headers = refusal.headers;
    }
    return *std::move(file);
  }
  if (!caller.ok()) return Refusal(caller.status());

  if (request.path == "/metrics") {
    if (!reads) return OnlyMethod("GET");
    v1::GetMetricsResponse metrics;
    const absl::Status status = client.Call(v1::GetMetricsRequest(), metrics);
    return status.ok() ? http::Response{200, metrics.text(), kMetricsType} : Refusal(status);
  }
  const bool is_mcp = request.path == "/mcp";
  if (!is_mcp && !absl::StartsWith(request.path, kApiPrefix)) {
    return {404, "There is nothing here. Platy serves /, /mcp, /metrics and /api/.\n"};
  }
  if (request.method != "POST") return OnlyMethod("POST");
  if (std::optional<http::Response> refusal = read_body()) return *std::move(refusal);
  return is_mcp ? interpreter_.AnswerMcp(request, caller->id(),
                                         std::bind_front(&Site::Call, this, client))
                : AnswerApi(client, request);
}

http::Response Site::AnswerApi(const rpc::Client& client, const http::Request& request) {
  const rpc::Method* method = MethodNamed(request.path.substr(kApiPrefix.size()));
  if (method == nullptr) {
    return {404, "There is no such method. One is /api/InspectService.GetStatus.\n"};
  }
  const std::unique_ptr<rpc::Message> asked = rpc::NewMessage(method->input_type());
  if (const absl::Status read = interpreter_.FromJson(request.body, *asked); !read.ok()) {
    return Refusal(read);
  }
  // The page's runs need two fields that the tool does not have.
  if (method->input_type() == v1::StartRunRequest::descriptor() && request.Query("join") == "1") {
    auto& start = static_cast<v1::StartRunRequest&>(*asked);
    start.set_join(true);
    start.set_with_dependants(!start.item_ids().empty());
  }
  if (method->server_streaming()) {
    return {.events = std::make_shared<Relay>(client.Open(*asked), method, interpreter_)};
  }
  const std::unique_ptr<rpc::Message> answer = rpc::NewMessage(method->output_type());
  rpc::Cancellation cancellation;
  const absl::Status status = Call(client, *asked, *answer, cancellation);
  return status.ok() ? http::Response{200, interpreter_.ToJson(*answer), http::kJsonType}
                     : Refusal(status);
}

absl::Status Site::Call(const rpc::Client& client, rpc::Message& request, rpc::Message& response,
                        rpc::Cancellation& cancellation) {
  {
    absl::MutexLock lock(&mutex_);
    if (closed_) return absl::UnavailableError("the coordinator is stopping");
    calls_.insert(&cancellation);
  }
  rpc::FillRequestId(request);
  absl::Status status = client.Call(request, response, absl::InfiniteDuration(), &cancellation);
  absl::MutexLock lock(&mutex_);
  calls_.erase(&cancellation);
  return status;
}

void Site::Close() {
  absl::MutexLock lock(&mutex_);
  closed_ = true;
  for (rpc::Cancellation* call : calls_) call->Abort();
}

}  // namespace platy::dashboard
