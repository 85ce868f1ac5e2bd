#include "mcp-bridge/session.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "mcp-bridge/calls.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/guidance.h"
#include "mcp-bridge/progress.h"
#include "mcp-bridge/protocol.h"
#include "mcp-bridge/resources.h"
#include "mcp-bridge/toolsets.h"

namespace platy::mcp {
namespace {

constexpr size_t kMostParallelCalls = 64;
constexpr size_t kLargestBatch = 1000;
constexpr absl::Duration kClosingPatience = absl::Seconds(10);

constexpr char kServerInfoKey[] = "io.modelcontextprotocol/serverInfo";
constexpr char kSubscriptionKey[] = "io.modelcontextprotocol/subscriptionId";

Json ServerInfo(const ServerOptions& options) {
  return {{"name", ServerName(options)}, {"title", "Platy"}, {"version", kVersion}};
}

// What `initialize` and `server/discover` have in common, added to `result`.
Json Introduced(Json result, const ServerOptions& options) {
  result["capabilities"]["tools"] = Json::object();
  if (!options.only_tools.empty()) return result;
  result["capabilities"]["resources"] = Json::object();
  result["capabilities"]["prompts"] = Json::object();
  result["instructions"] = Instructions(options);
  return result;
}

Json Notification(const char* method, Json params) {
  return {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
}

// Codex refuses a server whose discovery lacks these two.
Json Cacheable(Json result, const char* scope) {
  result["ttlMs"] = 0;
  result["cacheScope"] = scope;
  return result;
}

Json Initialize(const Json& params, const ServerOptions& options) {
  const Json& asked = Member(params, "protocolVersion");
  return Introduced(
      {{"protocolVersion", IsHandshakeRevision(asked) ? asked : Json(kHandshakeRevisions[0])},
       {"serverInfo", ServerInfo(options)}},
      options);
}

// Null if the method is no list.
Json List(const Json& method, const ServerOptions& options) {
  if (method == "tools/list") return {{"tools", ListTools(options)}};
  if (method == "server/discover")
    return Introduced({{"supportedVersions", AllRevisions()}}, options);
  if (!options.only_tools.empty()) return nullptr;
  if (method == "prompts/list") return {{"prompts", ListPrompts(options)}};
  if (method == "resources/list") return {{"resources", ListResources(options)}};
  if (method == "resources/templates/list")
    return {{"resourceTemplates", ListResourceTemplates(options)}};
  return nullptr;
}

// Some hosts show the model only the text and others only the structure, so both hold everything.
// With isError, some hide the text behind the structure, so that is left out.
Json OnWire(ToolResult called) {
  Json result = {{"content", Json::array({{{"type", "text"}, {"text", std::move(called.text)}}})},
                 {"isError", called.is_error}};
  if (called.structured)
    result["structuredContent"] =
        called.value.is_object() ? std::move(called.value) : Json{{"result", called.value}};
  return result;
}

}  // namespace

Session::Session(Backend backend, ServerOptions options,
                 std::function<void(const std::string&)> send)
    : backend_(std::move(backend)),
      options_(std::move(options)),
      send_(std::move(send)),
      threads_(kMostParallelCalls) {}

Session::~Session() {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto idle = [this] { return calls_.empty(); };
  mutex_.AwaitWithTimeout(absl::Condition(&idle), kClosingPatience);
  for (const auto& [id, call] : calls_) call->Cancel();
  lock.Release();
  threads_.Drain();
  for (const auto& [key, id] : subscriptions_)
    send_(Dump(Reply({id, {}, /*stateless=*/true}, {{"_meta", {{kSubscriptionKey, id}}}})));
}

void Session::Receive(absl::string_view text) {
  const absl::StatusOr<Json> message = ParseJson(text);
  if (!message.ok())
    return send_(Dump(ErrorReply(nullptr, kParseError, MessageOf(message.status()))));
  Receive(*message, [this](const std::optional<Json>& reply) {
    if (reply) send_(Dump(*reply));
  });
}

void Session::Receive(const Json& message, const Answer& answer) {
  message.is_array() && !message.empty() ? ReceiveBatch(message, answer) : Handle(message, answer);
}

void Session::Refuse(const std::string& why) {
  send_(Dump(ErrorReply(nullptr, kInvalidRequest, why)));
}

void Session::ReceiveBatch(const Json& batch, const Answer& answer) {
  if (batch.size() > kLargestBatch) {
    return answer(ErrorReply(nullptr, kInvalidRequest,
                             absl::StrCat("a batch may hold ", kLargestBatch, " messages")));
  }
  struct Gathered {
    absl::Mutex mutex;
    Json replies = Json::array();
    size_t awaited = 0;
  };
  const auto gathered = std::make_shared<Gathered>();
  gathered->awaited = batch.size();
  for (const Json& message : batch) {
    Handle(message, [answer, gathered](std::optional<Json> reply) {
      absl::MutexLock lock(&gathered->mutex);
      if (reply) gathered->replies.push_back(*std::move(reply));
      if (--gathered->awaited > 0) return;
      answer(gathered->replies.empty() ? std::nullopt
                                       : std::optional<Json>(std::in_place, gathered->replies));
    });
  }
}

void Session::Handle(const Json& message, const Answer& answer) {
  const Json& id = Member(message, "id");
  const Json& method = Member(message, "method");
  const Json& params = Member(message, "params");
  const bool has_id = id.is_string() || id.is_number();
  if (method.is_null() && (message.contains("result") || message.contains("error"))) {
    return answer(std::nullopt);
  }
  if (!method.is_string() || Member(message, "jsonrpc") != "2.0" ||
      (!has_id && message.contains("id"))) {
    return answer(ErrorReply(has_id ? id : Json(), kInvalidRequest, "not a JSON-RPC 2.0 request"));
  }
  if (!has_id) {
    if (method == "notifications/cancelled") Cancel(Member(params, "requestId"));
    return answer(std::nullopt);
  }

  const bool stateless = IsStateless(message);
  if (Json refusal = stateless ? CheckStateless(id, Member(params, "_meta")) : Json();
      !refusal.is_null()) {
    return answer(std::move(refusal));
  }
  Dispatch(method, {id, params, stateless}, answer);
}

void Session::Dispatch(const Json& method, const Request& request, const Answer& answer) {
  const bool has_guidance = options_.only_tools.empty();
  if (method == "tools/call") return Start(&Session::Call, request, answer);
  if (method == "resources/read" && has_guidance) return Start(&Session::Read, request, answer);
  if (method == "prompts/get" && has_guidance) {
    absl::StatusOr<Json> prompt = GetPrompt(Member(request.params, "name"), options_);
    return answer(prompt.ok() ? Reply(request, *std::move(prompt))
                              : ErrorReply(request.id, kInvalidParams, MessageOf(prompt.status())));
  }
  if (Json list = List(method, options_); !list.is_null())
    return answer(
        Reply(request, request.stateless ? Cacheable(std::move(list), "public") : std::move(list)));
  if (method == "subscriptions/listen" && request.stateless) {
    Subscribe(request.id);
    return answer(std::nullopt);
  }
  if (method == "initialize" && !request.stateless)
    return answer(Reply(request, Initialize(request.params, options_)));
  if (method == "ping" && !request.stateless) return answer(Reply(request, Json::object()));
  answer(
      ErrorReply(request.id, kMethodNotFound, "there is no method " + OneLine(Dump(method), 60)));
}

void Session::Start(Work work, const Request& request, const Answer& answer) {
  absl::MutexLock lock(&mutex_);
  const auto call = calls_.emplace(Dump(request.id), std::make_shared<rpc::Cancellation>());
  threads_.Run([this, work, call, request, answer] {
    Json reply = (this->*work)(request, *call->second);
    answer(call->second->cancelled() ? std::nullopt
                                     : std::optional<Json>(std::in_place, std::move(reply)));
    absl::MutexLock done(&mutex_);
    calls_.erase(call);
  });
}

Json Session::Call(const Request& request, rpc::Cancellation& cancellation) const {
  if (!Member(request.params, "name").is_string())
    return ErrorReply(request.id, kInvalidParams, "tools/call needs the name of a tool");
  const std::string name = Member(request.params, "name");
  const Json& arguments = Member(request.params, "arguments");
  const Json& token = Member(Member(request.params, "_meta"), "progressToken");
  std::optional<ProgressReporter> reporter;
  if (token.is_string() || token.is_number()) {
    reporter.emplace(backend_, options_, name, arguments, [&](Json progress) {
      progress["progressToken"] = token;
      if (!cancellation.cancelled())
        send_(Dump(Notification("notifications/progress", std::move(progress))));
    });
  }
  absl::StatusOr<ToolResult> result = CallTool(backend_, options_, name, arguments, cancellation);
  if (absl::IsNotFound(result.status()))
    return ErrorReply(request.id, kInvalidParams, MessageOf(result.status()));
  // Bad arguments come back as a result, which lets the model correct them.
  return Reply(request,
               OnWire(result.ok() ? *std::move(result) : BadArguments(name, result.status())));
}

Json Session::Read(const Request& request, rpc::Cancellation& cancellation) const {
  const Json& uri = Member(request.params, "uri");
  if (!uri.is_string()) return ErrorReply(request.id, kInvalidParams, "resources/read needs a uri");
  absl::StatusOr<Json> contents =
      ReadResource(backend_, options_, uri.get<std::string>(), cancellation);
  if (contents.ok())
    return Reply(request, request.stateless ? Cacheable(*std::move(contents), "private")
                                            : *std::move(contents));
  const ErrorCode not_found = request.stateless ? kInvalidParams : kResourceNotFound;
  Json reply =
      ErrorReply(request.id, absl::IsNotFound(contents.status()) ? not_found : kInternalError,
                 MessageOf(contents.status()));
  reply["error"]["data"]["uri"] = uri;
  return reply;
}

// No list ever changes, so no kind of notice is agreed to.
void Session::Subscribe(const Json& id) {
  subscriptions_.insert_or_assign(Dump(id), id);
  send_(
      Dump(Notification("notifications/subscriptions/acknowledged",
                        {{"_meta", {{kSubscriptionKey, id}}}, {"notifications", Json::object()}})));
}

void Session::Cancel(const Json& id) {
  subscriptions_.erase(Dump(id));
  CancelCall(id);
}

void Session::CancelCall(const Json& id) {
  absl::MutexLock lock(&mutex_);
  for (auto [call, end] = calls_.equal_range(Dump(id)); call != end; ++call) call->second->Cancel();
}

Json Session::Reply(const Request& request, Json result) const {
  if (request.stateless) {
    result["resultType"] = "complete";
    result["_meta"][kServerInfoKey] = ServerInfo(options_);
  }
  return {{"jsonrpc", "2.0"}, {"id", request.id}, {"result", std::move(result)}};
}

}  // namespace platy::mcp
