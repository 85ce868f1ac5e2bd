// One connection to PostgreSQL. libpq is loaded on first use: it brings a dozen libraries, which
// every other process would pay for at each start.
#ifndef PLATY_COORDINATOR_STORE_POSTGRES_SESSION_H_
#define PLATY_COORDINATOR_STORE_POSTGRES_SESSION_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct pg_conn;

namespace platy::postgres {

// Values travel in binary. Every number is a bigint, and every other value a bytea.
std::string Number(int64_t number);
int64_t NumberFrom(const std::string& bytes);
enum class Element { kBytes = 17, kNumber = 20 };
std::string Array(Element type, const std::vector<std::string>& values);

using Table = std::vector<std::vector<std::string>>;

// Not thread-safe. UNAVAILABLE means that the connection is lost, for good. No error shows the
// password.
class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Connect(const std::string& url);
  ~Session();

  // The address, as it may be shown.
  const std::string& name() const { return name_; }

  // Several statements, without parameters.
  absl::Status Script(const std::string& sql);
  // `sql` must be a literal: its address is the key of the prepared statement.
  absl::StatusOr<Table> Query(const char* sql, const std::vector<std::string>& parameters = {});

 private:
  Session(pg_conn* connection, std::string name)
      : connection_(connection), name_(std::move(name)) {}

  pg_conn* const connection_;
  const std::string name_;
  std::map<const char*, std::string> statements_;
};

}  // namespace platy::postgres

#endif  // PLATY_COORDINATOR_STORE_POSTGRES_SESSION_H_
