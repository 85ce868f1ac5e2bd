#ifndef PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_FILE_H_
#define PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "mcp-bridge/bootstrap/bootstrap.h"
#include "mcp-bridge/bootstrap/settings_text.h"

namespace platy::mcp {

// A host's settings file, changed in memory. Errors name the file.
class SettingsFile {
 public:
  // A file that is missing is empty.
  static absl::StatusOr<SettingsFile> Load(const std::string& path, const Syntax& syntax);

  // Null if there is no such value. Valid until the next change.
  const Json& Get(const KeyPath& path) const;
  // Changes nothing if that is the value already.
  absl::Status Set(const KeyPath& path, const Json& value);
  absl::Status SetIfAbsent(const KeyPath& path, const Json& value);
  // Appends to a JSON list, unless it has the element.
  absl::Status Include(const KeyPath& path, const Json& element);

  const FileChange& change() const { return change_; }

 private:
  SettingsFile(FileChange change, const Syntax& syntax, Json value)
      : change_(std::move(change)), syntax_(&syntax), value_(std::move(value)) {}

  absl::Status Misshapen(const KeyPath& path, const char* wanted) const;

  FileChange change_;
  const Syntax* syntax_;
  Json value_;
};

// What is at `path` now, and that it is to stay so.
absl::StatusOr<FileChange> Unchanged(const std::string& path);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BOOTSTRAP_SETTINGS_FILE_H_
