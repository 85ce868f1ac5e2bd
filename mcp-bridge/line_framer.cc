#include "mcp-bridge/line_framer.h"

#include "absl/strings/ascii.h"

namespace platy::mcp {

void LineFramer::Add(absl::string_view bytes) {
  while (!bytes.empty()) {
    const absl::string_view piece = bytes.substr(0, bytes.find('\n'));
    if (!too_long_ && line_.size() + piece.size() > longest_) {
      too_long_ = true;
      line_.clear();
      on_too_long_();
    }
    if (!too_long_) line_.append(piece.data(), piece.size());
    if (piece.size() == bytes.size()) return;
    EndLine();
    bytes.remove_prefix(piece.size() + 1);
  }
}

void LineFramer::EndLine() {
  if (!absl::StripAsciiWhitespace(line_).empty()) on_line_(line_);
  line_.clear();
  too_long_ = false;
}

}  // namespace platy::mcp
