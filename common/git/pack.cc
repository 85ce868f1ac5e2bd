#include "common/git/pack.h"

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"

namespace platy::git {
namespace {

constexpr size_t kHeaderBytes = 12;
// As in git's own fetch, smaller packs are unpacked, since each pack slows every later lookup.
constexpr uint32_t kUnpackLimit = 100;

// By default git maps whole packs, and holds files of up to 512 MB in memory.
std::vector<std::string> InBoundedMemory(std::initializer_list<const char*> arguments) {
  std::vector<std::string> all;
  for (const char* setting :
       {"core.bigFileThreshold=16m", "core.packedGitWindowSize=8m", "core.packedGitLimit=32m",
        "core.deltaBaseCacheLimit=32m", "pack.windowMemory=32m", "pack.deltaCacheSize=16m",
        "pack.threads=2"}) {
    all.insert(all.end(), {"-c", setting});
  }
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

absl::Status PackObjects(const Git& git, const std::string& want,
                         const std::vector<std::string>& have,
                         std::function<bool(absl::string_view)> sink) {
  std::string revisions = want + "\n";
  for (const std::string& id : have) absl::StrAppend(&revisions, "^", id, "\n");
  return git
      .Run(InBoundedMemory(
               {"pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "-q"}),
           {.input = std::move(revisions), .on_output = std::move(sink)})
      .status();
}

}  // namespace

absl::Status SendPack(const Git& git, const std::string& want, const std::vector<std::string>& have,
                      std::function<bool(absl::string_view)> sink) {
  bool has_begun = false;
  absl::Status sent = PackObjects(git, want, have, [&](absl::string_view data) {
    has_begun = true;
    return sink(data);
  });
  if (sent.ok() || has_begun || have.empty()) return sent;
  // `git gc` may have pruned some. That is rare, so it is asked only now.
  ASSIGN_OR_RETURN(const std::string listed, git.Run({"cat-file", "--batch-check=%(objectname)"},
                                                     {.input = absl::StrJoin(have, "\n")}));
  std::vector<std::string> present = absl::StrSplit(listed, '\n');
  std::erase_if(present, [](const std::string& line) { return !IsObjectId(line); });
  return PackObjects(git, want, present, std::move(sink));
}

absl::Status ReceivePack(const Git& git, Trust trust, std::function<std::string()> source) {
  std::string start;
  while (start.size() < kHeaderBytes) {
    const std::string piece = source();
    if (piece.empty()) return absl::DataLossError("the pack ends in its header");
    start += piece;
  }
  uint32_t objects = 0;
  for (size_t i = 8; i < kHeaderBytes; ++i) objects = objects << 8 | static_cast<uint8_t>(start[i]);

  std::vector<std::string> arguments =
      InBoundedMemory({"-c", "core.fsync=objects,pack-metadata", "-c", "core.fsyncMethod=batch"});
  if (objects < kUnpackLimit) {
    arguments.insert(arguments.end(), {"unpack-objects", "-q"});
  } else {
    arguments.insert(arguments.end(), {"index-pack", "--stdin", "--fix-thin"});
  }
  if (trust == Trust::kCheckObjects) arguments.push_back("--strict");
  return git.Run(arguments, {.input = std::move(start), .more_input = std::move(source)}).status();
}

}  // namespace platy::git
