// Picks the entries of a source that become items, and links them.
#ifndef PLATY_COORDINATOR_IMPORTS_OPEN_WORK_H_
#define PLATY_COORDINATOR_IMPORTS_OPEN_WORK_H_

#include <string>
#include <vector>

#include "coordinator/imports/entry.h"
#include "platy/v1/backlog.pb.h"

namespace platy::imports {

struct LeftOut {
  const Entry* entry;
  // A word or two, by which they are counted.
  std::string kind;
  std::string reason;
};

struct OpenWork {
  // For WriteImported; and for each, its entry.
  std::vector<v1::NewItem> records;
  std::vector<const Entry*> entries;
  std::vector<LeftOut> left_out;
  std::vector<std::string> warnings;
};

v1::ExternalRef RefOf(const SourceFile& file, const Source& source, const std::string& key);

// The result points into `source`.
OpenWork OpenWorkOf(const SourceFile& file, const Source& source);

}  // namespace platy::imports

#endif  // PLATY_COORDINATOR_IMPORTS_OPEN_WORK_H_
