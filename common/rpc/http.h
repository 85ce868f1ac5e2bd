// What the coordinator's HTTP server and the MCP bridge say to each other.
#ifndef PLATY_COMMON_RPC_HTTP_H_
#define PLATY_COMMON_RPC_HTTP_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "common/rpc/client.h"

namespace platy::http {

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kEventsType[] = "text/event-stream";
inline constexpr char kTextType[] = "text/plain; charset=utf-8";

struct Request {
  // Both are "" if there is none. Headers are named in lower case.
  std::string Header(const std::string& name) const;
  std::string Query(const std::string& name) const;

  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;
  std::string body;
};

// Server-sent events on their way to a client. A subclass holds what makes them, and is destroyed
// when the last is sent or the client has gone. Thread-safe.
class EventStream {
 public:
  virtual ~EventStream() = default;

  // `line` has no line break. Waits while the client is far behind. False once closed.
  bool Put(absl::string_view line, const char* type = "message");
  void Close();

  // The bytes to send: "" if none came in time, and nothing after the last.
  std::optional<std::string> Take(absl::Duration patience);

 private:
  absl::Mutex mutex_;
  std::string unsent_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

struct Response {
  int status = 200;
  std::string body;
  std::string type = kTextType;
  std::map<std::string, std::string> headers;
  // If set, it is sent instead of the body.
  std::shared_ptr<EventStream> events;
};

// Makes an RPC as the holder of a request's token.
using Caller = std::function<absl::Status(rpc::Message& request, rpc::Message& response,
                                          rpc::Cancellation& cancellation)>;

// Speaks JSON and MCP for the coordinator. Thread-safe.
class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // On one line.
  virtual std::string ToJson(const rpc::Message& message) const = 0;
  virtual absl::Status FromJson(const std::string& json, rpc::Message& message) const = 0;

  // Answers a POST by the holder of the credential. Its events must not outlive the interpreter.
  virtual Response AnswerMcp(const Request& request, const std::string& credential,
                             Caller caller) = 0;
};

}  // namespace platy::http

#endif  // PLATY_COMMON_RPC_HTTP_H_
