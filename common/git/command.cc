#include "common/git/command.h"

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::git {

Environment EnvironmentOutsideRepository(Environment env) {
  for (const char* name :
       {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_SHALLOW_FILE"}) {
    env.erase(name);
  }
  return env;
}

Git::Git(std::string dir, Environment env)
    : command_{.argv = {"git", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null", "-c",
                        "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"},
               .dir = std::move(dir),
               .env = EnvironmentOutsideRepository(std::move(env))} {
  command_.env["GIT_TERMINAL_PROMPT"] = "0";
  command_.env["GIT_OPTIONAL_LOCKS"] = "0";
}

Git Git::With(const std::string& name, const std::string& value) const {
  Git copy = *this;
  copy.command_.env[name] = value;
  return copy;
}

Git Git::As(const v1::Identity& author, const v1::Identity& committer) const {
  return With("GIT_AUTHOR_NAME", author.name())
      .With("GIT_AUTHOR_EMAIL", author.email())
      .With("GIT_COMMITTER_NAME", committer.name())
      .With("GIT_COMMITTER_EMAIL", committer.email());
}

Git Git::Under(const std::vector<std::string>& wrapper) const {
  Git copy = *this;
  copy.command_.argv.insert(copy.command_.argv.begin(), wrapper.begin(), wrapper.end());
  return copy;
}

Git Git::Alone() const {
  Git copy = With("PATH", "/dev/null").With("GIT_EXEC_PATH", "/dev/null");
  const auto path = command_.env.find("PATH");
  if (path != command_.env.end())
    copy.command_.argv[0] = FindProgram("git", path->second).value_or("git");
  return copy;
}

Git Git::Within(absl::Duration limit) const {
  Git copy = Under({"timeout", "--kill-after=5", absl::StrCat(absl::ToDoubleSeconds(limit))});
  copy.limit_ = limit;
  return copy;
}

absl::StatusOr<std::string> Git::Run(const std::vector<std::string>& arguments,
                                     Plumbing plumbing) const {
  const absl::Time start = absl::Now();
  Command command = command_;
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  ASSIGN_OR_RETURN(const Output output, RunCommand(command, std::move(plumbing)));
  if (output.exit_status == 0) return std::string(absl::StripSuffix(output.out, "\n"));
  size_t verb = 0;
  while (verb + 1 < arguments.size() && arguments[verb][0] == '-')
    verb += arguments[verb].size() == 2 ? 2 : 1;
  if (absl::Now() - start >= limit_) {
    return absl::DeadlineExceededError(
        absl::StrCat("git ", arguments.at(verb), " gave no answer within ",
                     FormatMillis(absl::ToInt64Milliseconds(limit_))));
  }
  return absl::InternalError(
      absl::StrCat("git ", arguments.at(verb), " failed: ", OneLine(Tail(output.err, 1000), 1000)));
}

absl::Status Git::Do(const std::vector<std::string>& arguments, std::string input) const {
  return Run(arguments, {.input = std::move(input)}).status();
}

absl::StatusOr<std::vector<std::string>> Git::List(
    const std::vector<std::string>& arguments) const {
  ASSIGN_OR_RETURN(const std::string output, Run(arguments));
  return std::vector<std::string>(absl::StrSplit(output, '\0', absl::SkipEmpty()));
}

absl::StatusOr<v1::Identity> Git::IdentityOf(const std::string& role) const {
  // git itself honours $EMAIL, but not together with useConfigOnly.
  const std::string only_config = command_.env.count("EMAIL") != 0 ? "false" : "true";
  ASSIGN_OR_RETURN(const std::string line, Run({"-c", "user.useConfigOnly=" + only_config, "var",
                                                "GIT_" + role + "_IDENT"}));
  const std::vector<std::string> parts = absl::StrSplit(line, absl::ByAnyChar("<>"));
  if (parts.size() != 3) return absl::InternalError("git gave a malformed identity");
  v1::Identity identity;
  identity.set_name(OneLine(parts[0]));
  identity.set_email(OneLine(parts[1]));
  return identity;
}

v1::Identity PlatyIdentity() {
  v1::Identity platy;
  platy.set_name("Platy");
  platy.set_email("platy@localhost");
  return platy;
}

bool IsObjectId(absl::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string Abbreviate(const std::string& id) { return id.substr(0, 10); }

std::string NulSeparated(const std::vector<std::string>& paths) {
  std::string joined;
  for (const std::string& path : paths) joined.append(path).push_back('\0');
  return joined;
}

std::string WorkRef(const std::string& task_id, const std::string& commit) {
  return absl::StrCat(kWorkRefs, task_id, "/", Abbreviate(commit));
}

}  // namespace platy::git
