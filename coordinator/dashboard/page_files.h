// The files of page/, which are inside the binary.
#ifndef PLATY_COORDINATOR_DASHBOARD_PAGE_FILES_H_
#define PLATY_COORDINATOR_DASHBOARD_PAGE_FILES_H_

#include <optional>
#include <string>

#include "common/rpc/http.h"

namespace platy::dashboard {

// "/" is the page itself.
std::optional<http::Response> PageFile(const std::string& path);

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_PAGE_FILES_H_
