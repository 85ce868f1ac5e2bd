#include "cli/upkeep_commands.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/readiness/setup_checks.h"
#include "coordinator/upkeep/defect.h"
#include "coordinator/upkeep/store_repair.h"
#include "coordinator/upkeep/surroundings.h"
#include "platy/v1/upkeep.pb.h"

namespace platy::cli {
namespace {

// For a coordinator that has been asked to exit.
constexpr absl::Duration kExitPatience = absl::Seconds(20);
constexpr int64_t kLargestLimit = 1'000'000'000;
constexpr int kMostKeptShown = 20;

struct DoctorFlags : Arguments {
  bool repair = false;
};

struct GcFlags : Arguments {
  std::optional<std::string> older_than;
  std::optional<int64_t> max_log_mb, max_events;
  bool dry_run = false;
  bool drop_unlanded = false;
};

// The coordinator's diagnosis; or if there can be none, all that shows without one.
v1::Diagnosis Diagnose(const Layout& layout, bool repair) {
  v1::DiagnoseRequest looking;
  v1::RepairRequest repairing;
  v1::Diagnosis diagnosis;
  const absl::Status status = repair ? Connection(layout).Call(repairing, diagnosis)
                                     : Connection(layout).Call(looking, diagnosis);
  if (status.ok()) return diagnosis;
  Project project(layout);
  upkeep::CheckSurroundings(project, CurrentEnvironment(), *diagnosis.mutable_doctor());
  diagnosis.set_store_damaged(absl::IsDataLoss(status));
  if (diagnosis.store_damaged()) {
    upkeep::AddStoreFailure(status, *diagnosis.mutable_doctor());
  } else {
    AddCheck(*diagnosis.mutable_doctor(), "coordinator", kFail, MessageOf(status));
  }
  return diagnosis;
}

absl::StatusOr<std::string> RebuildWithoutCoordinator(const Layout& layout) {
  if (Exists(layout.store_marker())) {
    return absl::FailedPreconditionError(
        "the coordinator was started with --store; restore that store from a backup, or start it "
        "on an empty one and run `platy doctor --repair` again");
  }
  // No command starts a coordinator meanwhile.
  ASSIGN_OR_RETURN(const Fd turn, LockFile(layout.start_lock(), kExitPatience));
  RETURN_IF_ERROR(TakeOverFromOnDemand(layout));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(layout.coordinator_lock(), kExitPatience));
  return upkeep::RebuildStore(layout);
}

// Null if the store was not checked.
v1::Doctor::Check* StoreCheckOf(v1::Diagnosis& diagnosis) {
  for (v1::Doctor::Check& check : *diagnosis.mutable_doctor()->mutable_checks()) {
    if (check.name() == upkeep::kStoreCheck) return &check;
  }
  return nullptr;
}

v1::Diagnosis RepairStore(const Layout& layout, v1::Diagnosis damaged) {
  const absl::StatusOr<std::string> done = RebuildWithoutCoordinator(layout);
  v1::Doctor::Check& before = *StoreCheckOf(damaged);
  if (!done.ok()) {
    before.set_next_action("It could not be repaired: " + MessageOf(done.status()));
    return damaged;
  }
  const std::string summary = absl::StrCat(before.summary(), ": ", *done);
  v1::Diagnosis diagnosis = Diagnose(layout, /*repair=*/true);
  if (v1::Doctor::Check* now = StoreCheckOf(diagnosis); now != nullptr && now->status() == kPass) {
    now->set_status(upkeep::kRepaired);
    now->set_summary(summary);
  } else {
    AddCheck(*diagnosis.mutable_doctor(), upkeep::kStoreCheck, upkeep::kRepaired, summary);
  }
  return diagnosis;
}

void ShowDoctor(const v1::Doctor& doctor) {
  std::vector<std::vector<std::string>> rows;
  std::map<std::string, int> count;
  for (const v1::Doctor::Check& check : doctor.checks()) {
    ++count[check.status()];
    const Color color = check.status() == kFail   ? Color::kRed
                        : check.status() == kWarn ? Color::kYellow
                                                  : Color::kGreen;
    rows.push_back({Paint(STDOUT_FILENO, color, check.status()), check.name(),
                    OneLine(check.summary(), 2000)});
    if (!check.next_action().empty()) rows.push_back({"", "", OneLine(check.next_action(), 2000)});
  }
  Print(absl::StrCat(Table(rows), "\n", count[kFail], " failed, ", Count(count[kWarn], "warning"),
                     count.count(upkeep::kRepaired) == 0
                         ? ""
                         : absl::StrCat(", ", count[upkeep::kRepaired], " repaired"),
                     ".\n"));
}

Result Doctor(const DoctorFlags& flags) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  v1::Diagnosis diagnosis = Diagnose(layout, flags.repair);
  if (flags.repair && diagnosis.store_damaged()) diagnosis = RepairStore(layout, diagnosis);
  if (flags.json) {
    PrintJson(diagnosis);
  } else {
    ShowDoctor(diagnosis.doctor());
  }
  return diagnosis.doctor().ok() ? kDone : kFailed;
}

absl::StatusOr<absl::Duration> ParseAge(const std::string& text) {
  absl::Duration age = -absl::InfiniteDuration();
  absl::string_view number = text;
  if (int days = 0; absl::ConsumeSuffix(&number, "d") && absl::SimpleAtoi(number, &days)) {
    age = absl::Hours(24) * days;
  } else {
    absl::ParseDuration(text, &age);
  }
  if (age >= absl::ZeroDuration()) return age;
  return absl::InvalidArgumentError(
      absl::StrCat("--older-than takes an age such as 30d, 12h or 0, not \"", OneLine(text), "\""));
}

void ShowUnlanded(
    const std::string& heading,
    const google::protobuf::RepeatedPtrField<v1::CollectGarbageResponse::Unlanded>& all, int most) {
  if (all.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (int i = 0; i < std::min(all.size(), most); ++i) {
    rows.push_back({OneLine(all[i].name(), 2000), all[i].commit()});
  }
  if (all.size() > most) rows.push_back({absl::StrCat("and ", all.size() - most, " more")});
  Print(absl::StrCat(heading, "\n", Table(rows, "  ")));
}

Result CollectGarbage(const GcFlags& flags) {
  v1::CollectGarbageRequest request;
  request.set_dry_run(flags.dry_run);
  request.set_drop_unlanded(flags.drop_unlanded);
  if (flags.older_than) {
    ASSIGN_OR_RETURN(const absl::Duration age, ParseAge(*flags.older_than));
    request.set_older_than_ms(absl::ToInt64Milliseconds(age));
  }
  if (flags.max_log_mb) request.set_max_log_bytes(*flags.max_log_mb << 20);
  if (flags.max_events) request.set_max_events(*flags.max_events);
  ASSIGN_OR_RETURN(const auto done, Ask<v1::CollectGarbageResponse>(flags.root, request));
  if (flags.json) return PrintJson(done);
  Print(done.outcome().summary() + "\n");
  if (done.freed_bytes() > 0) {
    Print(absl::StrFormat("The files %s %.1f MB.\n", flags.dry_run ? "hold" : "held",
                          static_cast<double>(done.freed_bytes()) / (1 << 20)));
  }
  ShowUnlanded(flags.dry_run ? "Would drop this work, which has not landed:"
                             : "Dropped this work, which had not landed:",
               done.dropped_unlanded(), done.dropped_unlanded_size());
  ShowUnlanded(flags.drop_unlanded ? "Kept this work, which is recent or in use:"
                                   : "Kept this work, which has not landed (see --drop-unlanded):",
               done.kept_unlanded(), kMostKeptShown);
  return kDone;
}

}  // namespace

void AddUpkeepCommands(const Command& platy) {
  const Command doctor = platy.Add(
      "doctor", "Check the set-up, the state, worktrees and stuck work",
      "Exits 1 if a check fails. It also works when the store is too damaged for other commands.");
  DoctorFlags& checking = doctor.Runs(Doctor);
  doctor.Flag("--repair", checking.repair, "Repair what needs no person, saving it first");
  doctor.JsonFlag(checking);

  const Command gc = platy.Add(
      "gc", "Remove old logs, snapshots and history",
      "Work that has not landed stays unless --drop-unlanded is given. It is safe during a run.");
  GcFlags& flags = gc.Runs(CollectGarbage);
  gc.Flag("-n,--dry-run", flags.dry_run, "Only say what would go");
  gc.Value("--older-than", &flags.older_than, "Such as 30d, 12h or 0. Default: 7d").Named("AGE");
  gc.Value("--max-log-mb", &flags.max_log_mb, "Past it, newer logs go too. Default: 256")
      .Between(0, kLargestLimit);
  gc.Value("--max-events", &flags.max_events, "Past it, newer history goes too. Default: 100000")
      .Between(0, kLargestLimit);
  gc.Flag("--drop-unlanded", flags.drop_unlanded, "Also remove old work that has not landed");
  gc.JsonFlag(flags);
}

}  // namespace platy::cli
