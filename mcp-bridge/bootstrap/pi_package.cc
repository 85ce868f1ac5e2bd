#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "embedded/pi_files.h"
#include "mcp-bridge/bootstrap/hosts.h"

namespace platy::mcp {
namespace {

constexpr char kPackage[] = "platy-pi";

// What a package's entry is installed from: a name on npm, a git address or a path.
std::string SourceOf(const Json& entry) {
  const Json& source = entry.is_object() ? Member(entry, "source") : entry;
  return source.is_string() ? source.get<std::string>() : "";
}

// "" unless the source is a folder with a manifest.
std::string LocalPackageName(const std::string& source, const std::string& settings_folder) {
  const std::string folder =
      absl::StartsWith(source, "/") ? source : settings_folder + "/" + source;
  const Json manifest = ParseJson(ReadFile(folder + "/package.json").value_or("")).value_or(Json());
  return Member(manifest, "name").is_string() ? manifest["name"].get<std::string>() : "";
}

bool IsPlatypus(const std::string& source, const std::string& settings_folder) {
  std::string name = BaseName(source);
  name = name.substr(0, name.find_first_of("@#"));
  for (const char* known : {"npm:platypus-pi", "platypus-pi", "platypus-mcp", "platypus-mcp.git"}) {
    if (name == known) return true;
  }
  return LocalPackageName(source, settings_folder) == "platypus-pi";
}

// The package reads this file to learn which binary to run, and how.
absl::Status WriteLaunchFile(const Setup& setup, const std::string& folder) {
  const BootstrapRequest& request = setup.request;
  ASSIGN_OR_RETURN(SettingsFile launch, SettingsFile::Load(folder + "/launch.json", kJsonSyntax));
  const Json& current = launch.Get({"command"});
  setup.plan.command = {CommandFor(current.is_string() ? current.get<std::string>() : "", request),
                        "tool"};
  RETURN_IF_ERROR(launch.Set({"command"}, setup.plan.command[0]));
  if (request.pin_root) RETURN_IF_ERROR(launch.Set({"root"}, request.root));
  if (!request.toolsets.empty()) RETURN_IF_ERROR(launch.Set({"toolsets"}, request.toolsets));
  setup.plan.files.push_back(launch.change());
  return absl::OkStatus();
}

}  // namespace

absl::Status ConfigurePi(const Setup& setup) {
  const std::string beside = DirName(setup.settings.change().path);
  const std::string folder = absl::StrCat(beside, "/", kPackage);
  const std::string own_source = absl::StrCat("./", kPackage);
  if (!setup.global) {
    setup.plan.notes.emplace_back(
        "Pi 1.x reads a project's settings once you trust the folder: say so when it asks, or pass "
        "--approve.");
  }
  // Two packages would offer tools of the same names.
  std::string installed;
  const Json packages = setup.settings.Get({"packages"});
  for (size_t i = 0; packages.is_array() && i < packages.size(); ++i) {
    const std::string source = SourceOf(packages[i]);
    if (source == own_source || LocalPackageName(source, beside) == kPackage) {
      if (installed != own_source) installed = source;
    } else if (IsPlatypus(source, beside)) {
      RETURN_IF_ERROR(setup.settings.Set({"packages", absl::StrCat(i)}, own_source));
      setup.plan.notes.emplace_back("Platy's package takes the place of " + source + ".");
      installed = own_source;
    }
  }
  if (installed.empty()) {
    RETURN_IF_ERROR(setup.settings.Include({"packages"}, own_source));
  } else if (installed != own_source) {
    setup.plan.notes.emplace_back("The package is installed from " + installed +
                                  ", which is left as it is.");
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(WriteLaunchFile(setup, folder));
  for (const auto& [path, text] : PiFiles()) {
    ASSIGN_OR_RETURN(FileChange file, Unchanged(absl::StrCat(folder, "/", path)));
    file.after = text;
    setup.plan.files.push_back(std::move(file));
  }
  return absl::OkStatus();
}

}  // namespace platy::mcp
