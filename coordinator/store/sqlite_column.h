#ifndef PLATY_COORDINATOR_STORE_SQLITE_COLUMN_H_
#define PLATY_COORDINATOR_STORE_SQLITE_COLUMN_H_

#include <sqlite3.h>

#include <string>

namespace platy {

// Of a text or a blob.
inline std::string Bytes(sqlite3_stmt* row, int column) {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(row, column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(row, column));
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_STORE_SQLITE_COLUMN_H_
