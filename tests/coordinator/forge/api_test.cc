#include "coordinator/forge/api.h"

#include "tests/coordinator/forge/test_server.h"

namespace platy::forge {
namespace {

Api ApiOf(const TestServer& server, http::Client::Limits limits = {}) {
  return {server.connection(limits), server.origin(), {{"Authorization", TestServer::kToken}}};
}

TEST(ForgeApiTest, TheTokenGoesToNoOtherServerAndIntoNoMessage) {
  const TestServer other([](const http::Request& request) {
    return http::Response{200, "seen: " + request.Header("authorization")};
  });
  const TestServer forge([&](const http::Request& request) {
    if (request.path == "/list" && request.Query("page").empty()) {
      const std::string link = "<" + other.origin() + "/list?page=2>; rel=\"next\"";
      return http::Response{.body = "[1]", .headers = {{"Link", link}}};
    }
    if (request.path == "/list") return http::Response{200, "[2]"};
    if (request.path == "/echo")
      return http::Response{422, Body({{"message", request.Header("authorization")}}).dump()};
    return http::Response{.status = 302, .headers = {{"Location", other.origin() + "/log"}}};
  });
  Api api = ApiOf(forge);
  const std::vector<JsonValue> entries = Must(api.List("/list?size=1"));
  EXPECT_THAT(entries, ElementsAre(testing::Property(&JsonValue::count, 1),
                                   testing::Property(&JsonValue::count, 2)));
  EXPECT_FALSE(api.Get("/moved").ok());
  EXPECT_FALSE(api.Write("POST", "/moved", Body::object()).ok());
  EXPECT_EQ(other.requests(), 0);
  EXPECT_EQ(Must(api.GetText("/moved")), "seen: ");
  EXPECT_THAT(api.Get("/echo").status().ToString(), HasSubstr("422: [token]"));
}

TEST(ForgeApiTest, NothingIsSentDuringARateLimit) {
  const std::string reset = absl::StrCat(absl::ToUnixSeconds(absl::Now() + absl::Minutes(30)));
  for (const http::Response& limit : std::vector<http::Response>{
           {.status = 429},
           {.status = 403, .headers = {{"Retry-After", "600"}}},
           {.status = 403, .body = R"({"message": "a secondary rate limit"})"},
           {.status = 403,
           .headers = {{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", reset}}}}) {
    const TestServer forge([&](const http::Request&) { return limit; });
    Api api = ApiOf(forge);
    EXPECT_TRUE(absl::IsUnavailable(api.Get("/a").status()));
    EXPECT_THAT(api.Get("/b").status().ToString(), HasSubstr("limits the rate"));
    EXPECT_EQ(forge.requests(), 1);
  }
}

TEST(ForgeApiTest, RepliesAreBoundedInSizeDepthAndTime) {
  Latch release;
  const TestServer forge([&](const http::Request& request) {
    if (request.path == "/slow") release.WaitFor(absl::Minutes(1));
    return http::Response{200, request.path == "/deep" ? std::string(100'000, '[')
                                                       : std::string(3 << 20, ' ') + "{}"};
  });
  Api api = ApiOf(forge, {.bytes = 1 << 20});
  EXPECT_THAT(api.Get("/large").status().ToString(), HasSubstr("more than 1 MB"));
  EXPECT_THAT(Must(api.GetText("/large")), testing::EndsWith("{}"));
  EXPECT_TRUE(absl::IsUnavailable(api.Get("/deep").status()));
  EXPECT_THAT(ApiOf(forge, {.time = absl::Milliseconds(200)}).Get("/slow").status().ToString(),
              HasSubstr("did not answer within"));
  release.Raise();
}

}  // namespace
}  // namespace platy::forge
