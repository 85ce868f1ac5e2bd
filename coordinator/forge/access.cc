#include "coordinator/forge/access.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/process/bounded_command.h"
#include "coordinator/backlog/forge_config.h"

namespace platy::forge {
namespace {

constexpr absl::Duration kHelperPatience = absl::Seconds(20);
constexpr char kGithubUrl[] = "https://github.com";

struct Address {
  // Of the server's web pages, if the remote's are where they usually are.
  std::string origin;
  std::string host;
  std::string path;
};

Address AddressOf(const std::string& remote_url) {
  static const LazyRE2 kSsh = {R"((?:ssh|git)://(?:[^@/]*@)?([\w.-]+)(?::\d+)?/(.+))"};
  static const LazyRE2 kScp = {R"((?:[^@/:]*@)?([\w.-]+):/?([^/].*))"};
  Address address;
  if (const std::optional<http::Url> url = http::Url::Parse(remote_url)) {
    address = {url->origin(), url->host, url->path};
  } else if (RE2::FullMatch(remote_url, *kSsh, &address.host, &address.path) ||
             RE2::FullMatch(remote_url, *kScp, &address.host, &address.path)) {
    absl::AsciiStrToLower(&address.host);
    address.origin = "https://" + address.host;
  }
  address.path = std::string(
      absl::StripSuffix(absl::StripSuffix(absl::StripPrefix(address.path, "/"), "/"), ".git"));
  for (const std::string known : {"github.com", "gitlab.com"}) {
    for (const char* prefix : {"", "www.", "ssh.", "altssh."}) {
      if (address.host == prefix + known) address = {"https://" + known, known, address.path};
    }
  }
  return address;
}

std::vector<std::string> VariablesOf(const v1::ForgeSettings& settings) {
  if (settings.kind() == v1::FORGE_KIND_GITLAB) return {"GITLAB_TOKEN"};
  if (settings.kind() == v1::FORGE_KIND_GITEA) return {"GITEA_TOKEN"};
  if (settings.url() == kGithubUrl) return {"GH_TOKEN", "GITHUB_TOKEN"};
  return {"GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"};
}

// The command that prints the token of the forge's own CLI, if it has one.
std::vector<std::string> CliCommandOf(v1::ForgeKind kind, const std::string& host) {
  if (kind == v1::FORGE_KIND_GITHUB) return {"gh", "auth", "token", "--hostname", host};
  if (kind == v1::FORGE_KIND_GITLAB) return {"glab", "config", "get", "token", "--host", host};
  return {};
}

std::string AskCli(const std::vector<std::string>& argv, const std::string& root,
                   const Environment& env) {
  if (argv.empty()) return "";
  const absl::StatusOr<BoundedOutput> output =
      RunBounded({argv, root, env}, {.timeout = kHelperPatience, .max_bytes = 64 << 10});
  return output.ok() && !output->cut_short && output->exit_status == 0 ? output->out : "";
}

std::string AskGit(const v1::ForgeSettings& settings, const std::string& root,
                   const Environment& env) {
  const std::string answer =
      git::Git(root, env)
          .With("GIT_TERMINAL_PROMPT", "0")
          .With("GIT_ASKPASS", "")
          .With("GCM_INTERACTIVE", "never")
          .Within(kHelperPatience)
          .Run({"credential", "fill"}, {.input = absl::StrCat("url=", settings.url(), "/",
                                                              settings.repository(), ".git\n\n")})
          .value_or("");
  for (absl::string_view line : absl::StrSplit(answer, '\n')) {
    if (absl::ConsumePrefix(&line, "password=")) return std::string(line);
  }
  return "";
}

absl::StatusOr<Token> Checked(absl::string_view secret, std::string source) {
  secret = absl::StripAsciiWhitespace(secret);
  if (!std::all_of(secret.begin(), secret.end(), absl::ascii_isgraph)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the token from ", source, " has a space or another character that no token has"));
  }
  return Token{std::string(secret), std::move(source)};
}

}  // namespace

absl::StatusOr<v1::ForgeSettings> Complete(v1::ForgeSettings settings,
                                           const std::string& remote_url) {
  const Address remote = AddressOf(remote_url);
  if (settings.url().empty()) settings.set_url(remote.origin);
  const std::optional<http::Url> url = http::Url::Parse(settings.url());
  if (url && settings.kind() == v1::FORGE_KIND_UNSPECIFIED) {
    if (url->host == "github.com") settings.set_kind(v1::FORGE_KIND_GITHUB);
    if (url->host == "gitlab.com") settings.set_kind(v1::FORGE_KIND_GITLAB);
  }
  if (url && settings.repository().empty()) {
    // A forge may be served below a path of its host.
    const std::string path = "/" + remote.path;
    absl::string_view name = absl::StripPrefix(path, url->path + "/");
    absl::ConsumePrefix(&name, "/");
    if (IsRepositoryName(name)) settings.set_repository(std::string(name));
  }
  std::vector<std::string> missing;
  if (settings.kind() == v1::FORGE_KIND_UNSPECIFIED) missing.emplace_back("forge.kind");
  if (!url) missing.emplace_back("forge.url");
  if (settings.repository().empty()) missing.emplace_back("forge.repository");
  if (!missing.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the git remote does not tell which forge this is; set ", absl::StrJoin(missing, ", "),
        " in platy.yaml, as in `forge: {kind: gitea, url: https://git.example.com, repository: "
        "team/shop}`"));
  }
  if (settings.kind() != v1::FORGE_KIND_GITLAB &&
      std::count(settings.repository().begin(), settings.repository().end(), '/') != 1) {
    return absl::FailedPreconditionError(
        absl::StrCat("forge.repository must be OWNER/NAME on ", Spell(settings.kind()), ", not ",
                     settings.repository(), "; a path before that belongs in forge.url"));
  }
  return settings;
}

absl::StatusOr<v1::ForgeSettings> ForgeOf(const std::string& root, const Config& config) {
  const git::Git git(root);
  const std::string remote = Or(config.run.remote(), "origin");
  // `url.*.insteadOf` may turn a short name into the forge's address, or that into a mirror's.
  absl::StatusOr<v1::ForgeSettings> settings =
      Complete(config.forge,
               git.Run({"config", "--get", absl::StrCat("remote.", remote, ".url")}).value_or(""));
  if (settings.ok()) return settings;
  return Complete(config.forge, git.Run({"remote", "get-url", "--", remote}).value_or(""));
}

std::string GithubApiRoot(const std::string& url) {
  if (url == kGithubUrl || absl::EndsWith(url, ".ghe.com"))
    return absl::StrCat("https://api.", absl::StripPrefix(url, "https://"));
  return url + "/api/v3";
}

absl::StatusOr<Token> FindToken(const v1::ForgeSettings& settings, const std::string& root,
                                const Environment& env) {
  const std::vector<std::string> variables = VariablesOf(settings);
  for (const std::string& name : variables) {
    const auto found = env.find(name);
    if (found != env.end() && !Or(found->second, "").empty()) return Checked(found->second, name);
  }
  const std::string origin = http::Url::Parse(settings.url()).value_or(http::Url()).origin();
  const std::vector<std::string> cli =
      CliCommandOf(settings.kind(), origin.substr(origin.find("//") + 2));
  if (const std::string secret = Or(AskCli(cli, root, env), ""); !secret.empty())
    return Checked(secret, absl::StrCat("`", cli.front(), "`"));
  if (const std::string secret = AskGit(settings, root, env); !secret.empty())
    return Checked(secret, "git's credentials");
  return absl::FailedPreconditionError(absl::StrCat(
      "there is no token for ", settings.url(), "; set ", absl::StrJoin(variables, " or "),
      cli.empty() ? "" : absl::StrCat(", or sign in with `", cli.front(), " auth login`")));
}

absl::StatusOr<std::unique_ptr<Forge>> Connect(Project& project, const v1::ForgeSettings& settings,
                                               const Environment& env, absl::Duration patience) {
  ASSIGN_OR_RETURN(const Token token, FindToken(settings, project.layout().root, env));
  const Connection connection = {
      settings, token.secret, env, project.hang_up(), {.time = patience}};
  if (settings.kind() == v1::FORGE_KIND_GITHUB) return NewGithub(connection);
  return settings.kind() == v1::FORGE_KIND_GITLAB ? NewGitlab(connection) : NewGitea(connection);
}

}  // namespace platy::forge
