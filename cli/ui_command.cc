#include "cli/ui_command.h"

#include "cli/fleet_commands.h"
#include "cli/output.h"
#include "common/process/subprocess.h"
#include "common/rpc/join.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::cli {
namespace {

constexpr absl::Duration kTokenLifetime = absl::Hours(7 * 24);

struct UiFlags : Arguments {
  bool print_url = false;
  bool read_only = false;
};

// Returns whether a browser was started. It outlives this command.
bool OpenInBrowser(const std::string& url) {
  std::string browser = GetEnv("BROWSER");
  // Without a display, xdg-open would start a text browser.
  if (browser.empty() && !(GetEnv("DISPLAY") + GetEnv("WAYLAND_DISPLAY")).empty()) {
    browser = "xdg-open";
  }
  return !browser.empty() && Spawn({.argv = {browser, url}, .new_session = true}, {}).ok();
}

Result Ui(const UiFlags& flags) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  Connection connection(layout);
  if (connection.remote()) {
    return absl::FailedPreconditionError(
        "a join string is set, and that coordinator serves its own page: open the address of its "
        "--http in a browser, and paste the join string there");
  }
  if (!layout.IsProject()) {
    return absl::FailedPreconditionError(layout.root +
                                         " is no Platy project; `platy init` makes it one");
  }
  ASSIGN_OR_RETURN(const v1::InviteResponse invited,
                   IssueToken(connection, flags.read_only ? v1::ROLE_VIEWER : v1::ROLE_OPERATOR,
                              "platy ui", kTokenLifetime));
  v1::OpenDashboardRequest request;
  if (!flags.read_only) request.set_token_hash(rpc::Sha256(invited.join().token()));
  v1::OpenDashboardResponse response;
  RETURN_IF_ERROR(connection.Call(request, response));
  const std::string url = absl::StrCat(response.origin(), "/?token=", invited.join().token());
  Print(url + "\n");
  if (flags.print_url) return kDone;
  Say(absl::StrCat(OpenInBrowser(url) ? "Opening that address in your browser."
                                      : "No browser was found here; open that address in one.",
                   " For 7 days, whoever has it can ", flags.read_only ? "look at" : "steer",
                   " this project."));
  return kDone;
}

}  // namespace

void AddUiCommand(const Command& platy) {
  const Command ui = platy.Add(
      "ui", "Open the dashboard in a browser",
      "The coordinator serves it on loopback, and stays while a page is open. Runs that you\n"
      "start there get this command's environment. $BROWSER chooses the browser.");
  UiFlags& flags = ui.Runs(Ui);
  ui.Flag("--print-url", flags.print_url, "Only print its address, which holds a token");
  ui.Flag("--read-only", flags.read_only, "With a token that can look, but not steer");
}

}  // namespace platy::cli
