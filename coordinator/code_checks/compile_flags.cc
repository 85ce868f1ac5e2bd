#include "coordinator/code_checks/compile_flags.h"

#include <sys/stat.h>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/code_checks/find_json.h"
#include "coordinator/code_checks/source_text.h"

namespace platy::code_checks {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMostDatabases = 16;

// As a shell would, but with nothing expanded.
Words SplitCommand(absl::string_view line) {
  Words words;
  char quote = 0;
  bool in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (quote == 0 && absl::ascii_isspace(line[i])) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = line[i] == '\\' && i + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && absl::StrContains("\"\\$`", line[i + 1])));
    if (escapes) {
      words.back() += line[++i];
    } else if (line[i] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[i] == '"' || line[i] == '\'')) {
      quote = line[i];
    } else {
      words.back() += line[i];
    }
  }
  return words;
}

std::string FindDatabase(const std::string& root, const std::string& named) {
  Words candidates = {named};
  if (named.empty()) {
    candidates = {"compile_commands.json", "build/compile_commands.json"};
    for (const std::string& name : ListDir(root)) {
      if (absl::StrContains(name, "build") || name == "out") {
        candidates.push_back(name + "/compile_commands.json");
      }
    }
  }
  for (const std::string& candidate : candidates) {
    if (std::string path = AbsolutePath(root, candidate); Exists(path)) return path;
  }
  return "";
}

bool IsOneOf(absl::string_view word, std::initializer_list<absl::string_view> words) {
  return absl::c_linear_search(words, word);
}

// `resolve` gives the path to use for one in the command.
Words KeepFlags(const Words& command, absl::FunctionRef<bool(const std::string&)> is_input,
                absl::FunctionRef<std::string(const std::string&)> resolve) {
  static constexpr absl::string_view kTakePath[] = {
      "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot="};
  Words flags;
  // The compiler may come after a launcher.
  auto word =
      absl::c_find_if(command, [](const std::string& w) { return absl::StartsWith(w, "-"); });
  while (word != command.end()) {
    const std::string& flag = *word++;
    const auto value = [&] { return word == command.end() ? "" : *word++; };
    const auto* with_path = absl::c_find_if(
        kTakePath, [&](absl::string_view option) { return absl::StartsWith(flag, option); });
    if (IsOneOf(flag,
                {"-o", "-MF", "-MT", "-MQ", "-MJ", "-include-pch", "--serialize-diagnostics"})) {
      value();
    } else if (with_path != std::end(kTakePath)) {
      const std::string path =
          resolve(flag == *with_path ? value() : flag.substr(with_path->size()));
      flags.push_back(absl::StrCat(*with_path, path));
    } else if (absl::StartsWith(flag, "@")) {
      flags.push_back("@" + resolve(flag.substr(1)));
    } else if (!IsOneOf(flag, {"-c", "--", "-Winvalid-pch", "-save-temps"}) && !is_input(flag) &&
               !absl::StartsWith(flag, "-M") && !absl::StartsWith(flag, "-Wp,-M") &&
               !absl::StartsWith(flag, "-o") && !absl::StartsWith(flag, "-fdiagnostics-format")) {
      flags.push_back(flag);
    }
  }
  return flags;
}

}  // namespace

struct CompileFlags::Database {
  struct Entry {
    std::string directory;
    std::string file;
    JsonValue source;
  };

  // The one with the longest start in common with `path`, and of its language if there is one.
  const Entry& Nearest(const std::string& path) const {
    if (const auto exact = entries.find(path); exact != entries.end()) return exact->second;
    const auto closeness = [&](const auto& entry) {
      const bool same_language = absl::EndsWith(path, ".h") ||
                                 absl::EndsWith(path, ".c") == absl::EndsWith(entry.first, ".c");
      return std::pair(same_language, absl::c_mismatch(path, entry.first).first - path.begin());
    };
    return absl::c_max_element(
               entries, [&](const auto& a, const auto& b) { return closeness(a) < closeness(b); })
        ->second;
  }

  std::string stamp;
  // By the path relative to the project. Not empty.
  std::map<std::string, Entry> entries;
};

absl::StatusOr<Words> CompileFlags::For(const Shadow& shadow, const std::string& database,
                                        const std::string& path) {
  const std::string& root =
      FindDatabase(shadow.source(), database).empty() ? project_root_ : shadow.source();
  const std::string file = FindDatabase(root, database);
  if (file.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "{compile_flags} needs ", database.empty() ? "compile_commands.json" : database,
        "; have the build write it, or name it under compile_commands"));
  }
  ASSIGN_OR_RETURN(const auto loaded, Load(root, file));
  const Database::Entry& entry = loaded->Nearest(path);
  Words command = SplitCommand(entry.source["command"].text());
  if (entry.source["arguments"].is_list()) command.clear();
  for (const JsonValue& word : entry.source["arguments"].elements()) command.push_back(word.text());

  const auto is_input = [&](const std::string& word) {
    return AbsolutePath(entry.directory, word) == entry.file;
  };
  Words flags = KeepFlags(command, is_input, [&](const std::string& written) {
    const std::string full = AbsolutePath(entry.directory, written);
    const std::string real = RealPath(full).value_or(full);
    if (real == root) return shadow.dir();
    const std::optional<std::string> inside = Inside(root, real);
    return inside && Exists(JoinPath(shadow.dir(), *inside)) ? JoinPath(shadow.dir(), *inside)
                                                             : full;
  });
  if (absl::EndsWith(path, ".h") && !absl::EndsWith(entry.file, ".c"))
    flags.emplace_back("-xc++-header");
  return flags;
}

absl::StatusOr<std::shared_ptr<const CompileFlags::Database>> CompileFlags::Load(
    const std::string& root, const std::string& file) {
  struct stat info {};
  stat(file.c_str(), &info);
  const std::string stamp = absl::StrCat(root, " ", info.st_ino, " ", info.st_size, " ",
                                         absl::ToUnixNanos(absl::TimeFromTimespec(info.st_ctim)));
  absl::MutexLock lock(&mutex_);
  if (const auto known = databases_.find(file);
      known != databases_.end() && known->second->stamp == stamp) {
    return known->second;
  }
  const absl::StatusOr<std::string> text = ReadFile(file);
  if (!text.ok()) return absl::FailedPreconditionError(text.status().message());
  auto database = std::make_shared<Database>(Database{stamp});
  for (const JsonValue& document : FindJson(absl::StripAsciiWhitespace(*text))) {
    for (const JsonValue& source : document.elements()) {
      if (!source["file"].exists()) continue;
      const std::string directory = AbsolutePath(DirName(file), source["directory"].text());
      const std::string full = AbsolutePath(directory, source["file"].text());
      const std::string path =
          Inside(root, full).value_or(Inside(root, RealPath(full).value_or(full)).value_or(full));
      database->entries.emplace(path, Database::Entry{directory, full, source});
    }
  }
  if (database->entries.empty()) {
    return absl::FailedPreconditionError(CleanUtf8(file) + " is not a list of compile commands");
  }
  if (databases_.size() >= kMostDatabases) databases_.clear();
  return databases_[file] = database;
}

}  // namespace platy::code_checks
