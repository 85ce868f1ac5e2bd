#include "coordinator/forge/api.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace platy::forge {
namespace {

constexpr int kMostRedirects = 5;
constexpr size_t kMostCachedBytes = 64 << 20;
// A shorter one could be any word, and taking it out would damage replies.
constexpr size_t kShortestToken = 8;
constexpr absl::Duration kFirstBackOff = absl::Minutes(1);
constexpr absl::Duration kLongestLimit = absl::Hours(1);

std::string ComplaintIn(const std::string& body) {
  const JsonValue json = JsonValue::Parse(body);
  std::string text =
      Or(json["message"].text(), Or(json["error"].text(), json["details"]["message"].text()));
  for (const char* list : {"message", "errors"}) {
    for (const JsonValue& entry : json[list].elements())
      absl::StrAppend(&text, " ", Or(entry.text(), entry["message"].text()));
  }
  return OneLine(text, 300);
}

// Only the query is taken, so that no reply can send the token to another address.
std::string NextQuery(const http::Reply& reply) {
  static const LazyRE2 kNext = {R"re(<[^>?]*\?([!-=?-~]*)>;\s*rel="next")re"};
  std::string query;
  RE2::PartialMatch(reply.Header("link"), *kNext, &query);
  return query;
}

// When the forge wants to be asked again, if it says.
std::optional<absl::Time> ResetOf(const http::Reply& reply) {
  int32_t seconds = 0;
  if (absl::SimpleAtoi(reply.Header("retry-after"), &seconds))
    return absl::Now() + absl::Seconds(seconds);
  for (const std::string prefix : {"x-ratelimit-", "ratelimit-"}) {
    int64_t reset = 0;
    if (reply.Header(prefix + "remaining") == "0" &&
        absl::SimpleAtoi(reply.Header(prefix + "reset"), &reset)) {
      return absl::FromUnixSeconds(reset) + absl::Seconds(1);
    }
  }
  return std::nullopt;
}

absl::Status Limited(const http::Url& root, absl::Time until) {
  return absl::UnavailableError(
      absl::StrCat(root.origin(), " limits the rate of requests until ",
                   absl::FormatTime("%H:%M:%S UTC", until, absl::UTCTimeZone())));
}

}  // namespace

std::string Escaped(absl::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      escaped += c;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

absl::Status Nonsense(absl::string_view wanted) {
  return absl::UnavailableError(absl::StrCat("the forge's answer is not ", wanted,
                                             "; if that lasts, check forge.kind and forge.url"));
}

Api::Api(const Connection& connection, const std::string& root,
         std::map<std::string, std::string> headers, absl::Duration write_spacing)
    : root_(http::Url::Parse(root).value_or(http::Url())),
      token_(connection.token),
      headers_(std::move(headers)),
      write_spacing_(write_spacing),
      hang_up_(connection.hang_up),
      client_(connection.env, connection.hang_up, connection.limits) {}

absl::StatusOr<JsonValue> Api::Get(const std::string& path) {
  ASSIGN_OR_RETURN(const http::Reply reply, Read(path, /*is_text=*/false));
  const std::optional<JsonValue> json = JsonValue::ParseObject(reply.body);
  if (!json) return Nonsense("a JSON object");
  return *json;
}

absl::StatusOr<std::string> Api::GetText(const std::string& path) {
  ASSIGN_OR_RETURN(http::Reply reply, Read(path, /*is_text=*/true));
  return std::move(reply.body);
}

absl::StatusOr<std::vector<JsonValue>> Api::List(const std::string& path, const std::string& key,
                                                 int pages) {
  std::vector<JsonValue> entries;
  std::string next = path;
  for (int page = 1; page <= kMostPages; ++page) {
    ASSIGN_OR_RETURN(const http::Reply reply, Read(next, /*is_text=*/false));
    const JsonValue json = JsonValue::Parse(reply.body);
    const JsonValue list = key.empty() ? json : json[key];
    // Gitea writes an empty list as null.
    const bool is_null = key.empty() ? absl::StripAsciiWhitespace(reply.body) == "null"
                                     : json.has(key) && !list.exists();
    if (!list.is_list() && !is_null) return Nonsense("a list");
    const std::vector<JsonValue> found = list.elements();
    entries.insert(entries.end(), found.begin(), found.end());
    int number = 0;
    if (found.empty() || page == pages) return entries;
    if (const std::string query = NextQuery(reply); !query.empty()) {
      next = absl::StrCat(path.substr(0, path.find('?')), "?", query);
    } else if (absl::SimpleAtoi(reply.Header("x-next-page"), &number)) {
      next = absl::StrCat(path, "&page=", number);
    } else if (absl::SimpleAtoi(reply.Header("x-total-count"), &number) &&
               number > std::ssize(entries)) {
      next = absl::StrCat(path, "&page=", page + 1);
    } else {
      return entries;
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the forge's list ", path, " has more than ", kMostPages, " pages"));
}

absl::StatusOr<JsonValue> Api::Write(const char* method, const std::string& path,
                                     const Body& body) {
  const absl::Duration pause = last_write_ + write_spacing_ - absl::Now();
  if (pause > absl::ZeroDuration()) hang_up_.WaitFor(pause);
  const http::Outgoing outgoing = {
      method, UrlOf(path), {}, body.dump(-1, ' ', false, Body::error_handler_t::replace)};
  const absl::StatusOr<http::Reply> reply = Send(outgoing);
  last_write_ = absl::Now();
  RETURN_IF_ERROR(reply.status());
  RETURN_IF_ERROR(Judge(outgoing, *reply));
  return JsonValue::Parse(reply->body);
}

absl::StatusOr<http::Reply> Api::Read(const std::string& path, bool is_text) {
  http::Outgoing outgoing = {.method = "GET", .url = UrlOf(path), .keep_end = is_text};
  const auto cached = cache_.find(path);
  if (cached != cache_.end()) outgoing.headers["If-None-Match"] = cached->second.Header("etag");
  ASSIGN_OR_RETURN(http::Reply reply, Send(outgoing));
  if (reply.status == 304 && cached != cache_.end()) return cached->second;
  for (int hops = 0; hops < kMostRedirects && reply.status / 100 == 3; ++hops) {
    const std::string location = reply.Header("location");
    const std::optional<http::Url> url = http::Url::Parse(
        absl::StartsWith(location, "/") ? outgoing.url.origin() + location : location);
    // Only logs are kept on other servers.
    if (!url || (root_.is_secure && !url->is_secure) ||
        (url->origin() != root_.origin() && !is_text)) {
      break;
    }
    outgoing = {.method = "GET", .url = *url, .keep_end = is_text};
    ASSIGN_OR_RETURN(reply, Send(outgoing));
  }
  RETURN_IF_ERROR(Judge(outgoing, reply));
  if (!is_text && !reply.Header("etag").empty()) {
    if (cached != cache_.end()) cached_bytes_ -= cached->second.body.size();
    if (cached_bytes_ > kMostCachedBytes) {
      cache_.clear();
      cached_bytes_ = 0;
    }
    cached_bytes_ += reply.body.size();
    cache_[path] = reply;
  }
  return reply;
}

absl::StatusOr<http::Reply> Api::Send(http::Outgoing outgoing) {
  if (absl::Now() < limited_until_) return Limited(root_, limited_until_);
  outgoing.headers["User-Agent"] = absl::StrCat("platy/", kVersion);
  if (outgoing.url.origin() == root_.origin())
    outgoing.headers.insert(headers_.begin(), headers_.end());
  ASSIGN_OR_RETURN(http::Reply reply, client_.Send(outgoing));
  if (token_.size() >= kShortestToken) absl::StrReplaceAll({{token_, "[token]"}}, &reply.body);
  if (outgoing.url.origin() != root_.origin()) return reply;

  std::optional<absl::Time> reset = ResetOf(reply);
  const bool is_limited =
      reply.status == 429 ||
      (reply.status == 403 &&
       (reset || absl::StrContains(absl::AsciiStrToLower(reply.body), "rate limit")));
  back_off_ = is_limited ? std::max(back_off_ * 2, kFirstBackOff) : absl::ZeroDuration();
  if (is_limited && !reset) reset = absl::Now() + back_off_;
  if (reset) limited_until_ = std::min(*reset, absl::Now() + kLongestLimit);
  if (is_limited) return Limited(root_, limited_until_);
  return reply;
}

absl::Status Api::Judge(const http::Outgoing& outgoing, const http::Reply& reply) {
  if (reply.status / 100 == 2) return absl::OkStatus();
  const std::string complaint = ComplaintIn(reply.body);
  const std::string text =
      absl::StrCat(outgoing.url.origin(), " answered ", outgoing.method, " ",
                   OneLine(outgoing.url.path.substr(0, outgoing.url.path.find('?')), 200), " with ",
                   reply.status, complaint.empty() ? "" : ": ", complaint);
  if (reply.status / 100 == 3) {
    return absl::FailedPreconditionError(
        text + "; if the repository has moved, correct the remote and the `forge` section");
  }
  if (reply.status == 401) return absl::UnauthenticatedError(text + "; the token is not valid");
  if (reply.status == 403) return absl::PermissionDeniedError(text);
  if (reply.status == 404 || reply.status == 410) return absl::NotFoundError(text);
  if (reply.status / 100 == 4 && reply.status != 408) return absl::FailedPreconditionError(text);
  return absl::UnavailableError(text);
}

http::Url Api::UrlOf(const std::string& path) const {
  http::Url url = root_;
  url.path += path;
  return url;
}

}  // namespace platy::forge
