#include "coordinator/milestones/document.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"

namespace platy::milestones {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsMarker(const std::string& line) { return absl::StripAsciiWhitespace(line) == "---"; }

}  // namespace

absl::StatusOr<Document> Document::Load(const std::string& root, const std::string& path) {
  absl::StatusOr<std::string> bytes = ReadFile(root + "/" + path, kMaxProjectFileBytes);
  if (absl::IsNotFound(bytes.status())) {
    return absl::NotFoundError(path +
                               " is missing; `platy milestone init` or pios_init creates it");
  }
  RETURN_IF_ERROR(bytes.status());
  return Parse(path, *std::move(bytes));
}

absl::StatusOr<Document> Document::Parse(const std::string& path, std::string bytes) {
  const absl::StatusOr<std::string> text = DecodeText(bytes);
  if (!text.ok())
    return absl::InvalidArgumentError(absl::StrCat(path, ":", text.status().message()));
  Document document;
  document.path_ = path;
  document.bytes_ = std::move(bytes);
  const std::vector<std::string>& lines = document.lines_ = absl::StrSplit(*text, '\n');
  const auto end = std::find_if(lines.begin() + 1, lines.end(), IsMarker);
  if (IsMarker(lines[0]) && end != lines.end()) {
    document.body_start_ = static_cast<int>(end - lines.begin()) + 1;
  }
  return document;
}

absl::StatusOr<std::vector<std::string>> Document::Values(
    const std::vector<std::string>& keys) const {
  if (body_start_ == 0) {
    return absl::InvalidArgumentError(path_ +
                                      " must start with front matter between two `---` lines");
  }
  Strings problems;
  std::optional<Fields> fields =
      Fields::Parse(absl::StrJoin(lines_.begin() + 1, lines_.begin() + body_start_ - 1, "\n"),
                    {path_, &problems, 2});
  std::vector<std::string> values;
  for (const std::string& key : keys)
    values.push_back(fields ? fields->Text(key).value_or("") : "");
  if (!problems.empty()) return absl::InvalidArgumentError(problems[0]);
  return values;
}

void Document::Set(const std::string& key, const std::string& value) {
  static const LazyRE2 kComment = {R"([^:]*:\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^"'#]*?)(\s+#.*))"};
  if (body_start_ == 0) {
    lines_.insert(lines_.begin(), 2, "---");
    body_start_ = 2;
  }
  const auto indent = [](const std::string& line) { return line.find_first_not_of(" \t"); };
  const auto end = lines_.begin() + body_start_ - 1;
  const auto top = std::find_if(lines_.begin() + 1, end, [&](const std::string& line) {
    return indent(line) != line.npos && line[indent(line)] != '#';
  });
  const std::string margin = top == end ? "" : top->substr(0, indent(*top));
  const RE2 starts_key(absl::StrCat("(?i)^", margin, "[\"']?", key, "[\"']?\\s*:"));
  const auto first = std::find_if(
      top, end, [&](const std::string& line) { return RE2::PartialMatch(line, starts_key); });
  const auto last = first == end ? end : std::find_if(first + 1, end, [&](const std::string& line) {
    return indent(line) <= margin.size();
  });
  std::string comment;
  if (first != end) RE2::FullMatch(*first, *kComment, &comment);
  body_start_ += 1 - static_cast<int>(last - first);
  lines_.insert(lines_.erase(first, last), absl::StrCat(margin, key, ": \"", value, "\"", comment));
}

std::string Document::Encode() const {
  return absl::StrCat(absl::StartsWith(bytes_, kByteOrderMark) ? kByteOrderMark : "",
                      absl::StrJoin(lines_, absl::StrContains(bytes_, "\r\n") ? "\r\n" : "\n"));
}

}  // namespace platy::milestones
