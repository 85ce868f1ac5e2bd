#include "worker-agent/change_screen.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/large_files.h"
#include "worker-agent/filters.h"

namespace platy {
namespace {

constexpr size_t kWindowBytes = 4 << 20;
constexpr size_t kShortestKeyLine = 60;

// Searches a content of any size, piece by piece.
class Window {
 public:
  explicit Window(const SecretSearch& search) : search_(search) {}

  void Add(absl::string_view piece) {
    text_.append(piece.data(), piece.size());
    if (text_.size() < kWindowBytes) return;
    found_.merge(search_.Find(text_));
    text_.erase(0, text_.size() - kLongestSecret);
    is_whole_ = false;
  }

  NamedSecrets Finish() {
    found_.merge(search_.Find(text_));
    return found_;
  }

  // Empty if it was too large to keep.
  absl::string_view content() const { return is_whole_ ? absl::string_view(text_) : ""; }

 private:
  const SecretSearch& search_;
  std::string text_;
  bool is_whole_ = true;
  NamedSecrets found_;
};

std::string NamesOf(const NamedSecrets& secrets) {
  std::set<std::string> names;
  for (const auto& [value, name] : secrets)
    names.insert(name == SecretSearch::kPrivateKey ? name : "the secret " + name);
  return ListSome({names.begin(), names.end()});
}

bool HasContent(const git::Change& change) {
  return change.after.mode != 0 && change.after.mode != git::kModeSubmodule &&
         change.after.id != change.before.id;
}

}  // namespace

ChangeScreen::ChangeScreen(const Mirror& mirror, git::Git checkout, const v1::ScreeningRules& rules,
                           std::string base)
    : mirror_(mirror),
      checkout_(std::move(checkout)),
      rules_(rules),
      base_(std::move(base)),
      search_(rules) {}

absl::StatusOr<std::vector<Correction>> ChangeScreen::Check(
    const std::vector<git::Change>& changes) {
  std::vector<std::string> ids;
  std::vector<std::string> paths;
  for (const git::Change& change : changes) {
    if (!HasContent(change)) continue;
    ids.push_back(change.after.id);
    paths.push_back(change.path);
  }
  ASSIGN_OR_RETURN(auto contents, Search(mirror_.git(), ids));
  std::map<std::string, std::string> filters;
  if (!rules_.filters().empty()) {
    ASSIGN_OR_RETURN(filters, FiltersAt(checkout_, paths));
  }
  std::vector<Correction> corrections;
  for (const git::Change& change : changes) {
    if (change.after.mode == 0 || change.after.id == change.before.id) continue;
    std::optional<Correction> correction = CheckFilter(change, filters[change.path]);
    if (!correction) {
      ASSIGN_OR_RETURN(correction, CheckSecrets(change, contents[change.after.id]));
    }
    if (!correction) continue;
    correction->cause = OneLine(Mask(correction->cause), 1000);
    corrections.push_back(*std::move(correction));
  }
  return corrections;
}

std::optional<Correction> ChangeScreen::CheckFilter(const git::Change& change,
                                                    const std::string& name) const {
  for (const Filter& filter : rules_.filters()) {
    if (name == filter.name() && !filter.failure().empty()) {
      return Correction{change.path, change.before,
                        absl::StrCat(change.path, " needs the git filter ", name,
                                     ", which this worker cannot run (", filter.failure(), ")"),
                        "Your change to that file was dropped. Leave the file to a person."};
    }
    if (name != filter.name() &&
        std::binary_search(filter.paths().begin(), filter.paths().end(), change.path)) {
      return Correction{
          change.path, change.before,
          absl::StrCat(change.path, " would be committed without its git filter ", filter.name()),
          "Your change to that file was dropped. Keep its rule in .gitattributes."};
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<Correction>> ChangeScreen::CheckSecrets(const git::Change& change,
                                                                     Content content) {
  if (change.before.mode == 0) {
    if (const NamedSecrets named = NewAmong(search_.Find(change.path)); !named.empty()) {
      return Correction{change.path, change.before,
                        absl::StrCat("the name of ", change.path, " holds ", NamesOf(named)),
                        "That file was dropped."};
    }
  }
  const auto& surfaces = rules_.surfaces();
  if (std::find(surfaces.begin(), surfaces.end(), change.path) != surfaces.end()) {
    std::erase_if(content.secrets,
                  [](const auto& secret) { return secret.second == SecretSearch::kPrivateKey; });
  }
  if (content.secrets.empty()) return std::nullopt;
  Correction correction = {change.path, change.before,
                           absl::StrCat(change.path, " holds ", NamesOf(content.secrets)),
                           "Your change to that file was dropped."};
  if (!content.is_text || change.after.mode == git::kModeSymlink) return correction;

  std::string text;
  const auto collect = [&](absl::string_view piece) {
    text.append(piece.data(), piece.size());
    return true;
  };
  RETURN_IF_ERROR(
      mirror_.git().Run({"cat-file", "blob", change.after.id}, {.on_output = collect}).status());
  // A key is known by one of its lines and a long secret by its start, so the rest would stay.
  for (const auto& [value, name] : content.secrets) {
    const bool is_key_line =
        value.size() >= kShortestKeyLine && absl::StrContains(text, "PRIVATE KEY");
    if (is_key_line || value.size() == kLongestSecret) return correction;
  }
  correction.entry.mode = change.after.mode;
  ASSIGN_OR_RETURN(correction.entry.id,
                   mirror_.git().Run({"hash-object", "-w", "--no-filters", "--stdin"},
                                     {.input = WithoutSecrets(text, content.secrets)}));
  correction.remedy =
      "The file now has `[secret removed: ...]` in its place. Replace that: read the value when "
      "the program runs, or use a made-up one.";
  return correction;
}

absl::StatusOr<bool> ChangeScreen::Passes(const git::Git& repository,
                                          const std::vector<std::string>& objects) {
  std::vector<std::string> ids;
  std::vector<std::string> paths;
  for (const std::string& object : objects) {
    std::pair<std::string, std::string> parts = absl::StrSplit(object, absl::MaxSplits(' ', 1));
    ids.push_back(std::move(parts.first));
    if (!parts.second.empty()) paths.push_back(std::move(parts.second));
  }
  if (!rules_.filters().empty()) {
    // Nothing says that the agent's git ran the filter.
    ASSIGN_OR_RETURN(auto names, FiltersAt(checkout_, paths));
    for (const Filter& filter : rules_.filters()) {
      const auto has_it = [&](const std::string& path) {
        return names[path] == filter.name() ||
               std::binary_search(filter.paths().begin(), filter.paths().end(), path);
      };
      if (std::any_of(paths.begin(), paths.end(), has_it)) return false;
    }
  }
  ASSIGN_OR_RETURN(const auto contents, Search(repository, ids));
  return contents.empty();
}

std::string ChangeScreen::Mask(const std::string& text) const {
  return WithoutSecrets(text, search_.Find(text));
}

absl::StatusOr<std::map<std::string, ChangeScreen::Content>> ChangeScreen::Search(
    const git::Git& repository, const std::vector<std::string>& ids) {
  std::map<std::string, Content> contents;
  if (ids.empty()) return contents;
  const git::LargeFileStore large_files(mirror_.large_files_dir());
  absl::Status status;
  const auto finish = [&](const std::string& id, Window& window) {
    const absl::string_view text = window.content();
    Content content = {window.Finish(), !text.empty() && !absl::StrContains(text, '\0')};
    const std::optional<v1::LargeFile> pointer =
        text.size() <= git::kLargestPointerBytes ? git::ReadPointer(text) : std::nullopt;
    if (pointer && large_files.Has(pointer->id())) {
      Window large(search_);
      status.Update(large_files.Send(pointer->id(), [&](absl::string_view piece) {
        large.Add(piece);
        return true;
      }));
      content = {large.Finish()};
    }
    if (!content.secrets.empty()) contents[id] = std::move(content);
  };

  // Each object comes as "<id> <size>\n<content>\n".
  std::string header;
  std::optional<Window> window;
  size_t left = 0;
  const auto take = [&](absl::string_view piece) {
    while (!piece.empty()) {
      if (window && left > 0) {
        const size_t size = std::min(left, piece.size());
        window->Add(piece.substr(0, size));
        piece.remove_prefix(size);
        left -= size;
        continue;
      }
      const char next = piece.front();
      piece.remove_prefix(1);
      if (window) {
        finish(header.substr(0, header.find(' ')), *window);
        window.reset();
        header.clear();
      } else if (next != '\n') {
        header += next;
      } else if (absl::SimpleAtoi(header.substr(header.find(' ') + 1), &left)) {
        window.emplace(search_);
      } else {
        status.Update(absl::InternalError("git cat-file failed: " + OneLine(header)));
        return false;
      }
    }
    return true;
  };
  status.Update(repository
                    .Run({"cat-file", "--buffer", "--batch=%(objectname) %(objectsize)"},
                         {.input = absl::StrJoin(ids, "\n"), .on_output = take})
                    .status());
  RETURN_IF_ERROR(status);
  for (auto& [id, content] : contents) content.secrets = NewAmong(std::move(content.secrets));
  std::erase_if(contents, [](const auto& entry) { return entry.second.secrets.empty(); });
  return contents;
}

NamedSecrets ChangeScreen::NewAmong(NamedSecrets secrets) {
  std::erase_if(secrets, [&](const auto& secret) {
    const std::string& value = secret.first;
    const auto [entry, is_new] = is_on_branch_.emplace(value, false);
    // To grep, each line would be a pattern of its own.
    if (is_new && !absl::StrContains(value, '\n')) {
      const git::Git& git = mirror_.git();
      entry->second =
          git.Do({"grep", "-q", "-F", "-f", "-", base_}, value).ok() ||
          absl::StrContains(git.Run({"ls-tree", "-r", "-z", "--name-only", base_}).value_or(""),
                            value);
    }
    return entry->second;
  });
  return secrets;
}

}  // namespace platy
