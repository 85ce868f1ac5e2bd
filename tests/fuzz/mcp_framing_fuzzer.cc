// An MCP server's stdin, from the bytes to the replies. The first byte of an input is the size of
// each read.
// Words: mcp-bridge/*.cc
#include <vector>

#include "absl/strings/match.h"
#include "mcp-bridge/line_framer.h"
#include "mcp-bridge/session.h"
#include "tests/fuzz/fuzzer.h"

namespace platy::mcp {
namespace {

constexpr size_t kLongestLine = 600;

// A line that is too long is an empty entry.
std::vector<std::string> Frame(absl::string_view bytes, size_t read_size) {
  std::vector<std::string> lines;
  LineFramer framer(
      kLongestLine, [&](absl::string_view line) { lines.emplace_back(line); },
      [&] { lines.emplace_back(); });
  for (size_t start = 0; start < bytes.size(); start += read_size) {
    framer.Add(bytes.substr(start, read_size));
  }
  framer.EndLine();
  return lines;
}

void RequireJsonRpc(const Json& message) {
  Require(Member(message, "jsonrpc") == "2.0");
  Require(message.count("result") + message.count("error") + message.count("method") == 1);
  Require(message.contains("id") != message.contains("method"));
}

void Check(const std::string& sent) {
  const Json message = Json::parse(sent, nullptr, /*allow_exceptions=*/false);
  Require(!absl::StrContains(sent, '\n'));
  if (!message.is_array()) return RequireJsonRpc(message);
  for (const Json& part : message) RequireJsonRpc(part);
}

absl::Status AnswerEmptily(const std::string&, rpc::Message&, rpc::Message&, rpc::Cancellation&) {
  return absl::OkStatus();
}

void Serve(absl::string_view bytes, size_t read_size) {
  const std::vector<std::string> lines = Frame(bytes, read_size);
  Require(lines == Frame(bytes, bytes.size()));
  Session session(AnswerEmptily, {.toolsets = {"planner"}}, Check);
  for (const std::string& line : lines) {
    line.empty() ? session.Refuse("too long") : session.Receive(line);
  }
}

}  // namespace
}  // namespace platy::mcp

void platy::Fuzz(absl::string_view input) {
  if (!input.empty()) mcp::Serve(input.substr(1), 1 + static_cast<unsigned char>(input[0]));
}
