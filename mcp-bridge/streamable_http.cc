#include "mcp-bridge/streamable_http.h"

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/notification.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/codec.h"
#include "mcp-bridge/protocol.h"
#include "mcp-bridge/session.h"

namespace platy::mcp {
namespace {

// A call that takes longer is answered by a stream, which carries progress and shows a hang-up.
constexpr absl::Duration kPatienceForJson = absl::Milliseconds(250);

http::Response AsJson(int status, const Json& reply) {
  return {status, Dump(reply), http::kJsonType};
}

absl::StatusOr<ServerOptions> OptionsOf(const http::Request& request) {
  ServerOptions options = {absl::StrSplit(Or(request.Query("tools"), "core"), ','),
                           /*confined=*/true};
  for (const std::string& name : options.toolsets) {
    if (absl::c_linear_search(ToolsetNames(), name)) continue;
    return absl::InvalidArgumentError(absl::StrCat("there is no set of tools \"", OneLine(name, 40),
                                                   "\"; ?tools= takes ",
                                                   absl::StrJoin(ToolsetNames(), ", ")));
  }
  return options;
}

Backend OnlyThisProject(http::Caller caller) {
  return [caller = std::move(caller)](const std::string& root, rpc::Message& request,
                                      rpc::Message& response, rpc::Cancellation& cancellation) {
    return root.empty()
               ? caller(request, response, cancellation)
               : absl::PermissionDeniedError("this server has one project, so leave `root` out");
  };
}

// Text that a header cannot hold as it is comes as `=?base64?...?=`.
bool HeaderSays(absl::string_view header, const Json& value) {
  std::string text(header);
  if (absl::ConsumePrefix(&header, "=?base64?") && absl::ConsumeSuffix(&header, "?=") &&
      !absl::Base64Unescape(header, &text)) {
    return false;
  }
  return !text.empty() && value == text;
}

// The reply to a request that stands alone if its headers or its `_meta` are wrong, else null.
Json CheckHeaders(const http::Request& request, const Json& message) {
  const Json& id = Member(message, "id");
  const Json& method = Member(message, "method");
  const Json& params = Member(message, "params");
  const Json& meta = Member(params, "_meta");
  const auto mismatch = [&](const char* header) {
    return ErrorReply(id, kHeaderMismatch,
                      absl::StrCat("the header ", header, " is missing, or differs from the body"));
  };
  const Json& revision = Member(meta, kVersionKey);
  if (revision.is_string() && revision != request.Header("mcp-protocol-version")) {
    return mismatch("MCP-Protocol-Version");
  }
  if (Json refusal = CheckStateless(id, meta); !refusal.is_null()) return refusal;
  if (method != request.Header("mcp-method")) return mismatch("Mcp-Method");
  const bool named =
      method == "tools/call" || method == "prompts/get" || method == "resources/read";
  const Json& name = Member(params, method == "resources/read" ? "uri" : "name");
  if (named && !HeaderSays(request.Header("mcp-name"), name)) return mismatch("Mcp-Name");
  return nullptr;
}

int HttpStatusOf(const Json& reply, bool stateless) {
  const Json& code = Member(Member(reply, "error"), "code");
  if (code == kInvalidRequest) return 400;
  return stateless && code == kMethodNotFound ? 404 : 200;
}

// The sessions of the POSTs that are being answered, each under the name of its client.
class LiveSessions {
 public:
  void Add(Session& session, const std::string& client) {
    absl::MutexLock lock(&mutex_);
    clients_[&session] = client;
  }

  void Remove(Session& session) {
    absl::MutexLock lock(&mutex_);
    clients_.erase(&session);
  }

  void Cancel(const std::string& client, const Json& id) {
    absl::MutexLock lock(&mutex_);
    for (const auto& [session, owner] : clients_) {
      if (owner == client) session->CancelCall(id);
    }
  }

 private:
  absl::Mutex mutex_;
  std::map<Session*, std::string> clients_ ABSL_GUARDED_BY(mutex_);
};

// One POST, with a session of its own.
class Exchange : public http::EventStream {
 public:
  Exchange(Backend backend, ServerOptions options, bool stateless, LiveSessions& live)
      : stateless_(stateless),
        live_(live),
        session_(std::move(backend), std::move(options),
                 [this](const std::string& message) { Put(message); }) {}

  // Hanging up cancels a request that stands alone. In the older revisions it goes on.
  ~Exchange() override {
    Close();
    if (stateless_) session_.CancelCall(id_);
    answered_.WaitForNotification();
    live_.Remove(session_);
  }

  void Begin(const Json& message, const std::string& client) {
    id_ = Member(message, "id");
    subscribes_ = stateless_ && Member(message, "method") == "subscriptions/listen";
    if (!stateless_) live_.Add(session_, client);
    session_.Receive(message, [this](const std::optional<Json>& reply) {
      whole_ = reply ? AsJson(HttpStatusOf(*reply, stateless_), *reply) : http::Response{202};
      if (reply) Put(whole_.body);
      if (reply || !subscribes_) Close();
      answered_.Notify();
    });
  }

  // Nothing if the answer has to be streamed.
  std::optional<http::Response> AwaitWhole(absl::Duration patience) {
    if (!answered_.WaitForNotificationWithTimeout(patience)) return std::nullopt;
    return subscribes_ && whole_.body.empty() ? std::nullopt : std::optional(whole_);
  }

 private:
  const bool stateless_;
  LiveSessions& live_;
  Json id_;
  bool subscribes_ = false;
  absl::Notification answered_;
  http::Response whole_;
  // Last, because its threads use the rest until it is destroyed.
  Session session_;
};

class HttpInterpreter : public http::Interpreter {
 public:
  std::string ToJson(const rpc::Message& message) const override {
    return Dump(mcp::ToJson(message));
  }

  absl::Status FromJson(const std::string& json, rpc::Message& message) const override {
    return FromJsonText(json, message);
  }

  http::Response AnswerMcp(const http::Request& request, const std::string& credential,
                           http::Caller caller) override {
    const absl::StatusOr<Json> parsed = ParseJson(request.body);
    if (!parsed.ok()) {
      return AsJson(400, ErrorReply(nullptr, kParseError, MessageOf(parsed.status())));
    }
    const Json& message = *parsed;
    const Json& id = Member(message, "id");
    absl::StatusOr<ServerOptions> options = OptionsOf(request);
    if (!options.ok()) {
      return AsJson(400, ErrorReply(id, kInvalidRequest, MessageOf(options.status())));
    }
    const std::string revision = request.Header("mcp-protocol-version");
    const bool stateless = IsStateless(message) || revision == kStatelessRevision;
    if (const Json refusal = Check(request, message, stateless); !refusal.is_null()) {
      return AsJson(400, refusal);
    }

    // A session's id only tells apart the hosts that share a credential, whose ids may clash.
    const std::string client = credential + " " + request.Header("mcp-session-id");
    const Json& method = Member(message, "method");
    if (method == "notifications/cancelled") {
      live_.Cancel(client, Member(Member(message, "params"), "requestId"));
    }
    const auto exchange = std::make_shared<Exchange>(OnlyThisProject(std::move(caller)),
                                                     *std::move(options), stateless, live_);
    exchange->Begin(message, client);
    const bool takes_events = absl::StrContains(request.Header("accept"), http::kEventsType);
    std::optional<http::Response> whole =
        exchange->AwaitWhole(takes_events ? kPatienceForJson : absl::InfiniteDuration());
    if (!whole) return {.headers = {{"X-Accel-Buffering", "no"}}, .events = exchange};
    if (method == "initialize" && whole->status == 200) {
      whole->headers["Mcp-Session-Id"] = RandomId();
    }
    return *std::move(whole);
  }

 private:
  // The reply to a message that is not to be handled, else null.
  static Json Check(const http::Request& request, const Json& message, bool stateless) {
    if (stateless && message.is_array()) {
      return ErrorReply(nullptr, kInvalidRequest, "this revision of MCP has no batches");
    }
    if (stateless) return message.contains("id") ? CheckHeaders(request, message) : Json();
    const std::string revision = request.Header("mcp-protocol-version");
    if (revision.empty() || IsHandshakeRevision(revision)) return nullptr;
    return UnsupportedVersionReply(Member(message, "id"), revision);
  }

  LiveSessions live_;
};

}  // namespace

std::shared_ptr<http::Interpreter> NewHttpInterpreter() {
  return std::make_shared<HttpInterpreter>();
}

}  // namespace platy::mcp
