#include "worker-agent/agent_result.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kLargestFile = 1 << 20;

struct Choice {
  const char* status;
  v1::Ending ending;
  bool for_review;
  bool needs_summary;
};

constexpr Choice kChoices[] = {
    {"done", v1::ENDING_DONE, false, false},
    {"question", v1::ENDING_QUESTION, false, true},
    {"gave_up", v1::ENDING_GAVE_UP, false, false},
    {"already_done", v1::ENDING_ALREADY_DONE, false, false},
    {"approve", v1::ENDING_APPROVE, true, false},
    {"revise", v1::ENDING_REVISE, true, true},
};

}  // namespace

absl::StatusOr<AgentResult> ResultFile::Read() const {
  if (!Exists(path_)) return AgentResult();
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path_, kLargestFile));
  const std::optional<JsonValue> result =
      JsonValue::ParseObject(absl::StripAsciiWhitespace(DecodeText(bytes).value_or("")));
  if (!result)
    return absl::InvalidArgumentError(
        R"(it must be one JSON object: {"status": "...", "summary": "..."})");
  return Check((*result)["status"].text(), (*result)["summary"].text());
}

absl::Status ResultFile::Write(const std::string& status, const std::string& summary) const {
  RETURN_IF_ERROR(Check(status, summary).status());
  // The agent can write in that folder, so a link there must not be followed.
  RETURN_IF_ERROR(RemoveTree(path_));
  return CreateFile(
      path_, absl::StrCat(R"({"status":)", Quote(status), R"(,"summary":)", Quote(summary), "}"));
}

absl::StatusOr<AgentResult> ResultFile::Check(const std::string& status,
                                              const std::string& summary) const {
  const std::string word = absl::StrReplaceAll(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(status)), {{"-", "_"}, {" ", "_"}});
  std::vector<std::string> allowed;
  for (const Choice& choice : kChoices) {
    if (choice.for_review != is_review_) continue;
    allowed.emplace_back(choice.status);
    if (word != choice.status) continue;
    AgentResult result = {choice.ending, std::string(absl::StripAsciiWhitespace(summary))};
    if (choice.needs_summary && result.summary.empty())
      return absl::InvalidArgumentError(absl::StrCat("the status ", word, " needs a summary"));
    return result;
  }
  return absl::InvalidArgumentError(absl::StrCat("the status ", Quote(OneLine(status, 40)),
                                                 " is not one of ", absl::StrJoin(allowed, ", ")));
}

}  // namespace platy
