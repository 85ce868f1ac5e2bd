// MCP's framing on stdio: one message a line.
#ifndef PLATY_MCP_BRIDGE_LINE_FRAMER_H_
#define PLATY_MCP_BRIDGE_LINE_FRAMER_H_

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace platy::mcp {

// Blank lines are passed over. Of a line that is too long, `on_too_long` hears once, and no more
// than `longest` bytes are ever held.
class LineFramer {
 public:
  LineFramer(size_t longest, std::function<void(absl::string_view)> on_line,
             std::function<void()> on_too_long)
      : longest_(longest), on_line_(std::move(on_line)), on_too_long_(std::move(on_too_long)) {}

  void Add(absl::string_view bytes);
  // At the end of the input, where the last line may lack its line end.
  void EndLine();

 private:
  const size_t longest_;
  const std::function<void(absl::string_view)> on_line_;
  const std::function<void()> on_too_long_;
  std::string line_;
  bool too_long_ = false;
};

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_LINE_FRAMER_H_
