#include "coordinator/store/postgres_session.h"

#include <dlfcn.h>
#include <libpq-fe.h>
#include <re2/re2.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/store/stores.h"

namespace platy::postgres {
namespace {

constexpr int kBinary = 1;

void* Library() {
  static void* const kLibrary = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  return kLibrary;
}

// The function of that name in the library.
#define PQ(name)                                                                                \
  ([] {                                                                                         \
    static const auto kFunction = reinterpret_cast<decltype(&(name))>(dlsym(Library(), #name)); \
    return kFunction;                                                                           \
  }())

void AppendBigEndian(uint64_t number, int bytes, std::string& out) {
  for (int i = bytes - 1; i >= 0; --i) out.push_back(static_cast<char>(number >> (8 * i)));
}

// Takes the result.
absl::StatusOr<Table> Read(PGconn* connection, const std::string& name, PGresult* result) {
  const absl::Cleanup clear = [&] { PQ(PQclear)(result); };
  const ExecStatusType status = PQ(PQresultStatus)(result);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
    Table table(PQ(PQntuples)(result));
    for (int row = 0; row < std::ssize(table); ++row) {
      for (int column = 0; column < PQ(PQnfields)(result); ++column) {
        table[row].emplace_back(PQ(PQgetvalue)(result, row, column),
                                PQ(PQgetlength)(result, row, column));
      }
    }
    return table;
  }
  const char* state = PQ(PQresultErrorField)(result, PG_DIAG_SQLSTATE);
  const char* primary = PQ(PQresultErrorField)(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = absl::StrCat(
      name, ": ", OneLine(primary != nullptr ? primary : PQ(PQerrorMessage)(connection)));
  // Class 57: the server is shutting down, or has ended the session.
  if (PQ(PQstatus)(connection) != CONNECTION_OK || state == nullptr ||
      absl::StartsWith(state, "57")) {
    return absl::UnavailableError(message);
  }
  return absl::StartsWith(state, "XX") ? absl::DataLossError(message)
                                       : absl::InternalError(message);
}

}  // namespace

std::string Number(int64_t number) {
  std::string bytes;
  AppendBigEndian(number, sizeof number, bytes);
  return bytes;
}

int64_t NumberFrom(const std::string& bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(number);
}

std::string Array(Element type, const std::vector<std::string>& values) {
  std::string bytes;
  // Dimensions, flags, element type, length and first index.
  for (const size_t word :
       {size_t{1}, size_t{0}, static_cast<size_t>(type), values.size(), size_t{1}}) {
    AppendBigEndian(word, 4, bytes);
  }
  for (const std::string& value : values) {
    AppendBigEndian(value.size(), 4, bytes);
    bytes += value;
  }
  return bytes;
}

absl::StatusOr<std::unique_ptr<Session>> Session::Connect(const std::string& url) {
  if (Library() == nullptr) {
    return absl::FailedPreconditionError(
        "a PostgreSQL store needs libpq; install it (apt install libpq5)");
  }
  const std::string name = WithoutPassword(url);
  // libpq's own complaint would quote the address whole.
  // libpq would take a part of such a password for the host or the port, and quote it in its error.
  if (RE2::PartialMatch(url, "://[^:/@]*:[^@?]*[/@][^?]*@")) {
    return absl::InvalidArgumentError(name + " has a / or an @ in its password; write %2F and %40");
  }
  PQconninfoOption* parsed = PQ(PQconninfoParse)(url.c_str(), nullptr);
  if (parsed == nullptr) {
    return absl::InvalidArgumentError(
        name + " is no valid address; one is postgresql://USER@HOST:PORT/DATABASE");
  }
  PQ(PQconninfoFree)(parsed);

  // The address comes last, so that it can override the rest. A dead server is noticed in 5 s.
  const char* const keys[] = {"application_name",
                              "connect_timeout",
                              "keepalives_idle",
                              "keepalives_interval",
                              "tcp_user_timeout",
                              "dbname",
                              nullptr};
  const char* const values[] = {"platy", "3", "2", "1", "5000", url.c_str(), nullptr};
  std::unique_ptr<Session> session(
      new Session(PQ(PQconnectdbParams)(keys, values, /*expand_dbname=*/1), name));
  if (PQ(PQstatus)(session->connection_) != CONNECTION_OK) {
    return absl::UnavailableError(
        absl::StrCat(name, ": ", OneLine(PQ(PQerrorMessage)(session->connection_))));
  }
  PQ(PQsetNoticeProcessor)
  (
      session->connection_, [](void*, const char*) {}, nullptr);
  return session;
}

Session::~Session() { PQ(PQfinish)(connection_); }

absl::Status Session::Script(const std::string& sql) {
  return Read(connection_, name_, PQ(PQexec)(connection_, sql.c_str())).status();
}

absl::StatusOr<Table> Session::Query(const char* sql, const std::vector<std::string>& parameters) {
  auto statement = statements_.find(sql);
  if (statement == statements_.end()) {
    const std::string name = absl::StrCat("platy", statements_.size());
    RETURN_IF_ERROR(
        Read(connection_, name_, PQ(PQprepare)(connection_, name.c_str(), sql, 0, nullptr))
            .status());
    statement = statements_.emplace(sql, name).first;
  }
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const std::string& parameter : parameters) {
    values.push_back(parameter.data());
    lengths.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector<int> formats(parameters.size(), kBinary);
  return Read(connection_, name_,
              PQ(PQexecPrepared)(connection_, statement->second.c_str(),
                                 static_cast<int>(parameters.size()), values.data(), lengths.data(),
                                 formats.data(), kBinary));
}

}  // namespace platy::postgres
