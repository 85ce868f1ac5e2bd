#include "mcp-bridge/session.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "mcp-bridge/catalog.h"

namespace platy::mcp {
namespace {

constexpr size_t kMostParallelCalls = 64;
constexpr absl::Duration kClosingPatience = absl::Seconds(10);

// The revision without a handshake, in which each request stands alone; and the older ones.
constexpr char kStatelessRevision[] = "2026-07-28";
constexpr const char* kHandshakeRevisions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                               "2024-11-05"};
constexpr char kVersionKey[] = "io.modelcontextprotocol/protocolVersion";
constexpr char kCapabilitiesKey[] = "io.modelcontextprotocol/clientCapabilities";
constexpr char kServerInfoKey[] = "io.modelcontextprotocol/serverInfo";

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kUnsupportedVersion = -32022,
};

constexpr char kInstructions[] =
    "Platy turns a backlog kept in git into verified commits, using coding agents in parallel. "
    "Call "
    "inspect_session first. Add work with create_backlog_items, start it with start_run, and call "
    "wait_run until done is true. explain_item says why something did not land.";

Json ServerInfo() { return {{"name", "platy"}, {"version", kVersion}}; }
Json Capabilities() { return {{"tools", Json::object()}}; }

Json AllRevisions() {
  Json revisions = Json::array({kStatelessRevision});
  for (const char* revision : kHandshakeRevisions) revisions.push_back(revision);
  return revisions;
}

Json ErrorReply(const Json& id, ErrorCode code, const std::string& message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json Reply(const Json& id, Json result, bool stateless) {
  if (stateless) {
    result["resultType"] = "complete";
    result["_meta"][kServerInfoKey] = ServerInfo();
  }
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

// Codex refuses a server whose discovery lacks these two.
Json Cacheable(Json result) {
  result["ttlMs"] = 0;
  result["cacheScope"] = "public";
  return result;
}

Json Initialize(const Json& params) {
  const Json& asked = Member(params, "protocolVersion");
  const bool known = std::any_of(std::begin(kHandshakeRevisions), std::end(kHandshakeRevisions),
                                 [&](const char* revision) { return asked == revision; });
  return {{"protocolVersion", known ? asked : Json(kHandshakeRevisions[0])},
          {"capabilities", Capabilities()},
          {"serverInfo", ServerInfo()},
          {"instructions", kInstructions}};
}

// What is wrong with the `_meta` of a request that stands alone, if anything.
std::optional<Json> CheckStateless(const Json& id, const Json& meta) {
  const Json& revision = Member(meta, kVersionKey);
  if (revision.is_string() && revision != kStatelessRevision) {
    Json reply = ErrorReply(id, kUnsupportedVersion, "unsupported protocol version");
    reply["error"]["data"] = {{"supported", AllRevisions()}, {"requested", revision}};
    return reply;
  }
  if (revision.is_string() && Member(meta, kCapabilitiesKey).is_object()) {
    return std::nullopt;
  }
  return ErrorReply(id, kInvalidParams, "_meta needs protocolVersion and clientCapabilities");
}

// Some hosts show the model only the text and others only the structure, so both hold everything.
// With isError, some hide the text behind the structure, so that is left out.
Json OnWire(const ToolResult& called) {
  Json result = {{"content", Json::array({{{"type", "text"}, {"text", called.text}}})}};
  if (called.structured)
    result["structuredContent"] =
        called.value.is_object() ? called.value : Json{{"result", called.value}};
  result["isError"] = called.is_error;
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
}

void Session::Receive(absl::string_view text) {
  const absl::StatusOr<Json> message = ParseJson(text);
  if (!message.ok())
    return send_(Dump(ErrorReply(nullptr, kParseError, MessageOf(message.status()))));
  if (message->is_array() && !message->empty()) return ReceiveBatch(*message);
  Handle(*message, [this](const std::optional<Json>& reply) {
    if (reply) send_(Dump(*reply));
  });
}

void Session::Refuse(const std::string& why) {
  send_(Dump(ErrorReply(nullptr, kInvalidRequest, why)));
}

void Session::ReceiveBatch(const Json& batch) {
  struct Gathered {
    absl::Mutex mutex;
    Json replies = Json::array();
    size_t awaited = 0;
  };
  const auto gathered = std::make_shared<Gathered>();
  gathered->awaited = batch.size();
  for (const Json& message : batch) {
    Handle(message, [this, gathered](std::optional<Json> reply) {
      absl::MutexLock lock(&gathered->mutex);
      if (reply) gathered->replies.push_back(*std::move(reply));
      if (--gathered->awaited == 0 && !gathered->replies.empty()) send_(Dump(gathered->replies));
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

  const Json& meta = Member(params, "_meta");
  const bool stateless = method == "server/discover" || meta.contains(kVersionKey);
  if (std::optional<Json> refusal = stateless ? CheckStateless(id, meta) : std::nullopt) {
    return answer(std::move(refusal));
  }
  if (method == "tools/call") return StartCall(id, params, stateless, answer);
  Json result;
  if (method == "tools/list") {
    result = {{"tools", ListTools(options_.toolsets)}};
  } else if (method == "server/discover") {
    result = {{"supportedVersions", AllRevisions()},
              {"capabilities", Capabilities()},
              {"instructions", kInstructions}};
  } else if (method == "initialize" && !stateless) {
    result = Initialize(params);
  } else if (method == "ping" && !stateless) {
    result = Json::object();
  } else {
    return answer(
        ErrorReply(id, kMethodNotFound, "there is no method " + OneLine(Dump(method), 60)));
  }
  answer(Reply(id, stateless ? Cacheable(std::move(result)) : std::move(result), stateless));
}

void Session::StartCall(const Json& id, const Json& params, bool stateless, const Answer& answer) {
  if (!Member(params, "name").is_string()) {
    return answer(ErrorReply(id, kInvalidParams, "tools/call needs the name of a tool"));
  }
  absl::MutexLock lock(&mutex_);
  const auto call = calls_.emplace(Dump(id), std::make_shared<rpc::Cancellation>());
  threads_.Run([this, call, id, params, stateless, answer] {
    const std::string name = Member(params, "name");
    const absl::StatusOr<ToolResult> result =
        CallTool(backend_, name, Member(params, "arguments"), *call->second);
    if (call->second->cancelled()) {
      answer(std::nullopt);
    } else if (absl::IsNotFound(result.status())) {
      answer(ErrorReply(id, kInvalidParams, MessageOf(result.status())));
    } else {
      // Bad arguments come back as a result, which lets the model correct them.
      answer(Reply(id, OnWire(result.ok() ? *result : BadArguments(name, result.status())),
                   stateless));
    }
    absl::MutexLock done(&mutex_);
    calls_.erase(call);
  });
}

void Session::Cancel(const Json& id) {
  absl::MutexLock lock(&mutex_);
  for (auto [call, end] = calls_.equal_range(Dump(id)); call != end; ++call) call->second->Cancel();
}

}  // namespace platy::mcp
