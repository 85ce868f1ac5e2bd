#include "coordinator/code_checks/truncation.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/enums.h"

namespace platy::code_checks {
namespace {

using Field = google::protobuf::FieldDescriptor;
using Verdict = v1::CodeVerdict;
using Diagnostics = google::protobuf::RepeatedPtrField<v1::CodeDiagnostic>;

size_t QuotedBytes(absl::string_view text) {
  size_t bytes = 2;
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < ' ';
    bytes += absl::StrContains("\"\\\b\f\n\r\t", c) ? 2 : is_control ? 6 : 1;
  }
  return bytes;
}

size_t ValueBytes(const google::protobuf::Message& message, const Field* field) {
  const auto& from = *message.GetReflection();
  if (field->is_repeated()) {
    size_t bytes = 1;
    for (int i = 0; i < from.FieldSize(message, field); ++i) {
      bytes += JsonBytes(from.GetRepeatedMessage(message, field, i)) + 1;
    }
    return bytes;
  }
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return JsonBytes(from.GetMessage(message, field));
    case Field::CPPTYPE_STRING:
      return QuotedBytes(from.GetString(message, field));
    case Field::CPPTYPE_ENUM:
      return QuotedBytes(Spell(field->enum_type(), from.GetEnumValue(message, field)));
    case Field::CPPTYPE_BOOL:
      return from.GetBool(message, field) ? 4 : 5;
    default:
      return absl::AlphaNum(from.GetInt32(message, field)).size();
  }
}

// A list, and how much of it has been paid for.
struct Prefix {
  Diagnostics* list;
  // What showing it at all costs.
  size_t overhead = 0;
  int kept = 0;

  int64_t NextCost() const {
    return static_cast<int64_t>(JsonBytes(list->Get(kept)) + 1 + (kept == 0 ? overhead : 0));
  }
  void KeepFirst(int64_t& budget) {
    if (list->empty()) return;
    budget -= NextCost();
    ++kept;
  }
};

// Cuts each list at its first entry that the budget does not cover.
void Spend(std::vector<Prefix> open, int64_t& budget) {
  while (!open.empty()) {
    for (Prefix& prefix : std::exchange(open, {})) {
      if (prefix.kept == prefix.list->size()) continue;
      if (const int64_t cost = prefix.NextCost(); cost <= budget) {
        budget -= cost;
        ++prefix.kept;
        open.push_back(prefix);
      } else {
        prefix.list->DeleteSubrange(prefix.kept, prefix.list->size() - prefix.kept);
      }
    }
  }
}

// The numbers of errors, warnings, infos and breaks.
std::array<int, 4> Sizes(const Verdict& verdict) {
  int breaks = 0;
  for (const auto& entry : verdict.impact().breaks()) breaks += entry.diagnostics_size();
  return {verdict.errors().list_size(), verdict.warnings().list_size(), verdict.infos().list_size(),
          breaks};
}

void NoteLoss(const std::array<int, 4>& totals, Verdict& verdict) {
  using Truncation = Verdict::Truncation;
  static constexpr v1::CodeShare* (Truncation::*kShares[])() = {
      &Truncation::mutable_errors, &Truncation::mutable_warnings, &Truncation::mutable_infos,
      &Truncation::mutable_breaks};
  const std::array<int, 4> shown = Sizes(verdict);
  if (shown == totals) return;
  int all_shown = 0;
  int all = 0;
  for (size_t i = 0; i < shown.size(); ++i) {
    all_shown += shown[i];
    all += totals[i];
    if (shown[i] == totals[i]) continue;
    v1::CodeShare* share = (verdict.mutable_truncated()->*kShares[i])();
    share->set_returned(shown[i]);
    share->set_total(totals[i]);
  }
  verdict.mutable_truncated()->set_note(absl::StrCat(
      "Showing ", all_shown, " of ", all,
      " findings. status and must_fix_before_write cover all of them. Fix these and check again."));
}

}  // namespace

size_t JsonBytes(const google::protobuf::Message& message) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  size_t bytes = fields.empty() ? 2 : 1;
  for (const Field* field : fields)
    bytes += QuotedBytes(field->name()) + ValueBytes(message, field) + 2;
  return bytes;
}

void Truncate(const std::vector<Verdict*>& verdicts) {
  constexpr size_t kBreakFraming = sizeof R"({"file":"","diagnostics":[]})";
  int64_t budget = kMostDiagnosticBytes;
  int64_t break_budget = kMostBreakBytes;
  std::vector<std::array<int, 4>> totals;
  std::vector<Prefix> errors, warnings, infos, breaks;
  for (Verdict* verdict : verdicts) {
    totals.push_back(Sizes(*verdict));
    errors.emplace_back(Prefix{verdict->mutable_errors()->mutable_list()}).KeepFirst(budget);
    warnings.push_back({verdict->mutable_warnings()->mutable_list()});
    infos.push_back({verdict->mutable_infos()->mutable_list()});
    for (auto& entry : *verdict->mutable_impact()->mutable_breaks()) {
      breaks.push_back({entry.mutable_diagnostics(), entry.file().size() + kBreakFraming});
      if (&entry == &verdict->impact().breaks(0)) breaks.back().KeepFirst(break_budget);
    }
  }
  for (const auto* lists : {&errors, &warnings, &infos}) Spend(*lists, budget);
  Spend(breaks, break_budget);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    auto& entries = *verdicts[i]->mutable_impact()->mutable_breaks();
    entries.erase(std::remove_if(entries.begin(), entries.end(),
                                 [](const auto& entry) { return entry.diagnostics().empty(); }),
                  entries.end());
    NoteLoss(totals[i], *verdicts[i]);
  }
}

}  // namespace platy::code_checks
