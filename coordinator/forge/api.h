// What the forges' REST APIs have in common: JSON, pages, conditional requests and rate limits.
#ifndef PLATY_COORDINATOR_FORGE_API_H_
#define PLATY_COORDINATOR_FORGE_API_H_

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/base/json.h"
#include "coordinator/forge/forge.h"

namespace platy::forge {

// The body of a request.
using Body = nlohmann::json;

// For one part of a path or of a query.
std::string Escaped(absl::string_view text);

// The error for a reply that is not what was asked for.
absl::Status Nonsense(absl::string_view wanted);

// Paths are relative to `root`. The token goes only to its origin, and is taken out of replies.
// Errors are those of Forge. Not thread-safe.
class Api {
 public:
  // A longer list is an error.
  static constexpr int kMostPages = 200;

  Api(const Connection& connection, const std::string& root,
      std::map<std::string, std::string> headers, absl::Duration write_spacing = {});

  absl::StatusOr<JsonValue> Get(const std::string& path);
  // Only the end of a long text.
  absl::StatusOr<std::string> GetText(const std::string& path);
  // The entries of all pages, or of the first `pages`. A page is a list, or has one under `key`.
  absl::StatusOr<std::vector<JsonValue>> List(const std::string& path, const std::string& key = "",
                                              int pages = 0);
  // A reply without JSON gives null.
  absl::StatusOr<JsonValue> Write(const char* method, const std::string& path, const Body& body);

 private:
  absl::StatusOr<http::Reply> Read(const std::string& path, bool is_text);
  absl::StatusOr<http::Reply> Send(http::Outgoing outgoing);
  absl::Status Judge(const http::Outgoing& outgoing, const http::Reply& reply);
  http::Url UrlOf(const std::string& path) const;

  const http::Url root_;
  const std::string token_;
  const std::map<std::string, std::string> headers_;
  const absl::Duration write_spacing_;
  const Latch& hang_up_;
  http::Client client_;

  // The replies that had an ETag, by path.
  std::map<std::string, http::Reply> cache_;
  size_t cached_bytes_ = 0;
  absl::Time last_write_ = absl::InfinitePast();
  // No request is sent before this.
  absl::Time limited_until_ = absl::InfinitePast();
  absl::Duration back_off_;
};

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_API_H_
