#include "cli/fleet_commands.h"

#include <sys/stat.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/rpc/join.h"
#include "coordinator/store/stores.h"

namespace platy::cli {
namespace {

struct InviteFlags : Arguments {
  std::string role = "worker", name, expires;
  std::vector<std::string> addresses;
};

struct NameFlags : Arguments {
  std::string name;
};

struct CopyFlags : Arguments {
  std::string first, second;
};

absl::StatusOr<absl::Duration> LifetimeFrom(const std::string& text) {
  absl::Duration lifetime;
  if (text.empty()) return lifetime;
  absl::string_view count = text;
  if (int days = 0; absl::ConsumeSuffix(&count, "d") && absl::SimpleAtoi(count, &days)) {
    lifetime = absl::Hours(24) * days;
  } else if (!absl::ParseDuration(text, &lifetime)) {
    lifetime = absl::ZeroDuration();
  }
  if (lifetime >= absl::Milliseconds(1)) return lifetime;
  return absl::InvalidArgumentError(
      absl::StrCat("--expires takes a time such as 12h or 30d, not \"", OneLine(text, 40), "\""));
}

absl::Status CheckReachable(const std::string& text) {
  ASSIGN_OR_RETURN(const rpc::Address address, rpc::ParseAddress(text));
  if (address.port != 0 && !absl::StartsWith(text, "0.0.0.0:") &&
      !absl::StartsWith(text, "[::]:")) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      text + " is for listening; give the name and port by which other machines reach this one");
}

Result Invite(const InviteFlags& flags) {
  ASSIGN_OR_RETURN(const v1::Role role, EnumFlag<v1::Role>("--role", flags.role));
  ASSIGN_OR_RETURN(const absl::Duration lifetime, LifetimeFrom(flags.expires));
  for (const std::string& address : flags.addresses) {
    RETURN_IF_ERROR(InContext("--address", CheckReachable(address)));
  }
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  if (!layout.IsProject()) {
    return absl::FailedPreconditionError(
        layout.root + " is no Platy project; invite from the one that the coordinator serves");
  }
  Connection connection = Connection::Local(layout);
  ASSIGN_OR_RETURN(v1::InviteResponse invited, IssueToken(connection, role, flags.name, lifetime));
  invited.mutable_join()->mutable_addresses()->Add(flags.addresses.begin(), flags.addresses.end());
  Print(rpc::FormatJoin(invited.join()) + "\n");
  Say(absl::StrCat(
      "This is a secret, and is shown only once. On the other machine: PLATY_JOIN=... ",
      role == v1::ROLE_WORKER ? "platy worker" : "platy status",
      "\nTo end it: platy workers revoke ", invited.credential().id()));
  if (invited.listening().empty()) {
    Say("No coordinator listens yet; start one with `platy coordinator --listen HOST:PORT`.");
  }
  return kDone;
}

std::string StandingOf(const v1::WorkerStatus& worker) {
  if (!worker.connected()) return "away";
  const bool busy = worker.attempts_size() + worker.verifications_size() > 0;
  if (worker.draining()) return busy ? "draining" : "drained";
  return busy ? "working" : "idle";
}

std::string DateOf(int64_t millis) {
  return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromUnixMillis(millis), absl::LocalTimeZone());
}

Result ListWorkers(const Arguments& arguments) {
  v1::ListWorkersRequest request;
  ASSIGN_OR_RETURN(const auto fleet, Ask<v1::ListWorkersResponse>(arguments.root, request));
  if (arguments.json) return PrintJson(fleet);
  std::vector<std::vector<std::string>> rows = {
      {"WORKER", "STATE", "AGENTS", "VERIFYING", "LABELS", "JOINED WITH", "TASKS"}};
  for (const v1::WorkerStatus& worker : fleet.workers()) {
    rows.push_back({worker.name(), StandingOf(worker),
                    absl::StrCat(worker.attempts_size(), "/", worker.slots()),
                    absl::StrCat(worker.verifications_size(), "/", worker.verify_slots()),
                    Or(absl::StrJoin(worker.labels(), ","), "-"), Or(worker.credential(), "-"),
                    ListSome({worker.attempts().begin(), worker.attempts().end()})});
  }
  Print(rows.size() > 1 ? Table(rows) : "No worker has joined.\n");
  rows = {{"JOIN STRING", "ROLE", "ISSUED", "EXPIRES", "NAME"}};
  for (const v1::Credential& credential : fleet.credentials()) {
    rows.push_back({credential.id(), Spell(credential.role()), DateOf(credential.created_at()),
                    credential.expires_at() == 0 ? "never" : DateOf(credential.expires_at()),
                    credential.name()});
  }
  if (rows.size() > 1) Print("\n" + Table(rows));
  return kDone;
}

template <bool kResume>
Result Drain(const NameFlags& flags) {
  v1::DrainWorkerRequest request;
  request.set_name(flags.name);
  request.set_resume(kResume);
  ASSIGN_OR_RETURN(const auto response, Ask<v1::DrainWorkerResponse>(flags.root, request));
  if (flags.json) return PrintJson(response);
  const v1::WorkerStatus& worker = response.worker();
  const int jobs = worker.attempts_size() + worker.verifications_size();
  Print(absl::StrCat(worker.name(),
                     kResume     ? " is given jobs again"
                     : jobs == 0 ? " is drained, and can be stopped"
                                 : " finishes " + Count(jobs, "job") + ", and is given no more",
                     ".\n"));
  return kDone;
}

Result Revoke(const NameFlags& flags) {
  v1::RevokeRequest request;
  request.set_name(flags.name);
  ASSIGN_OR_RETURN(const auto response, Ask<v1::RevokeResponse>(flags.root, request));
  if (flags.json) return PrintJson(response);
  const std::vector<std::string> workers(response.workers().begin(), response.workers().end());
  Print(absl::StrCat("The join string ", response.credential().id(), " is revoked",
                     workers.empty() ? "" : "; that cuts off " + ListSome(workers), ".\n"));
  return kDone;
}

Result Metrics(const Arguments& arguments) {
  v1::GetMetricsRequest request;
  ASSIGN_OR_RETURN(const auto metrics, Ask<v1::GetMetricsResponse>(arguments.root, request));
  Print(metrics.text());
  return kDone;
}

Result Copy(const CopyFlags& flags) {
  // The copy holds the certificate's key.
  umask(S_IRWXG | S_IRWXO);
  std::string from = flags.first;
  if (flags.second.empty()) {
    ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
    RETURN_IF_ERROR(RefuseIfServedFromElsewhere(layout));
    from = layout.store();
  }
  const std::string& to = flags.second.empty() ? flags.first : flags.second;
  ASSIGN_OR_RETURN(const Copied copied, CopyStore(from, to));
  Print(absl::StrCat("Copied ", Count(copied.rows, "record"), " and ",
                     Count(copied.events, "event"), " to ", WithoutPassword(to), ".\n"));
  return kDone;
}

void AddByName(const Command& command, Result (*handler)(const NameFlags&), const char* help) {
  NameFlags& flags = command.Runs(handler);
  command.Value("name", &flags.name, help).Required().Text();
  command.JsonFlag(flags);
}

}  // namespace

absl::StatusOr<v1::InviteResponse> IssueToken(Connection& connection, v1::Role role,
                                              const std::string& name, absl::Duration lifetime) {
  ASSIGN_OR_RETURN(const std::string token, rpc::NewToken());
  v1::InviteRequest request;
  request.set_role(role);
  request.set_token_hash(rpc::Sha256(token));
  request.set_name(name);
  request.set_lifetime_ms(absl::ToInt64Milliseconds(lifetime));
  v1::InviteResponse response;
  RETURN_IF_ERROR(connection.Call(request, response));
  response.mutable_join()->set_token(token);
  response.mutable_join()->set_role(role);
  return response;
}

void AddFleetCommands(const Command& platy) {
  const Command invite = platy.Add(
      "invite", "Print a join string for another machine",
      "There, put it in PLATY_JOIN, or in a file that PLATY_JOIN_FILE names. A worker takes jobs,\n"
      "a viewer looks, and an operator also runs and steers.");
  InviteFlags& flags = invite.Runs(Invite);
  invite.Value("--role", &flags.role, "Default: worker").OneOf({"worker", "operator", "viewer"});
  invite.Value("--address", &flags.addresses, "The coordinator's. Repeat it for each standby")
      .Named("HOST:PORT")
      .SplitAtCommas()
      .Required();
  invite.Value("--name", &flags.name, "Whose it is, for `platy workers`").Named("NAME").Text();
  invite.Value("--expires", &flags.expires, "Such as 12h or 30d. Default: never").Named("TIME");

  const Command workers = platy.Add("workers", "List, drain and revoke workers");
  workers.JsonFlag(workers.Runs(ListWorkers));
  const Command list = workers.Add("list", "List workers and join strings; the default");
  list.JsonFlag(list.Runs(ListWorkers));
  AddByName(workers.Add("drain", "Let a worker finish its jobs, and give it no more"), Drain<false>,
            "The worker");
  AddByName(workers.Add("resume", "Give a drained worker jobs again"), Drain<true>, "The worker");
  AddByName(workers.Add("revoke", "End a join string, and cut off all who use it"), Revoke,
            "The join string's id or name, or a worker that joined with it");

  platy.Add("metrics", "Print the coordinator's metrics, for Prometheus").Runs(Metrics);

  const Command copy =
      platy.Add("store", "Back up or move the coordinator's state")
          .Add(
              "copy", "Copy a store, as it is at one moment, into an empty one",
              "A store is an SQLite file or postgresql://... Its coordinator may go on meanwhile.\n"
              "Example: platy store copy backup.db");
  CopyFlags& stores = copy.Runs(Copy);
  copy.Value("store", &stores.first, "Alone: where to copy the project's own store").Required();
  copy.Value("to", &stores.second, "With this, the first store is copied here");
}

}  // namespace platy::cli
