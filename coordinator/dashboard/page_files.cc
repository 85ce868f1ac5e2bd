#include "coordinator/dashboard/page_files.h"

#include "absl/strings/match.h"
#include "embedded/dashboard_files.h"

namespace platy::dashboard {

std::optional<http::Response> PageFile(const std::string& path) {
  if (path == "/") {
    return http::Response{200, DashboardFiles().at("index.html"), "text/html; charset=utf-8"};
  }
  constexpr std::pair<const char*, const char*> kTypes[] = {
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
  };
  for (const auto& [suffix, type] : kTypes) {
    if (!absl::EndsWith(path, suffix)) continue;
    const auto file = DashboardFiles().find(path.substr(1));
    if (file != DashboardFiles().end()) return http::Response{200, file->second, type};
  }
  return std::nullopt;
}

}  // namespace platy::dashboard
