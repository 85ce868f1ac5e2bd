#include "tests/support/postgres_server.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"

namespace platy {
namespace {

constexpr char kStart[] =
    R"(pg_ctl -w -l log -o "-c listen_addresses= -c dynamic_shared_memory_type=mmap -k $PWD" start)";
constexpr char kStop[] = "pg_ctl -w -m immediate stop";

}  // namespace

PostgresServer::PostgresServer(const TestProject& project)
    : project_(project), dir_(project.scratch() + "/postgres") {
  Must(MakeDirs(dir_));
  if (getuid() == 0) project_.Sh("chown postgres $SCRATCH/postgres");
  Sh(absl::StrCat("initdb -N -U platy -A trust --no-locale; ", kStart));
}

PostgresServer::~PostgresServer() {
  try {
    Sh(kStop);
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

std::string PostgresServer::url() const { return "postgresql://platy@/postgres?host=" + dir_; }

void PostgresServer::Restart() const { Sh(absl::StrCat(kStop, "; ", kStart)); }

std::string PostgresServer::Sql(const std::string& statements) const {
  Must(WriteFile(dir_ + "/statements.sql", statements));
  return Sh("psql -qAt -v ON_ERROR_STOP=1 -f statements.sql");
}

std::string PostgresServer::Sh(const std::string& script) const {
  Must(WriteFile(dir_ + "/script.sh", R"(
    PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):$PATH
    export PGDATA="$PWD/data" PGHOST="$PWD" PGDATABASE=postgres PGUSER=platy
    )" + script));
  // PostgreSQL refuses to run as root.
  return project_.Sh(
      absl::StrCat("cd $SCRATCH/postgres; ",
                   getuid() == 0 ? "setpriv --reuid postgres --regid postgres --clear-groups " : "",
                   "sh -e script.sh"));
}

}  // namespace platy
