// A throwaway PostgreSQL server, on a socket in a project's scratch folder.
#ifndef PLATY_TESTS_SUPPORT_POSTGRES_SERVER_H_
#define PLATY_TESTS_SUPPORT_POSTGRES_SERVER_H_

#include <string>

#include "tests/support/test_project.h"

namespace platy {

// It ends with the project's other processes.
class PostgresServer {
 public:
  explicit PostgresServer(const TestProject& project);
  ~PostgresServer();

  std::string url() const;
  // As after a crash.
  void Restart() const;
  std::string Sql(const std::string& statements) const;
  // Runs a script with PostgreSQL's programs on its path, aimed at this server.
  std::string Sh(const std::string& script) const;

 private:
  const TestProject& project_;
  const std::string dir_;
};

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_POSTGRES_SERVER_H_
