#include "cli/joined.h"

#include <cstdlib>
#include <cstring>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/rpc/join.h"

namespace platy::cli {
namespace {

constexpr size_t kLongestJoinFile = 1 << 20;

struct Source {
  std::string text;
  std::string file;
};

Source& TheSource() {
  static auto* const kSource = new Source;
  return *kSource;
}

std::string TakeVariable(const char* name) {
  char* value = std::getenv(name);
  if (value == nullptr) return "";
  std::string copy = value;
  std::memset(value, 'x', copy.size());
  unsetenv(name);
  return copy;
}

}  // namespace

void TakeJoinFromEnvironment() {
  const std::string file = TakeVariable("PLATY_JOIN_FILE");
  TheSource().text = TakeVariable("PLATY_JOIN");
  if (TheSource().text.empty()) UseJoinFile(file);
}

void UseJoinFile(const std::string& path) {
  if (!path.empty()) TheSource() = {.file = RealPath(path).value_or(path)};
}

bool HasJoin() { return !TheSource().text.empty() || !TheSource().file.empty(); }

absl::StatusOr<v1::Join> GivenJoin() {
  const Source& source = TheSource();
  std::string text = source.text;
  if (!source.file.empty()) {
    ASSIGN_OR_RETURN(text, ReadFile(source.file, kLongestJoinFile));
  }
  absl::StatusOr<v1::Join> join = rpc::ParseJoin(text);
  RETURN_IF_ERROR(InContext(source.file.empty() ? "PLATY_JOIN" : source.file, join.status()));
  return join;
}

std::string JoinFile() { return TheSource().file; }

}  // namespace platy::cli
