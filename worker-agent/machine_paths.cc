#include "worker-agent/machine_paths.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"

namespace platy {
namespace {

// It is at `below`, under `variable` if that is set and otherwise under `usual`.
struct Cache {
  const char* program;
  const char* variable;
  const char* usual;
  const char* below = "";
  bool is_file = false;
};

// No folder here is on anybody's PATH, so a job cannot install a program for its user.
constexpr Cache kCaches[] = {
    // Used by pip, uv, Poetry, Go's builds, ccache, Bazel, Yarn and many more.
    {"sh", "XDG_CACHE_HOME", "~/.cache"},
    {"node", "npm_config_cache", "~/.npm"},
    {"node", "NPM_CONFIG_CACHE", ""},
    {"pnpm", "XDG_DATA_HOME", "~/.local/share", "/pnpm/store"},
    {"yarn", "YARN_GLOBAL_FOLDER", "~/.yarn/berry"},
    {"bun", "BUN_INSTALL", "~/.bun", "/install/cache"},
    {"sh", "PIP_CACHE_DIR", ""},
    {"uv", "UV_CACHE_DIR", ""},
    {"uv", "XDG_DATA_HOME", "~/.local/share", "/uv/python"},
    {"cargo", "CARGO_HOME", "~/.cargo", "/registry"},
    {"cargo", "CARGO_HOME", "~/.cargo", "/git"},
    {"cargo", "CARGO_HOME", "~/.cargo", "/.package-cache", true},
    {"cargo", "CARGO_HOME", "~/.cargo", "/.package-cache-mutate", true},
    {"go", "GOPATH", "~/go", "/pkg"},
    {"go", "GOMODCACHE", ""},
    {"go", "GOCACHE", ""},
    {"java", "MAVEN_USER_HOME", "~/.m2", "/wrapper"},
    {"java", "", "~/.m2/repository"},
    {"java", "GRADLE_USER_HOME", "~/.gradle"},
    {"dotnet", "NUGET_PACKAGES", "~/.nuget/packages"},
    {"ccache", "CCACHE_DIR", ""},
    // ccache prefers this folder if it is there, so it must not be made.
    {"", "", "~/.ccache"},
};

constexpr char kCredentialsInHome[] =
    ".ssh .gnupg .netrc .git-credentials .git-credential-cache .cache/git/credential .aws .azure "
    ".oci .kube .docker .pgpass .pypirc .vault-token .password-store .local/share/keyrings "
    ".cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token "
    ".terraform.d/credentials.tfrc.json";
constexpr char kCredentialsInConfig[] =
    "gh hub glab-cli tea git/credentials gcloud doctl rclone op sops containers/auth.json";
// Each names one path, or several between colons.
constexpr char kCredentialVariables[] =
    "SSH_AUTH_SOCK GNUPGHOME NETRC KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR GLAB_CONFIG_DIR "
    "AWS_SHARED_CREDENTIALS_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS";
constexpr char kInstallerSettings[] =
    "~/.npmrc ~/.yarnrc.yml ~/.bunfig.toml ~/.pip/pip.conf ~/.config/pip/pip.conf "
    "~/.config/uv/uv.toml ~/.config/pypoetry/auth.toml ~/.m2/settings.xml "
    "~/.gradle/gradle.properties ~/.bundle/config ~/.config/composer/auth.json";
constexpr char kSockets[] =
    "/run/user /run/dbus /run/systemd/private /run/docker.sock /run/podman /run/containerd";

}  // namespace

std::string Lookup(const Environment& env, const std::string& name) {
  const auto found = env.find(name);
  return found == env.end() ? "" : found->second;
}

std::string InHome(const std::string& path, const Environment& env) {
  return absl::StartsWith(path, "~/") ? Lookup(env, "HOME") + path.substr(1) : path;
}

std::vector<std::string> MakeCaches(const Environment& env) {
  std::vector<std::string> paths;
  for (const Cache& cache : kCaches) {
    const std::string chosen = Lookup(env, cache.variable);
    const std::string folder =
        InHome(chosen.empty() ? cache.usual : chosen.substr(0, chosen.find(':')), env);
    const std::string path = folder + cache.below;
    // A variable that names the whole home, as GOPATH may, must not open it.
    if (!absl::StartsWith(folder, "/") || IsWithin(Lookup(env, "HOME"), path)) continue;
    if (!Exists(path) && *cache.program != '\0' && FindProgram(cache.program, Lookup(env, "PATH")))
      (cache.is_file ? WriteFile(path, "") : MakeDirs(path)).IgnoreError();
    paths.push_back(path);
  }
  return paths;
}

std::vector<std::string> CredentialPaths(const Environment& env) {
  std::vector<std::string> paths = absl::StrSplit(kSockets, ' ');
  const std::string home = Lookup(env, "HOME");
  for (const absl::string_view name : absl::StrSplit(kCredentialsInHome, ' '))
    paths.push_back(absl::StrCat(home, "/", name));
  for (const std::string& folder : {home + "/.config", Lookup(env, "XDG_CONFIG_HOME")}) {
    if (folder.empty()) continue;
    for (const absl::string_view name : absl::StrSplit(kCredentialsInConfig, ' '))
      paths.push_back(absl::StrCat(folder, "/", name));
  }
  for (const absl::string_view name : absl::StrSplit(kCredentialVariables, ' ')) {
    const std::string value = Lookup(env, std::string(name));
    for (const absl::string_view path : absl::StrSplit(value, ':')) {
      if (absl::StartsWith(path, "/") && !IsWithin(path, "/dev")) paths.emplace_back(path);
    }
  }
  return paths;
}

std::vector<std::string> InstallerSettings(const Environment& env) {
  std::vector<std::string> paths = absl::StrSplit(kInstallerSettings, ' ');
  for (const char* name : {"NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE"}) {
    if (env.contains(name)) paths.push_back(env.at(name));
  }
  return paths;
}

std::string InstallationOf(const std::string& program) {
  constexpr absl::string_view kPackages = "/node_modules/";
  if (const size_t at = program.find(kPackages.data()); at != std::string::npos)
    return program.substr(0, at + kPackages.size() - 1);
  const std::string folder = DirName(program);
  return BaseName(folder) == "bin" ? DirName(folder) : folder;
}

}  // namespace platy
