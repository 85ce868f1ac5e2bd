#include "common/base/layout.h"

#include <sys/stat.h>

#include "common/base/files.h"
#include "common/base/status.h"

namespace platy {

bool Layout::IsProject() const {
  return Exists(config()) || IsDir(root + "/backlog/items") || Exists(store());
}

absl::Status Layout::CreateStateDir() const {
  RETURN_IF_ERROR(MakeDirs(state_dir()));
  if (chmod(state_dir().c_str(), 0700) != 0) return FileError("protect", state_dir());
  const std::string ignore = state_dir() + "/.gitignore";
  if (ReadFile(ignore).value_or("") == "*\n") return absl::OkStatus();
  return WriteFile(ignore, "*\n");
}

}  // namespace platy
