#include "mcp-bridge/bootstrap/settings_file.h"

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::mcp {
namespace {

constexpr size_t kMaxSettingsBytes = 64 << 20;

}  // namespace

absl::StatusOr<FileChange> Unchanged(const std::string& path) {
  if (!Exists(path)) return FileChange{path};
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxSettingsBytes));
  return FileChange{path, text, text};
}

absl::StatusOr<SettingsFile> SettingsFile::Load(const std::string& path, const Syntax& syntax) {
  ASSIGN_OR_RETURN(FileChange change, Unchanged(path));
  absl::StatusOr<Json> value = syntax.parse(change.after);
  RETURN_IF_ERROR(InContext(CleanUtf8(path), value.status()));
  return SettingsFile(std::move(change), syntax, *std::move(value));
}

const Json& SettingsFile::Get(const KeyPath& path) const {
  const Json* value = &value_;
  for (const std::string& key : path) {
    size_t index = 0;
    const bool listed = value->is_array() && absl::SimpleAtoi(key, &index) && index < value->size();
    value = listed ? &(*value)[index] : &Member(*value, key);
  }
  return *value;
}

absl::Status SettingsFile::Set(const KeyPath& path, const Json& value) {
  if (Get(path) == value) return absl::OkStatus();
  for (KeyPath above; above.size() + 1 < path.size();) {
    const bool present = Get(above).contains(path[above.size()]);
    above.push_back(path[above.size()]);
    const Json& holder = Get(above);
    size_t index = 0;
    const bool fits = holder.is_array() ? absl::SimpleAtoi(path[above.size()], &index)
                                        : holder.is_object() || !present;
    if (!fits) return Misshapen(above, "a table of settings");
  }
  absl::StatusOr<std::string> text = syntax_->set(change_.after, path, value);
  RETURN_IF_ERROR(InContext(CleanUtf8(change_.path), text.status()));
  ASSIGN_OR_RETURN(value_, syntax_->parse(*text));
  change_.after = *std::move(text);
  return absl::OkStatus();
}

absl::Status SettingsFile::SetIfAbsent(const KeyPath& path, const Json& value) {
  return Get(path).is_null() ? Set(path, value) : absl::OkStatus();
}

absl::Status SettingsFile::Include(const KeyPath& path, const Json& element) {
  const Json& list = Get(path);
  if (list.is_null()) return Set(path, Json::array({element}));
  if (!list.is_array()) return Misshapen(path, "a list");
  if (absl::c_linear_search(list, element)) return absl::OkStatus();
  KeyPath end = path;
  end.push_back(absl::StrCat(list.size()));
  return Set(end, element);
}

absl::Status SettingsFile::Misshapen(const KeyPath& path, const char* wanted) const {
  return absl::InvalidArgumentError(absl::StrCat(CleanUtf8(change_.path), ": ",
                                                 absl::StrJoin(path, "."), " must be ", wanted,
                                                 ", not ", OneLine(Dump(Get(path)), 60)));
}

}  // namespace platy::mcp
