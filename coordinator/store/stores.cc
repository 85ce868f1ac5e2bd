#include "coordinator/store/stores.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/postgres_store.h"
#include "coordinator/store/sqlite_store.h"

namespace platy {
namespace {

constexpr size_t kBytesPerCommit = 8 << 20;
constexpr int kEventsPerCommit = 5000;

absl::StatusOr<std::unique_ptr<Store>> OpenSource(const std::string& address) {
  if (IsShared(address)) return OpenPostgresSnapshot(address);
  ASSIGN_OR_RETURN(const std::string path, SqlitePathOf(address));
  return OpenSqliteSnapshot(path);
}

absl::StatusOr<std::unique_ptr<Store>> OpenDestination(const std::string& address) {
  if (IsShared(address)) return OpenPostgresStore(address);
  ASSIGN_OR_RETURN(const std::string path, SqlitePathOf(address));
  return OpenSqliteStore(path);
}

absl::Status RefuseUnlessEmpty(Store& store, const std::string& address) {
  const auto refuse = [&] {
    return absl::FailedPreconditionError(absl::StrCat(
        WithoutPassword(address), " holds state already, which a copy never overwrites"));
  };
  RETURN_IF_ERROR(store.Scan(std::nullopt, [&](const Row&) { return refuse(); }));
  ASSIGN_OR_RETURN(const std::vector<v1::Event> events, store.Events(0, "", 1));
  return events.empty() ? absl::OkStatus() : refuse();
}

absl::Status CopyAll(Store& source, Store& destination, Copied& copied) {
  Batch batch;
  size_t bytes = 0;
  RETURN_IF_ERROR(source.Scan(std::nullopt, [&](const Row& row) {
    batch.rows.push_back(row);
    ++copied.rows;
    bytes += row.key.size() + row.value.size();
    if (bytes < kBytesPerCommit) return absl::OkStatus();
    bytes = 0;
    return destination.Commit(std::exchange(batch, {}));
  }));
  for (int64_t after = 0; true; batch = {}) {
    ASSIGN_OR_RETURN(batch.events, source.Events(after, "", kEventsPerCommit));
    RETURN_IF_ERROR(destination.Commit(batch));
    if (batch.events.empty()) return absl::OkStatus();
    copied.events += std::ssize(batch.events);
    after = batch.events.back().sequence();
  }
}

}  // namespace

bool IsShared(const std::string& address) {
  return absl::StartsWith(address, "postgresql://") || absl::StartsWith(address, "postgres://");
}

absl::StatusOr<std::string> SqlitePathOf(const std::string& address) {
  absl::string_view path = address;
  if (absl::ConsumePrefix(&path, "sqlite:")) absl::ConsumePrefix(&path, "//");
  if (path.empty() || absl::StrContains(path, "://") || absl::StrContains(path, "password=")) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", WithoutPassword(address),
                     "\" is no store: one is postgresql://USER@HOST/DATABASE, or an SQLite file"));
  }
  ASSIGN_OR_RETURN(const std::string folder, RealPath(DirName(path)));
  return absl::StrCat(folder, "/", BaseName(path));
}

std::string WithoutPassword(const std::string& address) {
  std::string shown = address;
  RE2::GlobalReplace(&shown, "password=[^&]*", "password=***");
  RE2::Replace(&shown, "(://[^:/@]*):.*@", "\\1:***@");
  return OneLine(shown);
}

absl::Status NoteStore(const Layout& layout, const std::string& address) {
  return address == layout.store()
             ? RemoveTree(layout.store_marker())
             : ReplaceFile(layout.store_marker(), WithoutPassword(address), Sync::kYes);
}

absl::Status RefuseIfServedFromElsewhere(const Layout& layout) {
  const absl::StatusOr<std::string> address = ReadFile(layout.store_marker());
  if (!address.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "this project's state is in ", *address,
      "; start its coordinator with `platy coordinator --store` and that address, or remove "
      ".platy/other-store to go back to .platy/platy.db"));
}

absl::StatusOr<Copied> CopyStore(const std::string& from, const std::string& to) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> source, OpenSource(from));
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> destination, OpenDestination(to));
  RETURN_IF_ERROR(RefuseUnlessEmpty(*destination, to));
  Copied copied;
  RETURN_IF_ERROR(InContext(absl::StrCat("the copy in ", WithoutPassword(to), " is incomplete"),
                            CopyAll(*source, *destination, copied)));
  return copied;
}

}  // namespace platy
