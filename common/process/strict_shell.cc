#include "common/process/strict_shell.h"

#include "absl/strings/str_replace.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

// `set -e` alone passes over a line such as `build && test` whose first part fails. So the script
// is run one whole statement at a time. After a pipe that was cut off, the ERR trap lifts `set -e`
// until the next command. No trap runs in a condition, where such a pipe reads as false; that must
// not pass for a success. `@` starts the names of the variables.
constexpr char kDriver[] = R"sh(
set -Ee -o pipefail;
@status() { return $1; };
@rest=$1$'\n' @lines= @lifted= @last= @cut='^((0|141) )*141( (0|141))* 0$';
@again='@lifted=; set -e; trap - DEBUG';
set --;
trap '@end=$? @stages=${PIPESTATUS[*]};
  if [[ $- != *e* && ! $@lifted ]]; then @forgiven=1;
  elif [[ $@stages =~ $@cut ]]; then
    ((!BASH_SUBSHELL)) || trap "[[ \$? != 141 ]] || exit 0" EXIT;
    @lifted=1 @forgiven=1; set +e; trap "$@again" DEBUG;
  else exit $@end; fi' ERR;
while [[ $@rest ]]; do
  @lines+=${@rest%%$'\n'*}$'\n' @rest=${@rest#*$'\n'} @forgiven=;
  if [[ ! $@rest =~ [^[:space:]] ]]; then @rest=;
  elif [[ $@lines == *\\$'\n' || $("$BASH" -O extglob -nc "$@lines" 2>&1) ]]; then continue; fi;
  eval "$@last$@lines"$'\n''@end=$? @stages=${PIPESTATUS[*]}';
  if [[ ! $@stages =~ $@cut ]]; then [[ $@end == 0 || $- != *e* && $@rest ]] || exit $@end;
  elif [[ ! $@forgiven ]]; then
    echo "a condition has a pipe whose reader stops early; use >/dev/null in place of -q" >&2;
    exit 141;
  fi;
  @lines= @last=;
  [[ $- == *e* ]] || @last="@status $@end; ";
done)sh";

}  // namespace

std::vector<std::string> StrictShell(const std::string& script) {
  // On one line, so that it does not shift the line numbers in the shell's messages.
  const std::string driver = absl::StrReplaceAll(kDriver, {{"\n", " "}, {"@", "_platy_"}});
  return {FindProgram("bash", GetEnv("PATH")).value_or("/bin/bash"),
          "--posix",
          "-c",
          driver,
          "sh",
          script};
}

}  // namespace platy
