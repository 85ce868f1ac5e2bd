#include "coordinator/backlog/forge_config.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/text.h"

namespace platy {

v1::ForgeSettings ReadForge(Fields fields) {
  static const LazyRE2 kUrl = {R"((https?://[\w.-]+(?::\d{1,5})?)((?:/[\w.~-]+)*)/?)"};
  v1::ForgeSettings forge;
  forge.set_kind(fields.Enum<v1::ForgeKind>("kind"));
  if (const auto url = fields.Text("url")) {
    std::string origin, path;
    if (RE2::FullMatch(*url, *kUrl, &origin, &path)) {
      forge.set_url(absl::AsciiStrToLower(origin) + path);
    } else {
      fields.Complain("url", "takes an address such as https://git.example.com, with no password");
    }
  }
  if (const auto name = fields.Text("repository")) {
    if (IsRepositoryName(*name)) {
      forge.set_repository(std::string(absl::StripSuffix(*name, ".git")));
    } else {
      fields.Complain("repository", "takes a name such as team/shop");
    }
  }
  forge.set_auto_merge(fields.Choice("merge", {"person", "auto"}) == "auto");
  forge.set_report(fields.Bool("report").value_or(false));
  if (fields.Has("token")) {
    fields.Complain("token",
                    "does not belong in a file that is committed; set GH_TOKEN, GITLAB_TOKEN or "
                    "GITEA_TOKEN instead");
  }
  fields.RejectUnknown();
  return forge;
}

std::string ReadCommitSubject(Fields& run) {
  std::string subject = run.Text("commit_subject").value_or("");
  const std::string rest =
      absl::StrReplaceAll(subject, {{"{title}", ""}, {"{type}", ""}, {"{area}", ""}, {"{id}", ""}});
  if (rest.find_first_of("{}") != rest.npos) {
    run.Complain("commit_subject", "knows only {title}, {type}, {area} and {id}");
  } else if (OneLine(subject) != subject) {
    run.Complain("commit_subject", "must be one short line");
  }
  return subject;
}

Strings IssuesOf(const v1::Item& item) {
  static const LazyRE2 kIssue = {R"([\w.-]+(/[\w.-]+)+#\d+)"};
  Strings issues;
  for (const v1::ExternalRef& ref : item.external_refs()) {
    if (ref.kind() == "issue" && ParseEnum(v1::ForgeKind_descriptor(), ref.provider()).ok() &&
        RE2::FullMatch(ref.id(), *kIssue)) {
      issues.Add(std::string(ref.id()));
    }
  }
  return issues;
}

bool IsRepositoryName(absl::string_view name) {
  static const LazyRE2 kName = {R"([\w.-]+(/[\w.-]+)+)"};
  return RE2::FullMatch(std::string(name), *kName) && !absl::StrContains(name, "..");
}

}  // namespace platy
